#pragma once

#include <atomic>
#include <cstdint>

#include "probes/core/clock.h"
#include "probes/core/loop_table.h"
#include "probes/preload/loop_rules.h"

namespace loopwatch::probe {

// An epoll descriptor that is, or may turn out to be, an event loop. Any thread that holds it may
// call these at any time.
class PollLoop : public TableEntry {
 public:
  // For a newly claimed entry.
  bool Open(int fd, std::uint64_t now_ns);

  // Whether the calling thread, which holds the loop, may begin a wait as `alone`.
  [[nodiscard]] bool IsLoopOfOneThread() const { return evidence().is_loop && holders() == 1; }

  [[gnu::always_inline]] void BeginWait(std::uint64_t now_ns, std::int64_t timeout_ns, bool alone) {
    if (!IsSettled()) [[unlikely]] {
      LearnBeforeWait(now_ns, timeout_ns);
    }
    const std::uint64_t deadline_ns = PollDeadlineNs(now_ns, timeout_ns);
    if (alone) [[likely]] {
      return link().recorder().BeginWait<Pollers::kOneSoFar>(now_ns, deadline_ns);
    }
    link().recorder().BeginWait<Pollers::kMany>(now_ns, deadline_ns);
  }

  struct EndedWait {
    std::int64_t timeout_ns;
    std::uint64_t began_ns;
    std::uint64_t ended_ns;
    int events;
  };
  void EndWait(const EndedWait& wait, std::uint32_t tid, bool alone) {
    link().recorder().SetThread(tid);
    if (!IsSettled()) [[unlikely]] {
      if (LearnAfterWait(wait)) return;
    }
    RecordWake(wait.ended_ns, alone);
  }

  void RecordWake(std::uint64_t now_ns, bool alone) {
    if (alone) [[likely]] {
      return link().recorder().EndWait<Pollers::kOneSoFar>(now_ns);
    }
    link().recorder().EndWait<Pollers::kMany>(now_ns);
  }

  // Its only thread has gone on to `fd`. The record goes with it, and so the loop's name.
  bool MoveTo(int fd, std::uint64_t now_ns);

  // Records the last span and tells the agent, unless the loop has lost `fd` already.
  void End(int fd);

  [[nodiscard]] LoopEvidence evidence() const { return evidence_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool listed() const { return listed_.load(std::memory_order_relaxed); }
  bool HasWaiters() { return link().recorder().record()->pulse.waiters.load() != 0; }

 private:
  [[nodiscard]] bool IsSettled() const { return settled_.load(std::memory_order_relaxed); }
  void LearnBeforeWait(std::uint64_t now_ns, std::int64_t timeout_ns);
  // Returns true if the wait is left open in the record.
  bool LearnAfterWait(EndedWait wait);
  template <typename Step>
  LoopEvidence Learn(Step step);
  void List(std::uint64_t now_ns);

  std::atomic<LoopEvidence> evidence_{};
  std::atomic<bool> listed_{false};
  std::atomic<bool> settled_{false};  // Nothing is left to learn, and no wait is withheld.
  int previous_descriptor_ = 0;
  // When a wait that is still open in the record really ended, else 0.
  std::atomic<std::uint64_t> withheld_wake_ns_{0};
};

}  // namespace loopwatch::probe
