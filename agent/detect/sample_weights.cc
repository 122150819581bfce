#include "agent/detect/sample_weights.h"

#include <algorithm>

namespace loopwatch::detect {
namespace {

constexpr Duration kLeastWeight = std::chrono::microseconds(500);

bool ShowsProgramsCode(const RawSample& sample) {
  return std::ranges::any_of(sample.script_frames, [](const ScriptFrame& frame) {
    return !frame.file.empty() && !frame.file.starts_with("node:");
  });
}

}  // namespace

void SampleWeights::Asked(Instant at) {
  if (!weighed_until_) weighed_until_ = at;
  last_asked_ = at;
}

SampleWeights::Share SampleWeights::Weigh(const RawSample& sample,
                                          const Circumstances& circumstances, Instant now) {
  const auto [taken, in_native_call, among_tiny_jobs] = circumstances;
  const Duration own_request = now - last_asked_;
  if (ShowsProgramsCode(sample)) {
    knows_job_ = among_tiny_jobs;
    if (among_tiny_jobs) return {Share::Owner::kSampleOfJob, Weigh(taken, own_request)};
  } else if (among_tiny_jobs && knows_job_) {
    return {Share::Owner::kLastJob, Weigh(taken)};
  }
  if (!sample.machine && sample.script_frames.empty()) {
    // One long job that shows no stack is not the chain's time.
    if (knows_job_) Weigh(taken);
    return {};
  }
  return {Share::Owner::kSample, Weigh(taken, in_native_call ? own_request : Duration::max())};
}

Duration SampleWeights::Weigh(Instant taken, Duration most) {
  const Instant from = weighed_until_.value_or(taken);
  const Duration weight = std::max(std::min(taken - from, most), kLeastWeight);
  weighed_until_ = from + weight;
  return weight;
}

}  // namespace loopwatch::detect
