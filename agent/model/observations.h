// What the agent reads of a loop and its thread, as checked values in its own clock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/model/time.h"
#include "probes/abi/lag_distribution.h"
#include "probes/abi/registration.h"

namespace loopwatch {

// What a loop says of itself when it registers. The text is clean.
struct LoopIdentity {
  std::uint64_t pid_namespace = 0;
  std::uint32_t pid = 0;
  std::uint32_t uid = 0;  // As the kernel vouches for it.
  std::uint32_t traits = 0;
  std::optional<Duration> threshold;
  std::string runtime;
  std::string source;
  std::string process_name;
  std::string loop_name;

  [[nodiscard]] bool Has(abi::Trait trait) const { return (traits & trait) != 0; }
};

// A busy span; the one in progress ends at the moment of reading.
struct Span {
  Instant start;
  Instant end;
  Duration expected{};  // The part that the program marked as expected.
  std::uint32_t tid = 0;
  bool startup = false;
  bool overdue_poll = false;  // The thread is still in its poll, past the timeout.
  bool overslept = false;     // It was so for most of the span.
  bool lower_bound = false;

  [[nodiscard]] Duration length() const { return end - start; }
};

struct LoopTotals {
  abi::LagReading lag;
  abi::HistogramReading sentinel_delays{};
  abi::HistogramReading pool_waits{};
  std::uint64_t overlapped_turns = 0;
};

enum class ThreadState { kRunnable, kAsleep, kStopped, kGone };

struct SchedulerTimes {
  Duration on_cpu{};           // Of a running thread, this lags by up to a scheduler tick.
  Duration waiting_for_cpu{};  // Credited only when the thread next runs.
  std::uint64_t timeslices = 0;

  friend bool operator==(const SchedulerTimes&, const SchedulerTimes&) = default;
};

struct ThreadReading {
  ThreadState state = ThreadState::kRunnable;
  std::optional<SchedulerTimes> times;
  std::string syscall;
  std::string descriptor;

  // Whether it has not run since `earlier`, so that its call and its stack are as they were.
  [[nodiscard]] bool SleepsOnFrom(const ThreadReading& earlier) const {
    return state == ThreadState::kAsleep && earlier.state == state && times &&
           earlier.times == times;
  }
};

struct Throttling {
  std::uint64_t periods = 0;
  Duration time{};
};

struct QueueReading {
  Instant at;
  abi::QueueState state{};
};

// A stretch in which the agent's own timer was overdue.
struct HostGap {
  enum class Kind { kPaused, kThrottled, kContended };

  Instant start;
  Instant end;
  Kind kind = Kind::kPaused;
};

}  // namespace loopwatch
