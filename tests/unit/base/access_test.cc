#include "agent/base/access.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/capability.h>

#include <cerrno>

namespace loopwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Credentials UserWith(unsigned id, std::uint64_t capabilities = 0) {
  return {{id, id, id}, {id, id, id}, capabilities, capabilities};
}

TEST(Access, ReadsCredentialsFromStatus) {
  const Credentials credentials = ParseCredentials(
      "Name:\tUid: 0 0\nUid:\t1\t2\t3\t4\nGid:\t5\t6\t7\t8\nGroups:\t\nCapPrm:\t00000000000000ff\n"
      "CapEff:\t0000000000080000\nSeccomp:\t2\nSeccomp_filters:\t1\n");
  EXPECT_THAT(credentials.uids, ElementsAre(1, 2, 3));
  EXPECT_THAT(credentials.gids, ElementsAre(5, 6, 7));
  EXPECT_EQ(credentials.permitted_capabilities, 0xffU);
  EXPECT_EQ(credentials.effective_capabilities, 1U << CAP_SYS_PTRACE);
  EXPECT_TRUE(credentials.has_seccomp_filter);
}

TEST(Access, KnowsWhoseAProcessIs) {
  const ProcDir self = ProcDir::Open(getpid()).value();
  EXPECT_TRUE(RunsAs(self, geteuid()));
  EXPECT_FALSE(RunsAs(self, geteuid() + 1));
  EXPECT_FALSE(RunsAs(ProcDir(UniqueFd()), 0));
}

TEST(Access, NamesTheFirstCheckThatFails) {
  const Credentials user = UserWith(1000);
  const Credentials tracer = UserWith(1000, 1U << CAP_SYS_PTRACE);
  const std::vector<std::pair<AccessFacts, const char*>> cases = {
      {{user, UserWith(33)}, "it runs as uid 33 and gid 33, and loopwatch as uid 1000"},
      {{UserWith(0), user}, "it runs as uid 1000"},
      {{user, user, false}, "not dumpable"},
      {{user, UserWith(1000, 1U << CAP_NET_BIND_SERVICE)}, "capabilities that loopwatch lacks"},
      {{user, user, true, 1}, "ptrace_scope is 1"},
      {{user, user, true, 2}, "ptrace_scope is 2"},
      {{tracer, user, true, 3}, "ptrace_scope is 3"},
      {{tracer, UserWith(33), true, 1}, "belong to uid 33; give loopwatch CAP_DAC_READ_SEARCH"},
      {{tracer, user, false}, "belong to uid 0"},
      {{tracer, user, true, 2}, "AppArmor"},
      {{user, user}, "AppArmor"},
      {{UserWith(0), UserWith(0)}, "not dumpable, or a security module"},
  };
  for (const auto& [facts, clause] : cases) {
    EXPECT_THAT(ExplainAccessRefusal(facts), HasSubstr(clause));
  }
}

TEST(Access, OnlyYamasFirstScopeAcceptsANamedReader) {
  EXPECT_EQ(YamaObstacle(0, UserWith(1000), false), "");
  EXPECT_EQ(YamaObstacle(1, UserWith(1000), true), "");
  EXPECT_THAT(YamaObstacle(2, UserWith(1000), true), HasSubstr("CAP_SYS_PTRACE"));
}

TEST(Access, TellsSeccompFromTheKernelsOwnRefusalOfPerf) {
  EXPECT_THAT(ExplainPerfRefusal(EPERM, 2, true), HasSubstr("seccomp"));
  EXPECT_THAT(ExplainPerfRefusal(EACCES, 3, true), HasSubstr("perf_event_paranoid is 3"));
  EXPECT_THAT(ExplainPerfRefusal(EACCES, 2, false), HasSubstr("same uid"));
  EXPECT_THAT(ExplainPerfRefusal(ENOSYS, 2, false), HasSubstr("a kernel with perf events"));
}

}  // namespace
}  // namespace loopwatch
