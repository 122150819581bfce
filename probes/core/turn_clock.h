#pragma once

#include <cstdint>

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
    const std::uint64_t now_ns = NowNsWithoutCall();
    if (now_ns == 0) [[unlikely]] {
      return ReadNs();
    }
    return now_ns;
  }

  // 0 where it takes a call.
  std::uint64_t NowNsWithoutCall() { return estimate_.EstimateNs(ReadCounter); }

 private:
  static std::uint64_t ReadCounter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;  // Never reached: only x86 has the clock source that AskKernel looks for.
#endif
  }

  [[gnu::noinline]] std::uint64_t ReadNs();

  TickEstimate estimate_;
};

}  // namespace loopwatch::probe
