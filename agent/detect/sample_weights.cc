#include "agent/detect/sample_weights.h"

#include <algorithm>

namespace loopwatch::detect {
namespace {

constexpr Duration kLeastWeight = std::chrono::microseconds(500);

}  // namespace

SampleKind KindOfSample(const RawSample& sample, bool in_native_call, bool in_microtask_chain) {
  if (!in_microtask_chain || sample.machine) {
    return in_native_call ? SampleKind::kNativeCall : SampleKind::kOrdinary;
  }
  const bool shows_job = !sample.script_frames.empty() &&
                         sample.script_frames.front().file != "node:internal/process/task_queues";
  return shows_job ? SampleKind::kJobOfChain : SampleKind::kBetweenJobs;
}

void SampleWeights::Asked(Instant at) {
  if (!weighed_until_) weighed_until_ = at;
  last_asked_ = at;
}

Duration SampleWeights::Weigh(SampleKind kind, Instant taken, Instant now) {
  const Instant from = weighed_until_.value_or(taken);
  Duration weight = taken - from;
  if (kind == SampleKind::kNativeCall || kind == SampleKind::kJobOfChain) {
    weight = std::min(weight, now - last_asked_);
  }
  weight = std::max(weight, kLeastWeight);
  weighed_until_ = from + weight;
  return weight;
}

}  // namespace loopwatch::detect
