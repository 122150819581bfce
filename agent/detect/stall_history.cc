#include "agent/detect/stall_history.h"

#include <algorithm>
#include <utility>

#include "agent/detect/culprit_table.h"

namespace loopwatch::detect {
namespace {

std::size_t FramesBeyondFirstStack(const Stall& stall) {
  std::size_t frames = 0;
  for (std::size_t i = 1; i < stall.stacks.size(); ++i) frames += stall.stacks[i].frames->size();
  return frames;
}

Stall WithFirstStackOnly(Stall stall) {
  WeightedStack other = OtherStacks();
  for (std::size_t i = 1; i < stall.stacks.size(); ++i) other.Absorb(stall.stacks[i]);
  stall.stacks = std::vector{stall.stacks.front(), other};
  return stall;
}

}  // namespace

void StallHistory::Add(Stall stall) {
  Entry& added = entries_.emplace_back();
  added.kind = KindOf(stall);
  added.frames = FramesBeyondFirstStack(stall);
  added.stall = std::make_shared<const Stall>(std::move(stall));
  frames_ += added.frames;
  ++kinds_[added.kind];

  if (entries_.size() > kMaxStalls) {
    auto victim = std::find_if(entries_.begin(), entries_.end(),
                               [this](const Entry& entry) { return kinds_[entry.kind] > 1; });
    if (victim == entries_.end()) victim = entries_.begin();
    frames_ -= victim->frames;
    if (--kinds_[victim->kind] == 0) kinds_.erase(victim->kind);
    entries_.erase(victim);
  }
  for (auto old = entries_.begin(); frames_ > kMaxFrames; ++old) {
    if (old->frames == 0) continue;
    old->stall = std::make_shared<const Stall>(WithFirstStackOnly(*old->stall));
    frames_ -= std::exchange(old->frames, 0);
  }
}

void StallHistory::AppendTo(std::vector<std::shared_ptr<const Stall>>& stalls) const {
  for (const Entry& entry : entries_) stalls.push_back(entry.stall);
}

std::shared_ptr<const Stall> StallHistory::Find(std::uint64_t id) const {
  const auto found =
      std::ranges::find(entries_, id, [](const Entry& one) { return one.stall->id; });
  return found == entries_.end() ? nullptr : found->stall;
}

}  // namespace loopwatch::detect
