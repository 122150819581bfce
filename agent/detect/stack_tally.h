#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "agent/detect/ballot.h"
#include "agent/detect/profile_table.h"
#include "agent/model/stack.h"

namespace loopwatch::detect {

// Merges the samples of one stall and elects its culprit.
class StackTally {
 public:
  static constexpr std::size_t kMaxFrames = 16'384;

  // `weight` is the time that the sample stands for.
  void Add(SharedStack stack, Duration weight, Ballot::Basis basis = Ballot::Basis::kSampled);

  [[nodiscard]] std::optional<Frame> Culprit() const { return all_.Winner(); }
  // The culprit of the samples since the last call, or else of all.
  std::optional<Frame> TakeRecentCulprit();

  // With `length` shared out between them. The culprit's most sampled stack comes first.
  [[nodiscard]] std::vector<WeightedStack> Stacks(Duration length) const;

 private:
  ProfileTable stacks_{kMaxFrames};
  Ballot all_;
  Ballot recent_;
};

}  // namespace loopwatch::detect
