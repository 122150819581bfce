#include "probes/node/match_watch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <random>

namespace loopwatch::nodejs {
namespace {

constexpr std::uint64_t kWatchedSpanNs = 1'000'000'000;

struct MatchLosses {
  int looks = 0;
  int interrupts = 0;
  std::uint64_t lost_ns = 0;
};

// Samples one span of jobs that each are one match, with a helper thread that is sometimes late.
MatchLosses WatchMatches(std::uint64_t job_ns) {
  std::mt19937 random(1);
  MatchWatch watch;
  MatchLosses losses;
  for (std::uint64_t now_ns = 1; now_ns < kWatchedSpanNs;) {
    watch.NoteMatch(1, now_ns / job_ns, now_ns);
    const std::uint64_t next_sample_ns = now_ns + 5'000'000 + random() % 6'000'000;
    while (watch.next_look_ns() < next_sample_ns) {
      now_ns = watch.next_look_ns() + (random() % 20 == 0 ? 2'000'000 : 50'000);
      ++losses.looks;
      if (!watch.Look(1, now_ns / job_ns, now_ns)) continue;
      ++losses.interrupts;
      losses.lost_ns += now_ns % job_ns;
    }
    now_ns = std::max(now_ns, next_sample_ns);
  }
  return losses;
}

TEST(MatchWatch, InterruptsAChainOftenAndLosesLittle) {
  for (const std::uint64_t job_ns : {10'000U, 700'000U, 3'000'000U, 15'000'000U}) {
    const MatchLosses losses = WatchMatches(job_ns);
    EXPECT_GT(losses.interrupts, 10) << job_ns;
    EXPECT_LT(losses.lost_ns, kWatchedSpanNs / 70) << job_ns;
  }
}

TEST(MatchWatch, LeavesOneLongMatchAlone) { EXPECT_EQ(WatchMatches(2 * kWatchedSpanNs).looks, 0); }

TEST(MatchWatch, StopsWhenTheSpanEnds) {
  MatchWatch watch;
  watch.NoteMatch(1, 1, 1000);
  watch.NoteMatch(1, 2, 2000);
  ASSERT_NE(watch.next_look_ns(), abi::kNever);
  EXPECT_FALSE(watch.Look(0, 3, watch.next_look_ns()));
  EXPECT_EQ(watch.next_look_ns(), abi::kNever);
}

}  // namespace
}  // namespace loopwatch::nodejs
