#include "agent/collect/proc_text.h"

#include <gtest/gtest.h>

namespace loopwatch::collect {
namespace {

using namespace std::chrono_literals;

TEST(ProcText, AThreadsNameCannotForgeItsState) {
  EXPECT_EQ(ParseThreadState("7 (a) Z (b) R 1 7"), ThreadState::kRunnable);
  EXPECT_EQ(ParseThreadState("7 (node) D 1"), ThreadState::kAsleep);
  EXPECT_EQ(ParseThreadState("7 (node) t 1"), ThreadState::kStopped);
  EXPECT_EQ(ParseThreadState("7 (node)"), std::nullopt);
}

TEST(ProcText, AThreadThatIsBeingTakenApartHasGone) {
  EXPECT_EQ(ParseThreadState("7 (node) R 1 7 7 0 -1 4194560 90 0"), ThreadState::kRunnable);
  EXPECT_EQ(ParseThreadState("7 (node) R 1 7 7 0 -1 4194564 90 0"), ThreadState::kGone);
}

TEST(ProcText, AKernelWithoutSchedulerStatisticsGivesNone) {
  EXPECT_EQ(ParseSchedstat("2000 30 4\n"), (SchedulerTimes{2000ns, 30ns, 4}));
  EXPECT_FALSE(ParseSchedstat("0 0 0\n"));
}

TEST(ProcText, ReadsABlockedCallAndAWaitOutsideOne) {
  const BlockedCall write = ParseSyscall("1 0x2 0x10 0x5 0x0 0x0 0x0 0x7ffd0 0x4010\n").value();
  EXPECT_EQ(write.number, 1);
  EXPECT_EQ(write.first_argument, 2);
  EXPECT_EQ(write.sp, 0x7ffd0);
  EXPECT_EQ(write.pc, 0x4010);
  EXPECT_EQ(ParseSyscall("-1 0x7ffd0 0x4010\n").value().number, -1);
  EXPECT_FALSE(ParseSyscall("running\n"));
}

TEST(ProcText, ReadsThrottlingInTheUnitOfEachCgroupVersion) {
  EXPECT_EQ(ParseCpuStat("nr_periods 9\nnr_throttled 2\nthrottled_time 5000\n").value().time, 5us);
  EXPECT_EQ(ParseCpuStat("usage_usec 1\nnr_throttled 2\nthrottled_usec 5000\n").value().time, 5ms);
  EXPECT_FALSE(ParseCpuStat("usage_usec 1\n"));
}

std::string CgroupPath(std::string_view cgroup, std::string_view mountinfo) {
  const auto place = FindCpuCgroup(cgroup, mountinfo);
  return place ? place->mount_point + '|' + place->below_mount : "none";
}

TEST(ProcText, FindsTheCpuControllerOnHostsAndInContainers) {
  const std::string unified = "1 0 0:2 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
  EXPECT_EQ(CgroupPath("0::/system.slice/a.service\n", unified),
            "/sys/fs/cgroup|/system.slice/a.service");
  EXPECT_EQ(CgroupPath("0::/\n", unified), "/sys/fs/cgroup|");
  EXPECT_EQ(CgroupPath("0::/../sibling\n", unified), "none");

  const std::string hybrid = unified +
                             "2 0 0:3 /pods/a /c\\040g/set rw - cgroup cgroup rw,cpuset\n" +
                             "3 0 0:4 /pods/a /c\\040g/cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
  EXPECT_EQ(CgroupPath("0::/x\n3:cpuset:/y\n2:cpu,cpuacct:/pods/a/b\n", hybrid), "/c g/cpu|/b");
  EXPECT_EQ(CgroupPath("2:cpu,cpuacct:/pods/ab\n", hybrid), "none");
}

TEST(ProcText, ReadsANegativeClockOffset) {
  EXPECT_EQ(ParseMonotonicOffset("monotonic  -5  250000000\nboottime 9 0\n"), -4750ms);
}

}  // namespace
}  // namespace loopwatch::collect
