#pragma once

#include <cstdint>
#include <optional>

#include "agent/attach/progress.h"

namespace loopwatch::attach {

// libuv's own metrics at one moment, in the agent's clock. No time in it is later than `at`.
struct LibuvReading {
  Instant at;
  std::uint64_t turns = 0;
  Duration idle{};                       // Of the waits that have ended.
  std::optional<Instant> waiting_since;  // Set inside a poll that may sleep.
  std::optional<Instant> deadline;       // When that poll is overdue.
  // Set when a poll returns, but also by any callback that starts a timer. So it never shows
  // progress, only a time by which the span had begun.
  Instant loop_time;
  // Set while the thread is stopped or frozen inside its poll: the last time that it was not.
  std::optional<Instant> stopped_after;
};

// Derives spans from successive readings. A span lasts while the turn count and the idle time both
// stand still outside the poll.
class LibuvTracker {
 public:
  Progress Step(const LibuvReading& now, Duration threshold);

 private:
  [[nodiscard]] bool Continues(const LibuvReading& now, bool held) const;
  void Divide(const LibuvReading& now, Duration threshold, Progress& progress) const;
  [[nodiscard]] Duration RestOfSpan(Duration busy, std::uint64_t turns, Duration threshold) const;

  std::optional<LibuvReading> before_;
  std::optional<Instant> since_;
};

}  // namespace loopwatch::attach
