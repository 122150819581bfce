#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include "agent/runtime/event_loop.h"
#include "agent/runtime/roster.h"

namespace loopwatch::runtime {

// Looks at each loop in time. It sleeps until the earliest moment at which a span needs attention,
// and that one timer is also the agent's sentinel.
class Patrol {
 public:
  // `chores` runs every few seconds, on a wake-up that happens anyway.
  Patrol(EventLoop& loop, Bureau& bureau, Roster& roster, Task chores);

  void Add(collect::Registration registration, UniqueFd connection, const Settings& settings);
  void Configure(const Settings& settings);

  // Brings the stalls in progress up to this moment, before they are read.
  void Refresh();
  // Reads every loop.
  void LookAtAll();

  [[nodiscard]] std::size_t size() const { return stops_.size(); }

  // From any thread.
  [[nodiscard]] Instant last_round() const { return last_round_.load(std::memory_order_relaxed); }

 private:
  // The times are copies, so that a round touches only the loops that are due.
  struct Stop {
    Instant useful_from;
    Instant due;
    WatchedLoop* loop = nullptr;
    FdWatch connection;
  };

  void OnTimer();
  template <typename Filter>
  void MakeRound(Filter is_wanted);
  template <typename Filter>
  void MakeExtraRound(Filter is_wanted);
  void OnConnection(const WatchedLoop& loop);
  void Remove(std::size_t index);

  EventLoop& loop_;
  Bureau& bureau_;
  Roster& roster_;
  Task chores_;
  std::vector<Stop> stops_;
  std::unordered_map<const WatchedLoop*, std::size_t> index_of_;
  Timer timer_;
  Instant timer_due_;
  Instant chores_due_;
  std::atomic<Instant> last_round_;
};

}  // namespace loopwatch::runtime
