#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "agent/attach/epoll_tracker.h"
#include "agent/attach/job_tracker.h"
#include "agent/attach/libuv_tracker.h"
#include "agent/attach/outside_record.h"
#include "probes/abi/lag_distribution.h"

namespace loopwatch::attach {
namespace {

using namespace std::chrono_literals;

constexpr Duration kThreshold = 100ms;
constexpr Instant kZero(1000s);

// A loop that waits and then works in each turn, and keeps its metrics as libuv does.
class ModelLoop {
 public:
  void AddTurn(Duration wait, Duration work) {
    turns_.push_back({end_, end_ + wait, idle_});
    idle_ += wait;
    busy_ += work;
    end_ += wait + work;
  }

  [[nodiscard]] LibuvReading At(Instant at) const {
    const auto turn = std::ranges::upper_bound(turns_, at, {}, &Turn::polled) - 1;
    LibuvReading reading{.at = at,
                         .turns = static_cast<std::uint64_t>(turn - turns_.begin()) + 1,
                         .idle = turn->idle_before,
                         .loop_time = turn->woke};
    if (at < turn->woke) {
      reading.waiting_since = reading.loop_time = turn->polled;
    } else {
      reading.idle += turn->woke - turn->polled;
    }
    return reading;
  }

  [[nodiscard]] Instant end() const { return end_; }
  [[nodiscard]] Duration busy() const { return busy_; }

 private:
  struct Turn {
    Instant polled;
    Instant woke;
    Duration idle_before;
  };
  std::vector<Turn> turns_;
  Instant end_ = kZero;
  Duration idle_{};
  Duration busy_{};
};

// The record that looks at their own pace make of a loop.
class Watching {
 public:
  template <typename Look>
  Watching(Instant end, std::mt19937& chance, Look look) {
    OutsideRecord writer(record_, 1, look(kZero));
    record_.control.long_span_ns = static_cast<std::uint64_t>(kThreshold.count());
    for (Instant at = kZero; at < end; writer.Apply(look(at), 1)) {
      at += TimeToNextLook(writer.span_age(), kThreshold, std::uniform_real_distribution()(chance));
    }
  }

  [[nodiscard]] std::vector<Duration> Stalls() const {
    std::vector<Duration> lengths;
    for (std::size_t i = 0; i < record_.pulse.long_spans_written; ++i) {
      lengths.emplace_back(record_.long_spans.at(i).end_ns - record_.long_spans.at(i).start_ns);
    }
    return lengths;
  }

  [[nodiscard]] Duration Busy() const {
    Duration busy{};
    for (const abi::Bucket& bucket : record_.totals.spans) busy += Duration(bucket.sum_ns);
    return busy;
  }

 private:
  abi::LoopRecord record_{};
};

Duration UpTo(Duration longest, std::mt19937& chance) {
  return Duration(std::uniform_int_distribution<Duration::rep>(0, longest.count())(chance));
}

// Short turns on an idle, a half busy or a saturated loop, with three stalls among them.
std::vector<Duration> AddTurnsAndStalls(ModelLoop& loop, unsigned seed, std::mt19937& chance) {
  const Duration longest_wait = std::array<Duration, 3>{500ms, 4ms, 0ms}[seed % 3];
  const Duration longest_work = seed % 2 == 0 ? 2ms : 50ms;
  std::vector<Duration> stalls;
  for (int i = 0; i < 4; ++i) {
    for (const Instant end = loop.end() + 300ms; loop.end() < end;) {
      loop.AddTurn(UpTo(longest_wait, chance), 1us + UpTo(longest_work, chance));
    }
    if (i == 3) break;
    stalls.push_back(170ms + UpTo(1s, chance));
    loop.AddTurn(UpTo(longest_wait, chance), stalls.back());
  }
  loop.AddTurn(1s, 0ms);
  return stalls;
}

TEST(LibuvTracker, FindsEachStallAndNothingElseAndKeepsBusyTime) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 chance(seed);
    ModelLoop loop;
    const std::vector<Duration> stalls = AddTurnsAndStalls(loop, seed, chance);
    LibuvTracker tracker;
    const Watching watching(loop.end() - 500ms, chance,
                            [&](Instant at) { return tracker.Step(loop.At(at), kThreshold); });
    ASSERT_EQ(watching.Stalls().size(), stalls.size());
    for (std::size_t i = 0; i < stalls.size(); ++i) {
      EXPECT_LE(std::chrono::abs(watching.Stalls()[i] - stalls[i]), 6ms);
    }
    EXPECT_LE(std::chrono::abs(watching.Busy() - loop.busy()), 1ms);
  }
}

TEST(LibuvTracker, DatesAPauseFromBetweenTheTwoReadsOfTheThreadsState) {
  LibuvTracker tracker;
  LibuvReading reading{.turns = 1, .waiting_since = kZero};
  for (const Duration time : {1000ms, 1042ms}) {
    reading.at = kZero + time;
    EXPECT_FALSE(tracker.Step(reading, kThreshold).since);
  }
  reading.stopped_after = kZero + 1000ms;
  for (const Duration time : {1084ms, 1126ms}) {
    reading.at = kZero + time;
    EXPECT_EQ(tracker.Step(reading, kThreshold).since, kZero + 1042ms);
  }
}

TEST(EpollTracker, FindsEachStallAndNothingElse) {
  using State = EpollSighting::State;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 chance(seed);
    ModelLoop loop;
    const std::vector<Duration> stalls = AddTurnsAndStalls(loop, seed, chance);
    for (const bool has_proof : {true, false}) {
      EpollTracker tracker;
      std::uint64_t turns = 0;
      const Watching watching(loop.end() - 500ms, chance, [&](Instant at) {
        const LibuvReading truth = loop.At(at);
        return tracker.Step({at, at, truth.waiting_since ? State::kWaiting : State::kOutsidePoll,
                             std::exchange(turns, truth.turns) == truth.turns && has_proof});
      });
      ASSERT_EQ(watching.Stalls().size(), has_proof ? stalls.size() : 0);
      for (std::size_t i = 0; i < watching.Stalls().size(); ++i) {
        EXPECT_LE(std::chrono::abs(watching.Stalls()[i] - stalls[i]), 40ms);
      }
      EXPECT_NEAR(Seconds(watching.Busy()), Seconds(loop.busy()), 0.15 * Seconds(loop.busy()));
    }
  }
}

TEST(EpollTracker, TheTimeThatALookTookIsNoStall) {
  constexpr auto kBusy = EpollSighting::State::kOutsidePoll;
  for (const bool is_first_look : {true, false}) {
    EpollTracker tracker;
    if (!is_first_look) tracker.Step({kZero - 42ms, kZero - 42ms, kBusy});
    // The breakpoint was armed only at the end, and the next look is overdue by then.
    tracker.Step({kZero, kZero + 500ms, kBusy});
    const Progress next = tracker.Step({kZero + 501ms, kZero + 900ms, kBusy, /*unturned=*/true});
    EXPECT_LE(next.at - next.since.value_or(kZero), 1ms + kLongestGuess);
  }
}

TEST(LibuvTracker, ALateLookMakesNoStallOfShortTurns) {
  ModelLoop loop;
  for (int i = 0; i < 10; ++i) loop.AddTurn(0ms, 70ms);
  LibuvTracker tracker;
  tracker.Step(loop.At(kZero + 65ms), kThreshold);
  const Progress progress = tracker.Step(loop.At(kZero + 500ms), kThreshold);
  EXPECT_LT(progress.ended - kZero, kThreshold);
  EXPECT_LT(progress.busy / progress.turns, kThreshold);
}

TEST(LibuvTracker, AWaitThatASignalMadeLibuvForgetIsStillIdle) {
  LibuvTracker tracker;
  tracker.Step({.at = kZero + 5s, .turns = 1, .waiting_since = kZero}, kThreshold);
  const Progress progress =
      tracker.Step({.at = kZero + 6s, .turns = 2, .waiting_since = kZero + 5900ms}, kThreshold);
  EXPECT_EQ(progress.busy, 0ms);
  EXPECT_FALSE(progress.since);
}

TEST(LibuvTracker, AMovingLoopTimeIsNoProgress) {
  LibuvTracker tracker;
  EXPECT_TRUE(tracker.Step({.at = kZero + 1s, .turns = 1, .loop_time = kZero}, kThreshold).joined);
  const Progress progress =
      tracker.Step({.at = kZero + 2s, .turns = 1, .loop_time = kZero + 2s}, kThreshold);
  EXPECT_TRUE(progress.continued);
  EXPECT_EQ(progress.since, kZero);
}

TEST(LibuvTracker, AnOverduePollIsASpanThatItsCallbacksContinue) {
  LibuvTracker tracker;
  LibuvReading reading{.at = kZero + 5ms, .turns = 1, .waiting_since = kZero};
  reading.deadline = kZero + 10ms;
  EXPECT_FALSE(tracker.Step(reading, kThreshold).since);
  reading.at = kZero + 40ms;
  EXPECT_TRUE(tracker.Step(reading, kThreshold).in_poll);
  const Progress woken = tracker.Step(
      {.at = kZero + 70ms, .turns = 1, .idle = 60ms, .loop_time = kZero + 60ms}, kThreshold);
  EXPECT_TRUE(woken.continued && !woken.in_poll);
  EXPECT_EQ(woken.since, kZero + 10ms);
}

abi::QueueState StateAfter(std::initializer_list<JobReading> readings) {
  JobTracker tracker;
  abi::QueueState state{};
  for (const JobReading& reading : readings) state = tracker.Add(reading);
  return state;
}

TEST(JobTracker, TellsAChainOfTicksFromTimersThatEachRunOne) {
  const JobReading first = {.has_ticks = true, .job = 200, .trigger = 100, .newest = 200};
  const abi::QueueState chain =
      StateAfter({first, {.has_ticks = true, .job = 300, .trigger = 299, .newest = 300}});
  EXPECT_EQ(std::pair(chain.ticks, chain.callbacks), std::pair(1UL, 0UL));
  const abi::QueueState timers =
      StateAfter({first, {.has_ticks = true, .job = 201, .trigger = 101, .newest = 201}});
  EXPECT_EQ(std::pair(timers.ticks, timers.callbacks), std::pair(0UL, 1UL));
}

TEST(JobTracker, MicrotasksOfSeveralCallbacksAreNoChain) {
  const JobReading first = {.in_microtasks = true, .job = 1, .scheduled = 9, .native_caller = 7};
  JobReading next = first;
  next.job = 2;
  EXPECT_EQ(StateAfter({first, next}).callbacks, 0U);
  next.native_caller = 8;
  EXPECT_EQ(StateAfter({first, next}).callbacks, 1U);
  next = first;
  next.scheduled = 8;
  EXPECT_EQ(StateAfter({first, next, first, next}).callbacks, 1U);
}

}  // namespace
}  // namespace loopwatch::attach
