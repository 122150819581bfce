#include "agent/attach/libuv_source.h"

#include <algorithm>
#include <utility>

#include "agent/base/clock.h"
#include "probes/core/clock.h"

namespace loopwatch::attach {
namespace {

using namespace std::chrono_literals;

// A reading that took longer was interrupted, so its time is not known.
constexpr Duration kLongestRead = 500us;
constexpr int kReadAttempts = 4;

}  // namespace

LibuvSource::LibuvSource(Target& target, Address loop, int descriptor, std::uint32_t tid)
    : target_(target), loop_(loop), descriptor_(descriptor), thread_(*target.directory(), tid) {}

// After a sleep the caches are cold, and each file of the thread costs a third of a wake-up to
// read. So a look reads only what can have changed, beginning with the cheapest.
std::optional<Progress> LibuvSource::Look(Duration threshold) {
  const Instant began = Now();
  const bool slept_on = reading_ && reading_->waiting_since && !HasRun();
  std::optional<LibuvReading> reading = slept_on ? reading_ : Read();
  if (!reading) return std::nullopt;
  if (slept_on) reading->at = began;

  const bool stood_still = reading_ && reading->turns == reading_->turns &&
                           reading->waiting_since == reading_->waiting_since;
  if (stood_still && !(slept_on && knows_state_)) {
    const Liveness state = thread_.State();
    if (state == Liveness::kExited) return std::nullopt;
    reading->stopped = reading->waiting_since && state == Liveness::kHeld;
  }
  knows_state_ = stood_still;
  reading_ = reading;
  return tracker_.Step(*reading, threshold);
}

// Since the last call. A thread has to run in order to stop, freeze or exit.
bool LibuvSource::HasRun() {
  const std::string schedule = thread_.Schedule();
  return std::exchange(schedule_, schedule) != schedule || schedule.empty();
}

std::optional<LibuvReading> LibuvSource::Read() {
  Instant before;
  Instant after;
  std::optional<LibuvLoop> loop;
  for (int attempt = 0; attempt < kReadAttempts; ++attempt) {
    before = Now();
    loop = ReadLibuvLoop(target_, loop_);
    after = Now();
    if (after - before < kLongestRead) break;
  }
  if (!loop || !loop->metrics || loop->descriptor != descriptor_) return std::nullopt;

  const LibuvMetrics& metrics = *loop->metrics;
  if (metrics.turns < last_.turns || metrics.idle_ns < last_.idle_ns ||
      !target_.TimeOf(metrics.idle_ns, after)) {
    return std::nullopt;
  }
  last_ = metrics;
  LibuvReading reading{.at = before,
                       .turns = metrics.turns,
                       .idle = Duration(static_cast<Duration::rep>(metrics.idle_ns)),
                       .loop_time = LatestSpanStart(target_, *loop, before)};
  if (metrics.waiting_since_ns == 0) return reading;

  const std::optional<Instant> since = target_.TimeOf(metrics.waiting_since_ns, after);
  if (!since) return std::nullopt;
  reading.waiting_since = std::min(*since, before);
  // libuv stores the timeout just after the time, so 0 is left from the poll before.
  if (metrics.timeout_ms > 0) {
    const std::uint64_t allowed_ns = probe::PollDeadlineNs(0, probe::TimeoutNs(metrics.timeout_ms));
    reading.deadline = *since + Duration(static_cast<Duration::rep>(allowed_ns));
  }
  return reading;
}

Instant LatestSpanStart(const Target& target, const LibuvLoop& loop, Instant now) {
  // libuv rounds its time down to a millisecond.
  return target.TimeOf((loop.time_ms + 1) * probe::kMillisecondNs, now).value_or(now);
}

}  // namespace loopwatch::attach
