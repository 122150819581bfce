#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/cli/arguments.h"
#include "agent/cli/diagnosis.h"
#include "agent/cli/probe_files.h"
#include "agent/cli/supervision_rules.h"
#include "agent/model/capture.h"

namespace loopwatch::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(Arguments, EverythingFromTheCommandOnIsTheCommands) {
  using Words = std::vector<std::string>;
  const std::vector<Words> commands = {{"node", "--threshold", "5", "--help"},
                                       {"npm", "start", "--", "-x", "--"},
                                       {"echo", "", "++", "[a,b]", "run"},
                                       {"node", "--config=", "--remote-stacks", "false"},
                                       {"++", "a"}};
  for (const Words& command : commands) {
    for (Words words : {Words{"run", "--threshold", "1s", "--"}, Words{"run", "--threshold=1s"}}) {
      if (command[0] == "++" && words.back() != "--") continue;
      words.insert(words.end(), command.begin(), command.end());
      const Invocation invocation = ParseArguments(words);
      EXPECT_EQ(invocation.command, command);
      EXPECT_THAT(invocation.sources.flags, ElementsAre(Pair("threshold", "1s")));
    }
  }
}

TEST(Arguments, TheLastOfARepeatedFlagWinsAndASwitchTakesNoWord) {
  const Invocation invocation =
      ParseArguments({"run", "--listen", "[::1]:1", "--listen", "[::1]:2", "--attach-ptrace=false",
                      "--remote-stacks", "node"});
  EXPECT_THAT(invocation.sources.flags,
              ElementsAre(Pair("attach_ptrace", "false"), Pair("listen", "[::1]:2"),
                          Pair("remote_stacks", "true")));
  EXPECT_THAT(invocation.command, ElementsAre("node"));
}

TEST(ProbeVariables, KeepWhatIsThereAndAddAProbeOnce) {
  EXPECT_EQ(WithPreload("", "/p/probe.so"), "/p/probe.so");
  EXPECT_EQ(WithPreload("a.so b.so", "/p/probe.so"), "a.so b.so:/p/probe.so");
  EXPECT_EQ(WithPreload("a.so /other/probe.so", "/p/probe.so"), "a.so /other/probe.so");
  EXPECT_EQ(WithRequire("--inspect", "/p/r.cjs"), "--require /p/r.cjs --inspect");
  EXPECT_EQ(WithRequire("--require /p/r.cjs -r x", "/p/r.cjs"), "--require /p/r.cjs -r x");
  EXPECT_EQ(WithRequire("", R"(/a "b"/r.cjs)"), R"(--require "/a \"b\"/r.cjs")");
}

TEST(Supervision, ForwardsASignalUnlessTheCommandHasHadIt) {
  EXPECT_TRUE(ShouldForward({.number = SIGTERM}));
  EXPECT_FALSE(ShouldForward({.number = SIGTERM, .sent_to_group = true}));
  EXPECT_TRUE(
      ShouldForward({.number = SIGINT, .sent_to_group = true, .shares_process_group = false}));
  EXPECT_FALSE(ShouldForward({.number = SIGUSR1, .from_command = true}));
  EXPECT_TRUE(ShouldForward({.number = SIGCONT, .sent_to_group = true}));
}

TEST(Supervision, AdvisesOnlyOnTheUsualMistakesInAProgramsName) {
  EXPECT_THAT(AdviceOnProgram("node src/app.js"), HasSubstr("separate words"));
  EXPECT_THAT(AdviceOnProgram("PORT=80"), HasSubstr("variables"));
  EXPECT_THAT(AdviceOnProgram("./app.mjs"), HasSubstr("`node`"));
  for (const char* program : {"nod", "/my tools/serve", "./a=b"}) {
    EXPECT_EQ(AdviceOnProgram(program), "") << program;
  }
}

TEST(Supervision, RestartsBackOffUntilAnAgentHasLasted) {
  RestartBackoff backoff;
  for (const Duration delay : {0ms, 50ms, 100ms, 200ms, 400ms, 800ms, 1600ms, 3200ms, 5000ms}) {
    EXPECT_EQ(backoff.DelayAfter(1ms), delay);
  }
  EXPECT_EQ(backoff.DelayAfter(10s - 1ms), 5s);
  EXPECT_EQ(backoff.DelayAfter(10s), 0s);
}

TEST(Diagnosis, AnAbilityNeedsEachOfItsRoutesAndOnlyForItsKindOfLoop) {
  const auto lacking = [](const LoopFacts& loop) {
    std::vector<std::string> abilities;
    for (const Finding& finding : AbilitiesOf(loop)) {
      if (!finding.obstacle.empty()) abilities.push_back(finding.ability);
    }
    return abilities;
  };
  LoopFacts loop{.runtime = "epoll", .unavailable = {{"symbols", "why"}}};
  EXPECT_THAT(lacking(loop), ElementsAre("native stack, running", "native stack, asleep"));
  loop = {.runtime = "node", .unavailable = {{"symbols", "why"}, {"running_stacks", "why"}}};
  EXPECT_THAT(lacking(loop), ElementsAre());
  loop.source = "attach";
  EXPECT_THAT(lacking(loop), ElementsAre("JavaScript stack"));
}

TEST(Diagnosis, EveryCaptureRouteMattersToSomeAbility) {
  for (const std::string_view route : kCaptureRoutes) {
    LoopFacts node{.runtime = "node", .unavailable = {{std::string(route), "the reason"}}};
    const LoopFacts native{.unavailable = node.unavailable};
    EXPECT_THAT(LoopSections({node, native}), HasSubstr("no - the reason")) << route;
  }
}

TEST(Diagnosis, LoopsThatFareAlikeShareASection) {
  std::vector<LoopFacts> loops(6, {"a\x1b", "main", 7, "epoll", "preload"});
  loops.push_back({"b", "main", 8, "epoll", "preload", {{"throttling", "why"}}});
  const std::string text = LoopSections(loops);
  EXPECT_THAT(text, HasSubstr("a\ufffd/main (pid 7) and 2 more: epoll, through preload\n"));
  EXPECT_THAT(text, HasSubstr("\n\nb/main (pid 8): epoll, through preload\n"));
}

}  // namespace
}  // namespace loopwatch::cli
