// Parsers for the text files of /proc and of cgroups. Each gives nothing for text that it does not
// understand.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/model/observations.h"

namespace loopwatch::collect {

std::optional<ThreadState> ParseThreadState(std::string_view stat);
std::optional<SchedulerTimes> ParseSchedstat(std::string_view schedstat);

struct BlockedCall {
  std::int64_t number = -1;  // -1 when blocked outside a system call, as in a page fault.
  std::uint64_t first_argument = 0;
  std::uint64_t sp = 0;
  std::uint64_t pc = 0;
};

// Nothing for a running thread.
std::optional<BlockedCall> ParseSyscall(std::string_view syscall);

// Of cgroup v1 or v2.
std::optional<Throttling> ParseCpuStat(std::string_view cpu_stat);

struct CgroupPlace {
  std::string mount_point;
  std::string below_mount;  // Empty, or beginning with a slash.
};

// Where a process sees its own CPU controller's files.
std::optional<CgroupPlace> FindCpuCgroup(std::string_view cgroup, std::string_view mountinfo);

std::optional<Duration> ParseMonotonicOffset(std::string_view timens_offsets);

}  // namespace loopwatch::collect
