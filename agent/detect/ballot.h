#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "agent/model/stack.h"

namespace loopwatch::detect {

// The innermost frame of those that are first in line for blame. `stack` is not empty.
const SharedFrame& FrameToBlame(const SharedStack& stack);

bool IsSameFunction(const Frame& a, const Frame& b);

// Elects a culprit from samples, each of which votes with the time that it stands for.
class Ballot {
 public:
  // Time that is only presumed to be the stack's counts for its function, but picks no line.
  enum class Basis { kSampled, kPresumed };
  void Cast(const SharedStack& stack, Duration weight, Basis basis);

  // The function with the most votes, at its busiest line. The application's frames come before a
  // library's and those before the runtime's, unless they were seen for only a sliver of the time.
  [[nodiscard]] std::optional<Frame> Winner() const;

 private:
  [[nodiscard]] Origin OriginToBlame() const;

  struct Votes {
    Duration time{};
    Duration sampled{};
  };
  std::unordered_map<SharedFrame, Votes> votes_;
  std::array<Duration, 3> by_origin_{};
};

}  // namespace loopwatch::detect
