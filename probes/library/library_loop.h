#pragma once

#include <atomic>
#include <cstdint>

#include "probes/core/clock.h"
#include "probes/core/loop_table.h"
#include "probes/library/inline_sentinel.h"
#include "probes/library/sentinel_thread.h"

namespace loopwatch::probe {

// A loop that the program has opened. Its handle, its histograms and the threads that work for it
// each hold it. All zero while unused.
class LibraryLoop : public TableEntry {
 public:
  struct Traits {
    int signal_choice = 0;
    bool concurrent_waits = false;
  };

  // For a newly claimed entry.
  bool Open(const LoopDescription& description, Traits traits);

  // Returns false, recording nothing, once the loop has ended. Only after true may EndWait follow.
  [[gnu::always_inline]] bool BeginWait(std::uint64_t now_ns, std::int64_t timeout_ns) {
    if (phase_.load(std::memory_order_relaxed) != Phase::kRunning && !Resume(now_ns)) [[unlikely]] {
      return false;
    }
    const std::uint64_t deadline_ns = PollDeadlineNs(now_ns, timeout_ns);
    if (traits_.concurrent_waits) {
      recorder().BeginWait<Pollers::kMany>(now_ns, deadline_ns);
    } else {
      recorder().BeginWait(now_ns, deadline_ns);
    }
    return true;
  }

  void EndWait(std::uint64_t now_ns, std::uint32_t tid) const {
    recorder().SetThread(tid);
    if (traits_.concurrent_waits) {
      recorder().EndWait<Pollers::kMany>(now_ns);
    } else {
      recorder().EndWait(now_ns);
    }
  }

  // Ends the span in progress; nothing is owed until the next wait.
  void Pause() { Halt(Phase::kPaused); }
  // Records the last span and tells the agent. Later calls do nothing.
  void End();

  void BeginExpectedBlock();
  void EndExpectedBlock();

  // Count the holders that are threads. RemoveThread returns whether it was the last.
  void AddThread() { threads_.fetch_add(1); }
  bool RemoveThread() { return threads_.fetch_sub(1) == 1; }

  // Call in the child of a fork, where the loop starts afresh as the child's own.
  void ResetInChild();

  [[nodiscard]] bool running() const { return phase_.load() == Phase::kRunning; }
  [[nodiscard]] bool ended() const { return phase_.load() == Phase::kEnded; }
  [[nodiscard]] int signal_choice() const { return traits_.signal_choice; }
  [[nodiscard]] Recorder recorder() const { return link().recorder(); }
  [[nodiscard]] abi::LoopRecord& record() const { return *recorder().record(); }
  SentinelThread& sentinel_thread() { return sentinel_thread_; }
  InlineSentinel& inline_sentinel() { return inline_sentinel_; }

 private:
  enum class Phase : std::uint8_t { kEnded, kStarting, kRunning, kPaused };

  bool Resume(std::uint64_t now_ns);
  // Returns false if the loop had ended.
  bool Halt(Phase phase);

  std::atomic<Phase> phase_{Phase::kEnded};
  Traits traits_;
  std::atomic<int> threads_{0};
  std::atomic<int> expected_depth_{0};
  InlineSentinel inline_sentinel_;
  SentinelThread sentinel_thread_;
};

}  // namespace loopwatch::probe
