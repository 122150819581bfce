#pragma once

#include <optional>

#include "agent/model/raw_sample.h"
#include "agent/model/time.h"

namespace loopwatch::detect {

// Shares out a span's time among its samples. Not every request gets a stack, and a sample stands
// for the time of those before it, unless it is easier to see than what ran then:
//
// - A native call is read at every request, so those without a stack found script running.
// - A chain's tiny jobs are hardly ever seen once V8 has optimised them, while the code after the
//   chain is seen at once. So the time between jobs goes to the last job that was seen.
class SampleWeights {
 public:
  struct Circumstances {
    Instant taken;
    bool in_native_call = false;
    bool among_tiny_jobs = false;
  };

  struct Share {
    enum class Owner { kNobody, kSample, kSampleOfJob, kLastJob };
    Owner owner = Owner::kNobody;
    Duration time{};
  };

  void Asked(Instant at);
  // For a probe's answer, with or without a stack, that is collected `now`.
  Share Weigh(const RawSample& sample, const Circumstances& circumstances, Instant now);
  // For a stack that is as easy to see as any other.
  Duration Weigh(Instant taken, Duration most = Duration::max());

 private:
  std::optional<Instant> weighed_until_;
  Instant last_asked_;
  bool knows_job_ = false;
};

}  // namespace loopwatch::detect
