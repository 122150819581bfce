#include "agent/detect/ballot.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

namespace loopwatch::detect {
namespace {

constexpr std::size_t kMaxVotedFrames = 512;

using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;

FunctionKey FunctionKeyOf(const Frame& frame) { return {frame.function, frame.file, frame.module}; }

}  // namespace

const SharedFrame& FrameToBlame(const SharedStack& stack) {
  return *std::ranges::min_element(stack, {}, &Frame::origin);
}

bool IsSameFunction(const Frame& a, const Frame& b) { return FunctionKeyOf(a) == FunctionKeyOf(b); }

void Ballot::Cast(const SharedStack& stack, Duration weight, Basis basis) {
  const SharedFrame& frame = FrameToBlame(stack);
  by_origin_.at(static_cast<std::size_t>(frame->origin)) += weight;
  if (votes_.size() >= kMaxVotedFrames && !votes_.contains(frame)) {
    // The newcomer takes over the least votes, or two newcomers would displace each other for good.
    auto least = votes_.extract(
        std::ranges::min_element(votes_, {}, [](const auto& vote) { return vote.second.time; }));
    least.key() = frame;
    votes_.insert(std::move(least));
  }
  Votes& votes = votes_[frame];
  votes.time += weight;
  if (basis == Basis::kSampled) votes.sampled += weight;
}

Origin Ballot::OriginToBlame() const {
  const auto [application, library, runtime] = by_origin_;
  // A chain of short jobs, or one that allocates, is mostly seen in the runtime.
  if ((application + library) * 16 < runtime) return Origin::kRuntime;
  return application * 2 >= library ? Origin::kApplication : Origin::kLibrary;
}

std::optional<Frame> Ballot::Winner() const {
  const Origin origin = OriginToBlame();
  std::map<FunctionKey, Duration> functions;
  for (const auto& [frame, votes] : votes_) {
    if (frame->origin == origin) functions[FunctionKeyOf(*frame)] += votes.time;
  }
  if (functions.empty()) return std::nullopt;
  const FunctionKey winner = std::ranges::max_element(functions, {}, [](const auto& entry) {
                               return entry.second;
                             })->first;
  const auto busiest = std::ranges::max_element(votes_, {}, [&winner](const auto& vote) {
    return std::tuple(FunctionKeyOf(*vote.first) == winner, vote.second.sampled, vote.first->line);
  });
  return *busiest->first;
}

}  // namespace loopwatch::detect
