#pragma once

#include <atomic>
#include <cstdint>

#include "probes/core/clock.h"
#include "probes/core/tick_estimate.h"

namespace loopwatch::probe {

// CLOCK_MONOTONIC for the marks of a turn, most of whose cost is reading it. The vDSO waits for
// every earlier instruction to finish; x86's counter alone does not, and costs a quarter as much.
// Each thread needs its own. All zero at first.
class TurnClock {
 public:
  // Lets every TurnClock use the counter, if the kernel keeps time by it: the kernel has then found
  // that it runs steadily, in step on all CPUs, and while they sleep. Reads a file the first time.
  static void AskKernel();

  std::uint64_t NowNs() {
#if defined(__x86_64__)
    if (counter_.load(std::memory_order_relaxed) == Counter::kTrusted) [[likely]] {
      return estimate_.NowNs([] { return __builtin_ia32_rdtsc(); }, probe::NowNs);
    }
#endif
    return probe::NowNs();
  }

 private:
  enum class Counter : std::uint8_t { kUnknown, kTrusted, kUntrusted };
  static constinit inline std::atomic<Counter> counter_{Counter::kUnknown};

  [[maybe_unused]] TickEstimate estimate_;
};

}  // namespace loopwatch::probe
