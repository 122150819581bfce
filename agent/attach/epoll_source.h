#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/attach/epoll_tracker.h"
#include "agent/attach/found_loop.h"
#include "agent/attach/loop_source.h"
#include "agent/attach/perf_events.h"
#include "agent/attach/program.h"
#include "agent/attach/target.h"
#include "agent/attach/thread_files.h"

namespace loopwatch::attach {

// Any loop on an epoll descriptor, seen through the system calls that its threads sleep in.
//
// That it has not turned between two looks is proven by libuv's turn counter, or else for each
// thread that might poll: by its not having run at all, or by breakpoints on the poll.
class EpollSource final : public LoopSource {
 public:
  EpollSource(Target& target, const Program& program, const FoundLoop& loop);

  std::optional<Progress> Look(Duration threshold) override;
  [[nodiscard]] std::uint32_t tid() const override { return tid_; }
  [[nodiscard]] int descriptor() const override { return descriptor_; }

 private:
  struct Watched {
    ThreadFiles files;
    bool polls = false;    // Otherwise it merely ran while no known poller waited.
    Address wait_sp = 0;   // Where its stack stood when it last waited for this loop.
    std::string syscall;   // As of this look.
    std::string position;  // At the last look, if it slept.
    std::optional<Tripwire> wire;
  };

  [[nodiscard]] bool Watches(std::uint32_t tid) const;
  Watched* FindWaiter();
  bool WaitsHere(Watched& thread);
  void NoteWaiting(const Watched& waiter, Instant now);
  bool ProveUnturned(EpollSighting& sighting);
  bool HasNotPolled(Watched& thread);
  bool Recruit(Instant now);

  Target& target_;
  const Program& program_;
  int descriptor_;
  std::uint32_t tid_;
  Address libuv_loop_;
  bool counts_turns_;
  std::optional<std::uint64_t> turns_;
  std::vector<Address> sites_;
  std::optional<Address> wait_pc_;
  std::vector<Watched> threads_;
  std::set<std::uint32_t> other_loops_threads_;
  unsigned looks_outside_ = 0;
  unsigned looks_inside_ = 0;
  bool held_ = false;  // The waiter was stopped when its state was last read.
  Instant last_outside_poll_;
  Instant next_recruiting_;
  EpollTracker tracker_;
};

}  // namespace loopwatch::attach
