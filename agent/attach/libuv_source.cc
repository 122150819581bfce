#include "agent/attach/libuv_source.h"

#include <algorithm>
#include <bit>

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

// After a sleep the caches are cold, and each read costs up to half as much as waking up. So a look
// reads only what may have changed.
std::optional<Progress> LibuvSource::Look(Duration threshold) {
  const Instant began = Now();
  if (!sleep_mark_.empty()) {
    if (thread_.Schedule() == sleep_mark_) {
      reading_.at = began;
      if (!reading_.stopped_after) seen_free_ = began;
      return tracker_.Step(reading_, threshold);
    }
    still_looks_ = 0;
  }
  const bool is_long_wait = reading_.waiting_since && still_looks_ >= 2;
  sleep_mark_ = is_long_wait && std::has_single_bit(still_looks_) ? MarkOfSleep() : "";
  std::optional<LibuvReading> reading = Read();
  if (!reading) return std::nullopt;

  if (reading->turns != reading_.turns || reading->waiting_since != reading_.waiting_since) {
    still_looks_ = 0;
    sleep_mark_.clear();
  } else if (++still_looks_ % 2 == 1 || reading_.stopped_after) {
    // At every other look, since stops are rare and long.
    const Liveness state = thread_.State();
    if (state == Liveness::kExited) return std::nullopt;
    if (state == Liveness::kFree) {
      seen_free_ = began;
    } else if (reading->waiting_since) {
      reading->stopped_after = std::max(seen_free_, *reading->waiting_since);
    }
  }
  reading_ = *reading;
  return tracker_.Step(reading_, threshold);
}

// Text that stays the same until the thread gets a CPU, which it also needs in order to stop or
// exit. Empty unless it sleeps in this loop's poll: another thread may be the one that runs the
// loop.
std::string LibuvSource::MarkOfSleep() const {
  const std::string schedule = thread_.Schedule();
  const auto call = collect::ParseSyscall(thread_.Syscall());
  return call && EpollWaitedOn(*call) == descriptor_ ? schedule : "";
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
