#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/model/stall.h"

namespace loopwatch::detect {

// The latest finished stalls. The oldest repeat goes first, so the one report of a rare culprit
// outlives a flood from a frequent one. Past a budget of frames, the oldest keep only one stack.
class StallHistory {
 public:
  static constexpr std::size_t kMaxStalls = 500;
  static constexpr std::size_t kMaxFrames = 100'000;

  void Add(Stall stall);

  void AppendTo(std::vector<std::shared_ptr<const Stall>>& stalls) const;
  // Null unless it is kept.
  [[nodiscard]] std::shared_ptr<const Stall> Find(std::uint64_t id) const;

 private:
  struct Entry {
    std::shared_ptr<const Stall> stall;
    std::string kind;
    std::size_t frames = 0;
  };

  std::list<Entry> entries_;
  std::map<std::string, std::size_t> kinds_;
  std::size_t frames_ = 0;
};

}  // namespace loopwatch::detect
