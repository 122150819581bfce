#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "agent/detect/announcer.h"
#include "agent/detect/capture_routes.h"
#include "agent/detect/culprit_table.h"
#include "agent/detect/frame_pool.h"
#include "agent/detect/loop_policy.h"
#include "agent/detect/name_pool.h"
#include "agent/detect/profile_table.h"
#include "agent/detect/sample_weights.h"
#include "agent/detect/stack_tally.h"
#include "agent/detect/stall_history.h"
#include "tests/unit/detect/fake_time.h"

namespace loopwatch::detect {
namespace {

Frame FrameIn(const std::string& function, Origin origin = Origin::kApplication,
              unsigned line = 1) {
  return {.function = function, .file = "file.js", .line = line, .origin = origin};
}

Stall StallIn(const std::string& function, std::uint64_t id = 1) {
  return {.id = id,
          .duration = 200ms,
          .state = StallState::kEnded,
          .culprit = FrameIn(function),
          .stacks = {{std::make_shared<const SharedStack>(FramePool().Share({FrameIn(function)})),
                      1, 200ms}}};
}

struct Samples : testing::Test {
  void Add(Stack stack, Duration weight) { tally.Add(pool.Share(std::move(stack)), weight); }

  FramePool pool;
  StackTally tally;
  Frame library = FrameIn("parse", Origin::kLibrary);
};

TEST_F(Samples, BlameTheApplicationsInnermostFrameAtItsBusiestLine) {
  Add({FrameIn("gc", Origin::kRuntime)}, 90ms);
  Add({library}, 80ms);
  EXPECT_EQ(tally.Culprit(), library);
  Add({library, FrameIn("load", Origin::kApplication, 7), FrameIn("main")}, 20ms);
  Add({library, FrameIn("load", Origin::kApplication, 9), FrameIn("main")}, 10ms);
  Add({FrameIn("save")}, 25ms);
  EXPECT_EQ(tally.Culprit(), FrameIn("load", Origin::kApplication, 7));
  EXPECT_EQ(*tally.Stacks(1s).front().frames->at(1), tally.Culprit());
}

TEST_F(Samples, DoNotBlameASliverOfTheApplication) {
  Add({FrameIn("progress")}, 15ms);
  Add({library}, 690ms);
  EXPECT_EQ(tally.Culprit(), library);
}

TEST_F(Samples, PresumedTimeElectsAFunctionButNotItsLine) {
  const Frame head = FrameIn("retry", Origin::kApplication, 20);
  Add({head}, 2ms);
  tally.Add(pool.Share({head}), 500ms, Ballot::Basis::kPresumed);
  Add({FrameIn("retry", Origin::kApplication, 22)}, 8ms);
  Add({FrameIn("respond")}, 16ms);
  EXPECT_EQ(tally.Culprit(), FrameIn("retry", Origin::kApplication, 22));
  EXPECT_EQ(tally.Stacks(1s).at(1).samples, 1);
}

// Each request takes 10 ms.
struct Weighing : testing::Test {
  using Owner = SampleWeights::Share::Owner;
  using Share = std::pair<Owner, Duration>;
  enum Place { kPlain, kNativeCall, kChain };

  Share Answer(const RawSample& sample, Place place, int times = 1) {
    SampleWeights::Share share;
    for (int i = 0; i < times; ++i) {
      weights.Asked(now);
      now += 10ms;
      share = weights.Weigh(sample, {now, place == kNativeCall, place == kChain}, now);
    }
    return {share.owner, share.time};
  }

  ScriptFrame dispatch{.file = "node:internal/process/task_queues"};
  RawSample own{{dispatch, {.file = "/app/retry.js"}, dispatch}};
  RawSample bare{{dispatch}};
  SampleWeights weights;
  Instant now = At(0ms);
};

TEST_F(Weighing, TimeWithNoStackIsTheNextScriptsAndNotANativeCalls) {
  EXPECT_EQ(Answer({}, kPlain, 5), Share(Owner::kNobody, 0ms));
  EXPECT_EQ(Answer(own, kNativeCall), Share(Owner::kSample, 10ms));
  EXPECT_EQ(Answer(own, kPlain), Share(Owner::kSample, 60ms));
}

TEST_F(Weighing, TimeBetweenTinyJobsIsTheLastJobsAndNotThatOfWhatFollows) {
  EXPECT_EQ(Answer(bare, kChain), Share(Owner::kSample, 10ms));
  Answer({}, kChain, 5);
  EXPECT_EQ(Answer(own, kChain), Share(Owner::kSampleOfJob, 10ms));
  EXPECT_EQ(Answer(bare, kChain), Share(Owner::kLastJob, 60ms));
  EXPECT_EQ(Answer({}, kChain, 50), Share(Owner::kLastJob, 10ms));
  EXPECT_EQ(Answer(own, kPlain), Share(Owner::kSample, 10ms));
  EXPECT_EQ(Answer(bare, kChain), Share(Owner::kSample, 10ms)) << "this is another chain";
}

TEST_F(Weighing, AChainGetsNoneOfALongJobThatShowsNoStack) {
  Answer(own, kChain);
  Answer({}, kPlain, 50);
  EXPECT_EQ(Answer({}, kChain), Share(Owner::kLastJob, 10ms));
}

TEST_F(Samples, ShowAHangThatFollowsMuchVariedWorkAndLoseNoTime) {
  for (int i = 0; i < 5000; ++i) Add(Stack(20, FrameIn(std::to_string(i))), 8ms);
  tally.TakeRecentCulprit();
  for (unsigned i = 0; i < 20; ++i) Add({FrameIn("hang", Origin::kApplication, i % 2)}, 8ms);
  EXPECT_EQ(tally.Culprit().value().function, "hang");

  const std::vector<WeightedStack> stacks = tally.Stacks(1s);
  EXPECT_EQ(stacks.front().frames->front()->function, "hang");
  EXPECT_LT(stacks.size() * 20, StackTally::kMaxFrames);
  WeightedStack all;
  for (const WeightedStack& stack : stacks) all.Absorb(stack);
  EXPECT_EQ(all.samples, 5020);
  EXPECT_NEAR(Seconds(all.time), 1, 1e-5);
  EXPECT_LT(pool.size(), 3000);
}

TEST_F(Samples, BlameEachPieceOfAStallOnWhatRanInIt) {
  Add({FrameIn("first")}, 900ms);
  EXPECT_EQ(tally.TakeRecentCulprit(), FrameIn("first"));
  Add({FrameIn("second")}, 100ms);
  EXPECT_EQ(tally.TakeRecentCulprit(), FrameIn("second"));
  EXPECT_EQ(tally.Culprit(), FrameIn("first"));
}

TEST(CulpritTable, CountsAStallOnceHoweverOftenItsTimeIsAdded) {
  CulpritTable table;
  Stall stall = StallIn("slow");
  stall.state = StallState::kOngoing;
  table.Add(stall, FrameIn("slow"), 300ms, At(0s));
  table.Add({.id = 2}, FrameIn("quick"), 200ms, At(0s));
  stall.state = StallState::kEnded;
  table.Add(stall, FrameIn("slow"), 100ms, At(0s));
  const Culprit first = table.Ranked().at(0);
  EXPECT_EQ(first.location, "file.js:1");
  EXPECT_EQ(first.total, 400ms);
  EXPECT_EQ(first.stalls, 1);
}

TEST(CulpritTable, IsBoundedLosesNoTimeAndMakesRoomOnceCulpritsAreQuiet) {
  CulpritTable table;
  for (int i = 0; i < 1000; ++i) table.Add({}, FrameIn(std::to_string(i)), 1s, At(0s));
  ASSERT_EQ(table.Ranked().size(), CulpritTable::kMaxCulprits + 1);
  EXPECT_EQ(table.Ranked()[0].function, "(other)");
  EXPECT_EQ(table.Ranked()[0].total, 1000s - 1s * CulpritTable::kMaxCulprits);
  EXPECT_TRUE(table.Add({}, FrameIn("new"), 1s, At(CulpritTable::kQuietAfter)));
}

TEST(StallHistory, ARareCulpritOutlivesAFlood) {
  StallHistory history;
  history.Add(StallIn("rare", 1));
  for (std::uint64_t id = 2; id < 2000; ++id) history.Add(StallIn("frequent", id));
  std::vector<std::shared_ptr<const Stall>> kept;
  history.AppendTo(kept);
  EXPECT_EQ(kept.size(), StallHistory::kMaxStalls);
  EXPECT_EQ(kept.front()->id, 1);
  EXPECT_EQ(kept.back()->id, 1999);
  EXPECT_EQ(history.Find(1), kept.front());
  EXPECT_EQ(history.Find(2), nullptr);
}

TEST(StallHistory, OldStallsGiveUpTheirFurtherStacksBeforeAnyIsDropped) {
  StallHistory history;
  Stall rich = StallIn("varied");
  rich.stacks.resize(StallHistory::kMaxFrames / 10, rich.stacks.front());
  for (int i = 0; i < 30; ++i) history.Add(rich);
  std::vector<std::shared_ptr<const Stall>> kept;
  history.AppendTo(kept);
  ASSERT_EQ(kept.size(), 30);
  ASSERT_EQ(kept.front()->stacks.size(), 2);
  EXPECT_EQ(kept.front()->stacks[1].samples, rich.stacks.size() - 1);
  EXPECT_EQ(kept.back()->stacks.size(), rich.stacks.size());
}

TEST(Announcer, AFrequentCulpritDrownsNeitherARareOneNorADeath) {
  Announcer announcer;
  const auto announce = [&announcer](const Stall& stall, Duration now) {
    Announcer::Progress progress;
    return announcer.Step(stall, progress, At(now));
  };
  int lines = 0;
  for (int i = 0; i < 100; ++i) lines += announce(StallIn("frequent"), 0s) ? 1 : 0;
  EXPECT_EQ(lines, LogLimiter::kBurst);
  EXPECT_TRUE(announce(StallIn("rare"), 0s));
  Stall fatal = StallIn("frequent");
  fatal.state = StallState::kProcessExited;
  EXPECT_TRUE(announce(fatal, 0s));
  EXPECT_EQ(announce(StallIn("frequent"), LogLimiter::kRefill).value().held_back, 95);
}

TEST(Announcer, RemindsEverMoreRarelyAndAlwaysEndsWhatItBegan) {
  Announcer announcer;
  Announcer::Progress progress;
  Stall stall = StallIn("hang");
  stall.state = StallState::kOngoing;
  std::vector<Duration> ages;
  for (stall.duration = kLimit; stall.duration < 1min; stall.duration += 100ms) {
    if (announcer.Step(stall, progress, At(stall.duration))) ages.push_back(stall.duration);
  }
  EXPECT_EQ(ages, (std::vector<Duration>{kLimit, 1s, 4s, 16s}));

  stall.state = StallState::kEnded;
  for (int i = 0; i < 20; ++i) {
    Announcer::Progress other;
    announcer.Step(stall, other, At(1min));
  }
  EXPECT_EQ(announcer.Step(stall, progress, At(1min)).value().kind, Notice::Kind::kEnded);
}

TEST(NamePool, GivesTheLowestFreeName) {
  NamePool names;
  EXPECT_EQ(names.Take("app"), "app");
  EXPECT_EQ(names.Take("app-3"), "app-3");
  EXPECT_EQ(names.Take("app"), "app-2");
  EXPECT_EQ(names.Take("app"), "app-4");
  names.Release("app-2");
  EXPECT_EQ(names.Take("app"), "app-2");
  EXPECT_EQ(names.TakeNumbered("worker"), "worker-1");
  EXPECT_EQ(names.TakeNumbered("worker"), "worker-2");
  names.Release("worker-1");
  EXPECT_EQ(names.TakeNumbered("worker"), "worker-1");
}

TEST(LoopPolicy, ARuleOutranksTheProgramWhichOutranksTheDefault) {
  const Settings settings{.loops = {{.process = "*.js", .name = "api"},
                                    {.process = "api", .loop = "worker-*", .threshold = 2s}}};
  LoopIdentity identity{.process_name = "server.js"};
  EXPECT_EQ(ProcessNameFor(settings, identity), "api");
  EXPECT_EQ(PolicyFor(settings, identity, "main").threshold, 100ms);
  identity.threshold = 30ms;
  EXPECT_EQ(PolicyFor(settings, identity, "main").threshold, 30ms);
  EXPECT_EQ(PolicyFor(settings, identity, "worker-1").threshold, 2s);
}

TEST(LoopPolicy, AScriptWorkerFailsHealthOnlyByARule) {
  const LoopIdentity worker{.traits = abi::kRunsScript};
  EXPECT_EQ(PolicyFor({}, worker, "worker-1").unhealthy_after, Duration::max());
  EXPECT_EQ(PolicyFor({.loops = {{.unhealthy_after = 5s}}}, worker, "worker-1").unhealthy_after,
            5s);
  EXPECT_EQ(PolicyFor({}, {}, "worker-1").unhealthy_after, 30s);
}

TEST(CaptureRoutes, NamesOnlyWhatIsMissing) {
  EXPECT_TRUE(UnavailableRoutes({}, 0).empty());
  const auto routes = UnavailableRoutes({.symbols = "refused"}, abi::kMissingTurnProof);
  ASSERT_EQ(routes.size(), 2);
  EXPECT_EQ(routes[0].route, "symbols");
  EXPECT_EQ(routes[0].reason, "refused");
  EXPECT_EQ(routes[1].route, "turn_proof");
}

}  // namespace
}  // namespace loopwatch::detect
