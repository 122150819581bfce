// The probes' arithmetic and rules, on a fake clock.

#include <gtest/gtest.h>

#include <csignal>
#include <random>

#include "probes/abi/record_queries.h"
#include "probes/core/lag_meter.h"
#include "probes/core/process_name.h"
#include "probes/core/recorder.h"
#include "probes/core/signal_choice.h"
#include "probes/library/inline_sentinel.h"
#include "probes/preload/loop_rules.h"

namespace loopwatch::probe {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kMs = kMillisecondNs;

// A loop that is working, just after start-up.
class FakeLoop : public testing::Test {
 protected:
  FakeLoop() {
    recorder.Initialize(now, 1);
    recorder.EndStartup(now);
  }

  void Work(std::uint64_t ms) { now += ms * kMs; }
  void Wait(std::uint64_t ms) {
    recorder.BeginWait(now, abi::kNever);
    now += ms * kMs;
    recorder.EndWait(now);
  }
  [[nodiscard]] abi::LagWindow Window() const { return meter.Window(record, now); }

  abi::LoopRecord record{};
  Recorder recorder{&record};
  std::uint64_t now = 1000 * kSecondNs;
  LagMeter meter;
};

TEST_F(FakeLoop, MeterWeighsLagByTime) {
  meter.Enable(record, now);
  Work(500);
  Wait(3500);
  EXPECT_NEAR(Window().Max(), 500e6, 1);
  EXPECT_NEAR(Window().Quantile(0.99), 460e6, 1e3);
  EXPECT_NEAR(Window().Mean(), 500e6 / 2 / 8, 1);
  EXPECT_EQ(Window().Quantile(0.5), 0);
}

TEST_F(FakeLoop, MeterLeavesOutWhatHappensWhileDisabled) {
  Work(900);
  EXPECT_TRUE(meter.Enable(record, now));
  EXPECT_FALSE(meter.Enable(record, now));
  Wait(10);
  Work(200);
  EXPECT_TRUE(meter.Disable(record, now));
  EXPECT_FALSE(meter.Disable(record, now));
  Work(600);
  Wait(10);
  meter.Enable(record, now);
  Wait(190);
  EXPECT_NEAR(Window().Max(), 200e6, 1);
  EXPECT_EQ(Window().length(), 400e6);
}

TEST_F(FakeLoop, ResetForgetsTheBlockInProgressAndLeavesOtherMetersAlone) {
  meter.Enable(record, now);
  const LagMeter other = meter;
  Work(300);
  meter.Reset(record, now);
  EXPECT_EQ(Window().Max(), 0);
  Work(5);
  EXPECT_NEAR(Window().Max(), 5e6, 1);
  Wait(100);
  EXPECT_NEAR(Window().Max(), 5e6, 1);
  EXPECT_NEAR(other.Window(record, now).Max(), 305e6, 1);
}

TEST_F(FakeLoop, MeterCountsExactlyTheBusyTimeWhileEnabled) {
  std::mt19937 random(7);
  bool enabled = false;
  std::uint64_t busy_ms = 0;
  for (int step = 0; step < 2000; ++step) {
    const std::uint64_t ms = 1 + random() % 400;
    if (const auto action = random() % 5; action < 2) {
      Work(ms);
      busy_ms += enabled ? ms : 0;
    } else if (action < 4) {
      Wait(ms);
    } else {
      enabled = enabled ? !meter.Disable(record, now) : meter.Enable(record, now);
    }
    ASSERT_NEAR(Window().TimeAbove(0), static_cast<double>(busy_ms * kMs), 1e3) << step;
  }
}

TEST_F(FakeLoop, RecentLagFollowsABlockAndThenForgetsIt) {
  Work(300);
  EXPECT_EQ(RecentLagNs(record, now), 300 * kMs);
  Wait(1000);
  EXPECT_EQ(RecentLagNs(record, now), 300 * kMs);
  Wait(1000);
  EXPECT_EQ(RecentLagNs(record, now), 0);
}

TEST_F(FakeLoop, WakingPastTheDeadlineIsLagButTimerSlackIsNot) {
  const std::uint64_t deadline = PollDeadlineNs(now, TimeoutNs(10'000));
  recorder.BeginWait(now, deadline);
  EXPECT_EQ(RecentLagNs(record, now + 10'050 * kMs), 0);
  recorder.EndWait(deadline + 70 * kMs);
  EXPECT_EQ(RecentLagNs(record, deadline + 70 * kMs), 70 * kMs);
}

TEST_F(FakeLoop, IsOwedOnlyWhileNoThreadWaits) {
  recorder.BeginWait<Pollers::kMany>(now, abi::kNever);
  recorder.BeginWait<Pollers::kMany>(now, abi::kNever);
  recorder.EndWait<Pollers::kMany>(now);
  EXPECT_EQ(RecentLagNs(record, now + 500 * kMs), 0);
  recorder.EndWait<Pollers::kMany>(now + 500 * kMs);
  EXPECT_EQ(RecentLagNs(record, now + 600 * kMs), 100 * kMs);
}

TEST_F(FakeLoop, AThreadThatWaitedAloneIsOneWaiterAmongThoseThatJoin) {
  recorder.BeginWait<Pollers::kOneSoFar>(now, abi::kNever);
  recorder.BeginWait<Pollers::kMany>(now + 300 * kMs, abi::kNever);
  recorder.EndWait<Pollers::kOneSoFar>(now + 300 * kMs);
  EXPECT_EQ(RecentLagNs(record, now + 500 * kMs), 0);
  recorder.EndWait<Pollers::kMany>(now + 500 * kMs);
  EXPECT_EQ(RecentLagNs(record, now + 600 * kMs), 100 * kMs);
}

TEST_F(FakeLoop, AThreadThatWasOvertakenByOneThatJoinedEndsNoSpan) {
  recorder.BeginWait<Pollers::kMany>(now + 300 * kMs, abi::kNever);
  recorder.BeginWait<Pollers::kOneSoFar>(now + 299 * kMs, abi::kNever);
  EXPECT_EQ(record.pulse.long_spans_written, 1);
}

TEST_F(FakeLoop, AQuickTurnRecordsWhatAnyTurnWouldOrNothing) {
  abi::LoopRecord twin{};
  const Recorder quick(&twin);
  quick.Initialize(now, 1);
  EXPECT_FALSE(quick.TurnIfShort(now)) << "start-up stays out of the histogram";
  quick.EndStartup(now);
  std::mt19937 random(3);
  for (int turn = 0; turn < 2000; ++turn) {
    const std::uint64_t length_ns = random() % (2 * abi::kBucketEdgesNs[0]);
    recorder.Turn(now += length_ns);
    const bool is_short = quick.TurnIfShort(now);
    ASSERT_EQ(is_short, abi::BucketOf(length_ns) == 0);
    if (!is_short) quick.Turn(now);
    ASSERT_EQ(abi::OwedSinceNs(twin.pulse), now);
  }
  for (std::size_t i = 0; i < abi::kBucketCount; ++i) {
    EXPECT_EQ(twin.totals.spans[i].count, record.totals.spans[i].count);
    EXPECT_EQ(twin.totals.spans[i].sum_ns, record.totals.spans[i].sum_ns);
  }
}

TEST_F(FakeLoop, SentinelCutsLongWaitsAndIsLateOnlyByWorkOrOversleeping) {
  InlineSentinel sentinel;
  sentinel.Fire(recorder, now, false);
  EXPECT_EQ(sentinel.Cut(TimeoutNs(30), now), TimeoutNs(30));
  EXPECT_EQ(sentinel.Cut(-1, now + kMs / 2), TimeoutNs(100));
  sentinel.NoteWait(now + kMs / 2, TimeoutNs(100), now + kMs / 2 + 107 * kMs);
  sentinel.Fire(recorder, now + kMs / 2 + 107 * kMs, true);
  EXPECT_EQ(record.totals.sentinel_delays[abi::BucketOf(7 * kMs)].sum_ns, 7 * kMs);
}

TEST_F(FakeLoop, SentinelLeavesABriskLoopsWaitsAloneUntilItSlowsDown) {
  InlineSentinel sentinel;
  sentinel.Fire(recorder, now, false);
  for (int i = 0; i < 2000; ++i) sentinel.NoteWait(now, 0, now);
  now += 100 * kMs;
  sentinel.Fire(recorder, now, true);
  EXPECT_EQ(sentinel.Cut(-1, now), -1);
  sentinel.NoteWait(now, -1, now + 60 * kSecondNs);
  sentinel.Fire(recorder, now += 60 * kSecondNs, true);
  EXPECT_EQ(record.totals.sentinel_delays[0].count, 2);
  EXPECT_EQ(sentinel.Cut(-1, now), TimeoutNs(100));
}

TEST(LoopRules, OneWaitWithATimeoutIsNoLoopButTwoAre) {
  const std::int64_t timeout = TimeoutNs(50);
  const LoopEvidence once = LoopEvidence{}.BeforeWait(timeout).AfterWait(timeout, 50 * kMs, 0);
  EXPECT_FALSE(once.is_loop);
  EXPECT_TRUE(once.BeforeWait(timeout).is_loop);
}

TEST(LoopRules, ADescriptorThatIsPolledOnlyWhenReadyIsNoLoop) {
  LoopEvidence ready;
  LoopEvidence spinning;
  for (int i = 0; i < 10; ++i) {
    ready = ready.BeforeWait(0).AfterWait(0, 0, 1);
    spinning = spinning.BeforeWait(0).AfterWait(0, 0, 0);
  }
  EXPECT_FALSE(ready.is_loop);
  EXPECT_TRUE(spinning.is_loop);
}

TEST(LoopRules, AWaitInsideASpanIsNestedUntilItProvesToBeTheLoop) {
  const LoopEvidence server{3, Idling::kWokenByEvent, true};
  SecondWait wait{.timeout_ns = -1, .first = server, .first_turns = 100};
  EXPECT_FALSE(HasMovedOn(wait));
  wait.strayed_waits = 100;
  wait.strayed_ns = 30 * kSecondNs - 1;
  EXPECT_FALSE(HasMovedOn(wait));
  wait.strayed_ns = 30 * kSecondNs;
  EXPECT_TRUE(HasMovedOn(wait));
  EXPECT_TRUE(
      HasMovedOn({.timeout_ns = -1, .first = server, .first_turns = 100, .from_same_place = true}));
}

TEST(SignalChoice, TakesOnlyRealTimeSignals) {
  EXPECT_EQ(ParseSignalChoice(""), kAnyUnusedSignal);
  EXPECT_EQ(ParseSignalChoice("off"), kNoSignal);
  EXPECT_EQ(ParseSignalChoice("SIGRTMIN+3"), SIGRTMIN + 3);
  EXPECT_EQ(ParseSignalChoice("50"), 50);
  for (const char* wrong : {"10", "SIGUSR1", "RTMIN+", "RTMIN+99", "50x", "99999999999"}) {
    EXPECT_EQ(ParseSignalChoice(wrong), std::nullopt) << wrong;
  }
}

TEST(SignalChoice, SamplesOnlyWhereTheKernelCannotInterruptASleep) {
  EXPECT_TRUE(DefersCpuTimers("6.1.0-18-amd64"));
  EXPECT_FALSE(DefersCpuTimers("5.4.0"));
  EXPECT_FALSE(DefersCpuTimers("unknown"));
}

TEST(ProcessName, IsAScriptOrModuleAndNeverAnotherArgument) {
  const auto any_file = [](const char*) { return true; };
  EXPECT_EQ(ScriptOn("python3\0-u\0/srv/app.py\0secret\0"sv, any_file), "app.py");
  EXPECT_EQ(ScriptOn("python3\0-m\0uvicorn\0secret\0"sv, any_file), "uvicorn");
  EXPECT_EQ(ScriptOn("python3\0-c\0secret\0"sv, any_file), "");
  EXPECT_EQ(ScriptOn("python3\0secret\0"sv, [](const char*) { return false; }), "");
  EXPECT_EQ(ScriptOn("node\0--watch\0app.js\0"sv, any_file), "");
}

}  // namespace
}  // namespace loopwatch::probe
