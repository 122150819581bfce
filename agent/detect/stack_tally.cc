#include "agent/detect/stack_tally.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>

namespace loopwatch::detect {

void StackTally::Add(SharedStack stack, Duration weight, Ballot::Basis basis) {
  if (stack.empty()) return;
  all_.Cast(stack, weight, basis);
  recent_.Cast(stack, weight, basis);
  const unsigned samples = basis == Ballot::Basis::kSampled ? 1 : 0;
  stacks_.Add({.stack = {std::make_shared<const SharedStack>(std::move(stack)), samples, weight}});
}

std::optional<Frame> StackTally::TakeRecentCulprit() {
  const std::optional<Frame> recent = std::exchange(recent_, {}).Winner();
  return recent ? recent : Culprit();
}

std::vector<WeightedStack> StackTally::Stacks(Duration length) const {
  const std::optional<Frame> culprit = Culprit();
  if (!culprit) return {};
  std::vector<WeightedStack> stacks;
  Duration sampled{1};
  for (ProfileEntry& entry : stacks_.Entries()) {
    sampled += entry.stack.time;
    stacks.push_back(std::move(entry.stack));
  }
  std::ranges::sort(stacks, std::greater(), &WeightedStack::time);
  const auto shown = std::ranges::max_element(stacks, {}, [&culprit](const WeightedStack& stack) {
    const Frame& blamed = *FrameToBlame(*stack.frames);
    return std::tuple(IsSameFunction(blamed, *culprit), blamed == *culprit,
                      stack.frames != OtherStacks().frames);
  });
  std::rotate(stacks.begin(), shown, shown + 1);
  for (WeightedStack& stack : stacks) {
    stack.time = FromSeconds(Seconds(length) * Seconds(stack.time) / Seconds(sampled));
  }
  return stacks;
}

}  // namespace loopwatch::detect
