// What the fields of a loop record mean, for the readers on both sides. All are wait-free.
#pragma once

#include <atomic>
#include <cstdint>

#include "probes/abi/loop_record.h"

namespace loopwatch::abi {

// The time from which the loop is owed; in the future, or kNever, while it rightly waits.
// Read the clock first, so that a poll in between cannot pass for a stall.
inline std::uint64_t OwedSinceNs(const Pulse& pulse) {
  const bool waiting = pulse.waiters.load(std::memory_order_acquire) != 0;
  return (waiting ? pulse.deadline_ns : pulse.busy_since_ns).load(std::memory_order_relaxed);
}

constexpr std::uint64_t PackPeak(std::uint64_t second, std::uint64_t length_us) {
  constexpr std::uint64_t kLongest = (std::uint64_t{1} << kPeakLengthBits) - 1;
  return (second << kPeakLengthBits) | (length_us < kLongest ? length_us : kLongest);
}

// The longest span that ended in the given second of the clock; 0 up to the first bucket edge.
inline std::uint64_t PeakUs(const Totals& totals, std::uint64_t second) {
  const std::uint64_t peak = totals.peaks[second % kPeakSlots].load(std::memory_order_relaxed);
  const std::uint64_t length_us = peak - PackPeak(second, 0);
  return length_us >> kPeakLengthBits == 0 ? length_us : 0;
}

// How much of the span that began at `span_ns` the program has marked as expected so far.
inline std::uint64_t ExpectedNs(const Activity& activity, std::uint64_t span_ns,
                                std::uint64_t now_ns) {
  const std::uint64_t since_ns = activity.expected_since_ns.load(std::memory_order_acquire);
  std::uint64_t total_ns = 0;
  if (activity.expected_span_ns.load(std::memory_order_relaxed) == span_ns) {
    total_ns = activity.expected_total_ns.load(std::memory_order_relaxed);
  }
  const std::uint64_t from_ns = since_ns > span_ns ? since_ns : span_ns;
  if (since_ns != 0 && from_ns < now_ns) total_ns += now_ns - from_ns;
  return total_ns;
}

}  // namespace loopwatch::abi
