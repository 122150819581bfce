// What a loop did between two looks from outside, and when to look next.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "agent/model/time.h"

namespace loopwatch::attach {

// The most that an estimate adds to either end of a span, however late a look comes.
inline constexpr Duration kLongestGuess = std::chrono::milliseconds(25);

// In the order of time: the end of the span that was open, shorter spans, and the one open now.
struct Progress {
  Instant at;
  bool continued = false;  // The same span is still open, so nothing else happened.
  Instant ended;
  std::uint64_t turns = 0;  // 0 with `busy` time where turns cannot be counted.
  Duration busy{};
  std::optional<Instant> since;
  bool in_poll = false;  // The open span is a poll that is stopped or overdue.
  bool joined = false;   // It was under way at the first look.
  bool startup = false;  // The loop has never polled.
};

// Waking up is most of what a look costs, so until a span is half way to the threshold, looks are
// as rare as still lets two fall within it. `jitter`, from 0 to 1, keeps them out of step with
// periodic work.
constexpr Duration TimeToNextLook(std::optional<Duration> span_age, Duration threshold,
                                  double jitter) {
  using namespace std::chrono_literals;
  constexpr Duration kDense = 5ms;
  const Duration period = std::clamp<Duration>(threshold * 46 / 100, 2ms, 46ms);
  Duration wait = period;
  if (span_age && *span_age * 2 >= threshold)
    wait = std::min(std::max(*span_age / 200, kDense), period);
  wait = FromSeconds(Seconds(wait) * (0.92 + 0.16 * jitter));
  if (!span_age || *span_age >= threshold) return wait;
  const Duration next_mark = *span_age * 2 < threshold ? threshold * 6 / 10 : threshold;
  return std::min(wait, next_mark - *span_age);
}

}  // namespace loopwatch::attach
