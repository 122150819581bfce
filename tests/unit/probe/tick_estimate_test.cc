// The estimate of time between readings of the clock, on a fake counter and a fake clock.

#include "probes/core/tick_estimate.h"

#include <gtest/gtest.h>

#include <random>

namespace loopwatch::probe {
namespace {

// Each read takes time, as a real one does.
struct FakeMachine {
  void Pass(std::uint64_t length_ns) {
    ns += length_ns;
    ticks += ticks_per_ns * static_cast<double>(length_ns);
  }

  // How far the estimate is behind the clock.
  std::int64_t Tell() {
    const auto read_ticks = [this] {
      Pass(10);
      return static_cast<std::uint64_t>(ticks);
    };
    const auto read_ns = [this] {
      const std::uint64_t read = ns;
      Pass(25 + std::exchange(preempted_ns, 0));
      ++clock_reads;
      return read;
    };
    std::uint64_t now_ns = estimate.EstimateNs(read_ticks);
    if (now_ns == 0) now_ns = estimate.ReadNs(read_ticks, read_ns);
    EXPECT_GE(now_ns, std::exchange(told_ns, now_ns));
    return static_cast<std::int64_t>(ns - now_ns);
  }

  double ticks_per_ns = 2.6;
  double ticks = 5e12;
  std::uint64_t ns = 1'000'000'000'000;
  std::uint64_t preempted_ns = 0;  // After the next read of the clock.
  std::uint64_t told_ns = 0;
  int clock_reads = 0;
  TickEstimate estimate;
};

TEST(TickEstimate, ABriskLoopRarelyReadsTheClock) {
  FakeMachine machine;
  for (int turn = 0; turn < 100'000; ++turn) {
    machine.Pass(1000);
    machine.Tell();
  }
  EXPECT_LT(machine.clock_reads, 1000);
}

TEST(TickEstimate, LeavesTheCounterAloneUntilTheClockHasBeenRead) {
  int reads = 0;
  EXPECT_EQ(TickEstimate().EstimateNs([&] { return std::uint64_t(++reads); }), 0);
  EXPECT_EQ(reads, 0);
}

TEST(TickEstimate, TrailsASteadyClockByLessThanAMicrosecond) {
  std::mt19937_64 random(1);
  for (const double gigahertz : {0.8, 2.6, 5.7}) {
    FakeMachine machine{.ticks_per_ns = gigahertz};
    for (int turn = 0; turn < 20'000; ++turn) {
      machine.Pass(random() % (std::uint64_t{2} << random() % 24));
      if (random() % 100 == 0) {
        machine.preempted_ns = 10'000 + random() % 5'000'000;
        while (machine.preempted_ns != 0) machine.Tell();
      }
      const std::int64_t behind_ns = machine.Tell();
      ASSERT_GE(behind_ns, 0);
      ASSERT_LT(behind_ns, 1000) << gigahertz << " GHz, turn " << turn;
    }
  }
}

// Suspending a machine or moving it to another host can reset its counter or change its pace.
TEST(TickEstimate, NoErrorOutgrowsTheWindowWhateverTheCounterDoes) {
  std::mt19937_64 random(2);
  FakeMachine machine;
  for (int turn = 0; turn < 200'000; ++turn) {
    machine.Pass(random() % (std::uint64_t{2} << random() % 23));
    if (random() % 50 == 0) machine.ticks = static_cast<double>(random() % 10'000'000'000'000);
    if (random() % 50 == 0) machine.ticks_per_ns = 1 + static_cast<double>(random() % 5);
    ASSERT_LT(std::abs(machine.Tell()), 2 * TickEstimate::kWindowTicks) << "turn " << turn;
  }
}

}  // namespace
}  // namespace loopwatch::probe
