#include "agent/attach/libuv_source.h"

#include <algorithm>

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

std::optional<Progress> LibuvSource::Look(Duration threshold) {
  std::optional<LibuvReading> reading = Read();
  if (!reading) return std::nullopt;
  // The thread's state costs as much to read as the loop, and stops are rare and long.
  if (stopped_ || ++looks_ % 2 == 0) {
    const Liveness state = thread_.State();
    if (state == Liveness::kExited) return std::nullopt;
    stopped_ = reading->waiting_since && state == Liveness::kHeld;
  }
  reading->stopped = stopped_;
  return tracker_.Step(*reading, threshold);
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
