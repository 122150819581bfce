#pragma once

#include <optional>

#include "agent/model/raw_sample.h"
#include "agent/model/time.h"

namespace loopwatch::detect {

enum class SampleKind {
  kOrdinary,
  kNativeCall,
  kJobOfChain,   // Of a chain of microtasks.
  kBetweenJobs,  // In such a chain, with no frame of a job.
};

SampleKind KindOfSample(const RawSample& sample, bool in_native_call, bool in_microtask_chain);

// Shares out a span's time among its samples. Not every request gets a stack, and a sample stands
// for the time of those before it, unless its kind is easier to see than what ran then:
//
// - A native call is read at every request, so those without a stack found script running.
// - A chain's tiny jobs are hardly ever seen once V8 has optimised them, while the code that
// follows
//   the chain is seen at once. The time between jobs therefore goes to the last job that was seen.
class SampleWeights {
 public:
  void Asked(Instant at);
  // For a sample that was taken at `taken` and is collected `now`.
  Duration Weigh(SampleKind kind, Instant taken, Instant now);

 private:
  std::optional<Instant> weighed_until_;
  Instant last_asked_;
};

}  // namespace loopwatch::detect
