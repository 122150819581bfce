#include "agent/detect/queue_account.h"

#include <algorithm>
#include <utility>

namespace loopwatch::detect {
namespace {

// No loop finishes this many jobs between two samples, so the counter was reset or is garbage.
constexpr std::uint64_t kImplausibleJobs = std::uint64_t{1} << 40;
constexpr Duration kLongestTinyJob = std::chrono::microseconds(20);

std::uint64_t Advance(std::uint64_t from, std::uint64_t to) {
  return to - from < kImplausibleJobs ? to - from : 0;
}

bool InQueue(const abi::QueueState& state) {
  return state.in_microtasks != 0 || state.in_ticks != 0;
}

}  // namespace

void QueueAccount::Asked(Instant at) {
  if (!first_asked_) first_asked_ = at;
  if (!unanswered_since_) unanswered_since_ = at;
}

void QueueAccount::Add(const QueueReading& reading) {
  // A long native call shows only as a late answer, however many jobs ran around it.
  const Duration latency = reading.at - unanswered_since_.value_or(reading.at);
  unanswered_since_.reset();
  ++evidence_.samples;
  const std::optional<QueueReading> previous = std::exchange(last_, reading);
  is_among_tiny_jobs_ = !previous && reading.state.in_microtasks != 0;
  if (!previous) {
    last_progress_ = reading.at;
    return;
  }
  if (latency >= threshold_ / 2) {
    silent_ += latency;
    evidence_.unanswered += latency;
  }

  const abi::QueueState& before = previous->state;
  const abi::QueueState& now = reading.state;
  const std::uint64_t microtasks = Advance(before.microtasks, now.microtasks);
  const std::uint64_t ticks = Advance(before.ticks, now.ticks);
  const std::uint64_t callbacks = Advance(before.callbacks, now.callbacks);
  if (microtasks + ticks + callbacks == 0) return;
  evidence_.microtasks += microtasks;
  evidence_.ticks += ticks;
  evidence_.callbacks += callbacks;

  const Duration stretch = std::max(reading.at - last_progress_ - silent_, Duration::zero());
  // One job that by itself lasts as long as a stall is the thing to fix, whatever queued it.
  const bool one_job_was_long = previous->at - last_progress_ >= threshold_;
  last_progress_ = reading.at;
  silent_ = {};
  if (one_job_was_long) return;

  if (callbacks > 0) {
    if (stretch / callbacks >= threshold_ / 2) return;
    evidence_.in_short_callbacks += stretch;
  } else if (InQueue(before) && InQueue(now) && stretch / (microtasks + ticks) < threshold_) {
    const bool of_ticks = microtasks == 0 || (ticks > 0 && now.in_microtasks == 0);
    (of_ticks ? evidence_.in_tick_chain : evidence_.in_microtask_chain) += stretch;
    is_among_tiny_jobs_ = !of_ticks && stretch / microtasks < kLongestTinyJob;
  } else {
    return;
  }
  ++evidence_.samples_with_progress;
}

QueueEvidence QueueAccount::Summarize(Instant now) const {
  QueueEvidence evidence = evidence_;
  if (first_asked_) evidence.observed = std::max(now - *first_asked_, Duration::zero());
  return evidence;
}

}  // namespace loopwatch::detect
