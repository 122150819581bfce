#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "agent/detect/cause_rules.h"
#include "agent/detect/frame_pool.h"
#include "agent/detect/host_gaps.h"
#include "agent/detect/inquiry.h"
#include "tests/unit/detect/fake_time.h"

namespace loopwatch::detect {
namespace {

// A stall that is looked at every 10 ms; each part says what is seen at an age.
struct Scene {
  Duration length = 500ms;
  Duration first_look = 70ms;
  std::function<ThreadReading(Duration)> thread = [](Duration age) {
    return ThreadReading{.times = SchedulerTimes{.on_cpu = age}};
  };
  std::function<std::optional<abi::QueueState>(Duration)> queue = nullptr;
  int gc_percent = 0;
  bool is_throttled = false;
  std::vector<HostGap> gaps = {};

  [[nodiscard]] Stall Judge() const {
    FramePool pool;
    Inquiry inquiry(kLimit, queue != nullptr);
    for (Duration age = first_look; age <= length; age += 10ms) {
      inquiry.thread().Add(At(age), thread(age), gaps);
      inquiry.AddGc(At(age), age * gc_percent / 100);
      inquiry.AddThrottling({.time = is_throttled ? age : 0ms});
      inquiry.stacks().Add(pool.Share({{.function = "work", .file = "app.js", .line = 3}}), 10ms);
      if (!queue) continue;
      inquiry.queue()->Asked(At(age));
      if (const auto state = queue(age)) inquiry.queue()->Add({At(age), *state});
    }
    Stall stall;
    inquiry.Judge(SpanOf(0ms, length), gaps, stall);
    inquiry.Blame(stall);
    return stall;
  }
};

std::uint64_t JobsOf(Duration each, Duration age) { return static_cast<std::uint64_t>(age / each); }

ThreadReading GetsATenthOfACpu(Duration age) { return {.times = {{age / 10, age * 9 / 10}}}; }

TEST(Verdict, WorkOnTheCpuIsBlamed) {
  const Stall stall = Scene{}.Judge();
  EXPECT_EQ(stall.cause, Cause::kCpu);
  EXPECT_EQ(stall.culprit.value().function, "work");
}

TEST(Verdict, ASleepNamesItsCall) {
  const Stall stall = Scene{.thread = [](Duration /*age*/) {
                        return ThreadReading{ThreadState::kAsleep, {{1ms}}, "write", "pipe"};
                      }}.Judge();
  EXPECT_EQ(stall.cause, Cause::kSyscall);
  EXPECT_EQ(stall.evidence.syscall, "write");
  EXPECT_EQ(stall.evidence.descriptor, "pipe");
}

TEST(Verdict, LightWorkWithoutACpuBlamesNoCodeButHeavyWorkStillDoes) {
  const Stall contended = Scene{.thread = GetsATenthOfACpu}.Judge();
  EXPECT_EQ(contended.cause, Cause::kCpuContention);
  EXPECT_FALSE(contended.culprit);
  EXPECT_TRUE(contended.stacks.empty());
  EXPECT_EQ((Scene{.thread = GetsATenthOfACpu, .is_throttled = true}.Judge().cause),
            Cause::kThrottled);
  const Stall heavy = Scene{.length = 2s, .thread = GetsATenthOfACpu, .is_throttled = true}.Judge();
  EXPECT_EQ(heavy.cause, Cause::kCpu);
  EXPECT_TRUE(heavy.evidence.was_throttled);
}

TEST(Verdict, AStoppedThreadIsPaused) {
  const Stall stall = Scene{.thread = [](Duration /*age*/) {
                        return ThreadReading{ThreadState::kStopped, {{1ms}}};
                      }}.Judge();
  EXPECT_EQ(stall.cause, Cause::kPaused);
  EXPECT_FALSE(stall.culprit);
}

TEST(Verdict, AHangShowsAgainSoonAfterALongPause) {
  const auto resumes = [](Duration age) {
    return age < 20s ? ThreadReading{ThreadState::kStopped, {{1ms}}}
                     : ThreadReading{.times = SchedulerTimes{.on_cpu = age - 20s + 1ms}};
  };
  EXPECT_EQ((Scene{.length = 21s, .thread = resumes}.Judge().cause), Cause::kPaused);
  EXPECT_EQ((Scene{.length = 23s, .thread = resumes}.Judge().cause), Cause::kCpu);
}

TEST(Verdict, AQueueThatNeverDrainsIsStarvationEvenIfItMostlyCollects) {
  const auto promises = [](Duration age) {
    return abi::QueueState{.microtasks = JobsOf(1us, age), .in_microtasks = 1};
  };
  const auto ticks = [](Duration age) {
    return abi::QueueState{.ticks = JobsOf(1us, age), .in_ticks = 1};
  };
  EXPECT_EQ((Scene{.queue = promises, .gc_percent = 80}.Judge().cause),
            Cause::kMicrotaskStarvation);
  EXPECT_EQ(Scene{.queue = ticks}.Judge().cause, Cause::kNextTickStarvation);
}

TEST(Verdict, AChainUnderACpuLimitIsStarvationButNotOneBetweenLongCalls) {
  const auto answers_now_and_then = [](Duration age) {
    const abi::QueueState state{.microtasks = JobsOf(1us, age), .in_microtasks = 1};
    return age % 100ms == 0ms ? std::optional(state) : std::nullopt;
  };
  Scene scene{.length = 3s, .queue = answers_now_and_then};
  EXPECT_EQ(scene.Judge().cause, Cause::kCpu);
  scene.thread = GetsATenthOfACpu;
  EXPECT_EQ(scene.Judge().cause, Cause::kMicrotaskStarvation);
}

TEST(QueueAccount, KnowsWhetherItsLastReadingFellInAChainOfTinyJobs) {
  QueueAccount account(kLimit);
  auto read = [&, age = 0ms](abi::QueueState state) mutable {
    account.Add({At(age += 10ms), state});
    return account.is_among_tiny_jobs();
  };
  EXPECT_TRUE(read({.microtasks = 1, .in_microtasks = 1}));
  EXPECT_TRUE(read({.microtasks = 5000, .in_microtasks = 1}));
  EXPECT_FALSE(read({.microtasks = 5000, .in_microtasks = 1})) << "one long job";
  EXPECT_FALSE(read({.microtasks = 5010, .in_microtasks = 1})) << "jobs that are easy to see";
  EXPECT_FALSE(read({.microtasks = 9000, .callbacks = 30, .in_microtasks = 1})) << "a backlog";
}

TEST(Verdict, LongJobsAfterAnAwaitAreCpu) {
  for (const Duration each : {150ms, 1000ms}) {
    const auto jobs = [each](Duration age) {
      return abi::QueueState{.microtasks = JobsOf(each, age), .in_microtasks = 1};
    };
    EXPECT_EQ((Scene{.length = 900ms, .queue = jobs}.Judge().cause), Cause::kCpu);
  }
}

TEST(Verdict, ANativeCallThatNeverAnswersIsCpu) {
  EXPECT_EQ(Scene{.queue = [](Duration /*age*/) { return std::nullopt; }}.Judge().cause,
            Cause::kCpu);
}

TEST(Verdict, ShortCallbacksAreABacklogAndLongOnesAreNot) {
  const auto callbacks_of = [](Duration each) {
    return Scene{.length = 900ms, .queue = [each](Duration age) {
                   return abi::QueueState{.callbacks = JobsOf(each, age)};
                 }};
  };
  EXPECT_EQ(callbacks_of(2ms).Judge().cause, Cause::kBacklog);
  EXPECT_EQ(callbacks_of(200ms).Judge().cause, Cause::kCpu);
}

TEST(Verdict, GcMustTakeMostOfTheStall) {
  EXPECT_EQ(Scene{.gc_percent = 51}.Judge().cause, Cause::kGc);
  EXPECT_EQ(Scene{.gc_percent = 49}.Judge().cause, Cause::kCpu);
}

Cause CauseOfUnseenSpan(const std::vector<HostGap>& gaps, bool overslept = false) {
  Span span = SpanOf(0ms, 2s);
  span.overslept = overslept;
  Stall stall;
  Inquiry(kLimit, /*has_queues=*/false).Judge(span, gaps, stall);
  return stall.cause;
}

TEST(Verdict, AnUnseenSpanIsExplainedOnlyByAnAgentThatWasAsLate) {
  using Kind = HostGap::Kind;
  EXPECT_EQ(CauseOfUnseenSpan({}), Cause::kUnknown);
  EXPECT_EQ(CauseOfUnseenSpan({{At(40ms), At(2s), Kind::kPaused}}), Cause::kPaused);
  EXPECT_EQ(CauseOfUnseenSpan({{At(40ms), At(2s), Kind::kThrottled}}), Cause::kThrottled);
  EXPECT_EQ(CauseOfUnseenSpan({{At(-3s), At(5s), Kind::kPaused}}), Cause::kUnknown);
  EXPECT_EQ(CauseOfUnseenSpan({{At(-3s), At(5s), Kind::kPaused}}, /*overslept=*/true),
            Cause::kPaused);
}

TEST(Verdict, WorkThatWasSeenOverrulesAPauseOfTheAgentButFailsNoHealthCheck) {
  Scene scene{.length = 3500ms, .first_look = 3s, .gaps = {{At(0s), At(3s)}}};
  EXPECT_EQ(scene.Judge().cause, Cause::kCpu);
  EXPECT_FALSE(IsUnhealthy(scene.Judge(), 1s));
  scene.length = 3050ms;
  EXPECT_EQ(scene.Judge().cause, Cause::kPaused);
}

TEST(HostGaps, TellsAPauseFromAWaitForTheCpu) {
  HostGaps gaps;
  gaps.Add(At(0s), At(1s), {});
  gaps.Add(At(2s), At(3s), {.waiting_for_cpu = 900ms});
  gaps.Add(At(4s), At(5s), {.waiting_for_cpu = 1800ms, .throttled_periods = 9});
  const std::vector<HostGap> all = gaps.Since(At(0s), /*same_cgroup=*/true);
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0].kind, HostGap::Kind::kPaused);
  EXPECT_EQ(all[1].kind, HostGap::Kind::kContended);
  EXPECT_EQ(all[2].kind, HostGap::Kind::kThrottled);
  EXPECT_EQ(gaps.Since(At(1s), /*same_cgroup=*/false).size(), 1);
}

TEST(Verdict, ABlockIsExpectedOnlyIfTheRestIsNoStall) {
  const auto is_expected = [](Duration marked) {
    Span span = SpanOf(0ms, 500ms);
    span.expected = marked;
    Stall stall;
    Inquiry(kLimit, /*has_queues=*/false).Judge(span, {}, stall);
    return stall.expected;
  };
  EXPECT_TRUE(is_expected(401ms));
  EXPECT_FALSE(is_expected(400ms));
}

TEST(Health, CountsOnlyTheLoopsOwnTimeAfterStartUp) {
  Stall stall = Scene{.length = 2s}.Judge();
  EXPECT_TRUE(IsUnhealthy(stall, 2s));
  EXPECT_FALSE(IsUnhealthy(stall, 2001ms));
  stall.startup = true;
  EXPECT_FALSE(IsUnhealthy(stall, 1s));
  EXPECT_FALSE(IsUnhealthy(Scene{.length = 2s, .thread = GetsATenthOfACpu}.Judge(), 1s));
}

}  // namespace
}  // namespace loopwatch::detect
