#include "agent/attach/libuv_tracker.h"

#include <algorithm>

namespace loopwatch::attach {
namespace {

// From when a poll has kept work waiting, if it does.
std::optional<Instant> HeldSince(const LibuvReading& now, Instant last_seen_well) {
  if (!now.waiting_since) return std::nullopt;
  if (now.deadline && *now.deadline < now.at) return std::max(*now.deadline, last_seen_well);
  if (!now.stopped_after) return std::nullopt;
  // The thread's state is read at every other look.
  return now.at - std::min((now.at - *now.stopped_after) / 2, 2 * kLongestGuess);
}

Duration IdleTotal(const LibuvReading& reading) {
  return reading.idle + (reading.at - reading.waiting_since.value_or(reading.at));
}

}  // namespace

Progress LibuvTracker::Step(const LibuvReading& now, Duration threshold) {
  const std::optional<Instant> held = HeldSince(now, before_ ? before_->at : Instant::min());
  Progress progress{.at = now.at, .in_poll = held.has_value(), .startup = now.turns == 0};
  if (!before_) {
    progress.joined = true;
    progress.since = now.waiting_since ? held : now.loop_time;
  } else if (Continues(now, held.has_value())) {
    progress.continued = true;
    progress.since = since_;
  } else {
    progress.since = held;
    Divide(now, threshold, progress);
  }
  before_ = now;
  since_ = progress.since;
  return progress;
}

bool LibuvTracker::Continues(const LibuvReading& now, bool held) const {
  if (!since_ || now.turns != before_->turns) return false;
  if (!before_->waiting_since) return !now.waiting_since && now.idle == before_->idle;
  return !now.waiting_since || (held && now.waiting_since == before_->waiting_since);
}

void LibuvTracker::Divide(const LibuvReading& now, Duration threshold, Progress& progress) const {
  const LibuvReading& before = *before_;
  const Duration interval = now.at - before.at;
  const Duration idle = IdleTotal(now) - IdleTotal(before);
  // A signal makes libuv forget the wait so far. What else happened then is taken to be idle.
  const bool forgot_wait = before.waiting_since && now.waiting_since != before.waiting_since &&
                           before.idle + (before.at - *before.waiting_since) > now.idle;
  Duration busy = std::clamp(interval - idle, Duration::zero(), interval);
  std::uint64_t turns = now.turns - before.turns;

  if (!now.waiting_since) {
    const bool woke_into_it = turns == 0 && before.waiting_since && !forgot_wait;
    const Duration age = woke_into_it ? busy : std::min(now.at - now.loop_time, busy);
    progress.since = now.at - age;
    busy -= age;
  }
  if (forgot_wait) busy = {};

  progress.ended = before.at;
  if (since_ && before.waiting_since) {
    const Instant latest = progress.since.value_or(now.waiting_since.value_or(now.at));
    progress.ended += std::clamp((latest - before.at) / 2, Duration::zero(), kLongestGuess);
  } else if (since_) {
    const Duration rest = RestOfSpan(busy, turns, threshold);
    progress.ended += rest;
    // A rest shorter than its even share leaves that turn's time to the others.
    if (turns > 0 && rest >= busy / static_cast<Duration::rep>(turns)) --turns;
    busy -= rest;
  }
  progress.turns = turns;
  progress.busy = turns > 0 ? busy : Duration::zero();
}

// How much of the `busy` time of several turns was the first, which was open at the last look.
Duration LibuvTracker::RestOfSpan(Duration busy, std::uint64_t turns, Duration threshold) const {
  if (turns <= 1) return busy;
  const Duration share = busy / static_cast<Duration::rep>(turns);
  if (before_->at - *since_ >= threshold)
    return share + std::min((busy - share) / 2, kLongestGuess);
  return std::min(share, kLongestGuess);
}

}  // namespace loopwatch::attach
