#include "agent/collect/proc_text.h"

#include <algorithm>
#include <vector>

#include "agent/base/proc_stat.h"
#include "agent/base/text.h"

namespace loopwatch::collect {
namespace {

using Words = std::vector<std::string_view>;

Words WordsOf(std::string_view text) { return Split(text, " \t\n"); }

bool Contains(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The word that stands `distance` after `key`.
std::string_view After(const Words& words, std::string_view key, std::ptrdiff_t distance = 1) {
  const auto found = std::find(words.begin(), words.end(), key);
  return words.end() - found > distance ? found[distance] : std::string_view();
}

std::optional<std::uint64_t> ParseHex(std::string_view word) {
  return word.starts_with("0x") ? ParseInteger<std::uint64_t>(word.substr(2), 16) : std::nullopt;
}

// Small enough that sums and differences of a few cannot overflow.
std::optional<Duration> ParseTime(std::string_view word, Duration unit) {
  const auto count = ParseInteger<Duration::rep>(word);
  const Duration::rep limit = Duration::max() / 64 / unit;
  return count && *count <= limit && *count >= -limit ? std::optional(*count * unit) : std::nullopt;
}

struct CpuMembership {
  std::string_view path;
  bool is_v1 = false;
};

// Lines are ID:CONTROLLERS:PATH. On a hybrid host the CPU controller of v1 is the one in force.
std::optional<CpuMembership> FindMembership(std::string_view cgroup) {
  std::optional<CpuMembership> unified;
  for (const std::string_view line : Split(cgroup, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const Words controllers = Split(line.substr(first + 1, second - first - 1), ",");
    const std::string_view path = line.substr(second + 1);
    if (Contains(controllers, "cpu")) return CpuMembership{path, true};
    if (controllers.empty()) unified = CpuMembership{path, false};
  }
  return unified;
}

std::string_view WithoutTrailingSlash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

// mountinfo writes a space, tab, newline or backslash as three octal digits after a backslash.
std::string Unescaped(std::string_view field) {
  std::string text;
  for (std::size_t i = 0; i < field.size(); ++i) {
    const auto code =
        field[i] == '\\' ? ParseInteger<unsigned char>(field.substr(i + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[i];
    if (code) i += 3;
  }
  return text;
}

}  // namespace

std::optional<ThreadState> ParseThreadState(std::string_view stat) {
  const std::string_view rest = StatAfterName(stat);
  if (rest.empty()) return std::nullopt;
  // The kernel frees a dying process's memory, or dumps its core, before it closes its descriptors.
  constexpr std::uint32_t kExitingOrKilled = 0x4 | 0x400;
  const Words fields = WordsOf(rest.substr(0, 128));
  if (fields.size() > kStatFlags &&
      (ParseInteger<std::uint32_t>(fields[kStatFlags]).value_or(0) & kExitingOrKilled) != 0) {
    return ThreadState::kGone;
  }
  switch (rest[0]) {
    case 'R':
      return ThreadState::kRunnable;
    case 'T':
    case 't':
      return ThreadState::kStopped;
    case 'Z':
    case 'X':
      return ThreadState::kGone;
    default:
      return ThreadState::kAsleep;
  }
}

std::optional<SchedulerTimes> ParseSchedstat(std::string_view schedstat) {
  const Words words = WordsOf(schedstat);
  if (words.size() < 3) return std::nullopt;
  const auto on_cpu = ParseTime(words[0], Duration(1));
  const auto waiting = ParseTime(words[1], Duration(1));
  const auto timeslices = ParseInteger<std::uint64_t>(words[2]);
  // A kernel that does not keep these prints zeros.
  if (!on_cpu || !waiting || !timeslices || *on_cpu == Duration::zero()) return std::nullopt;
  return SchedulerTimes{*on_cpu, *waiting, *timeslices};
}

std::optional<BlockedCall> ParseSyscall(std::string_view syscall) {
  const Words words = WordsOf(syscall);
  if (words.size() < 3) return std::nullopt;
  const auto number = ParseInteger<std::int64_t>(words[0]);
  const auto first_argument = ParseHex(words[1]);
  const auto sp = ParseHex(words[words.size() - 2]);
  const auto pc = ParseHex(words.back());
  if (!number || !first_argument || !sp || !pc) return std::nullopt;
  return BlockedCall{*number, *first_argument, *sp, *pc};
}

std::optional<Throttling> ParseCpuStat(std::string_view cpu_stat) {
  const Words words = WordsOf(cpu_stat);
  const auto periods = ParseInteger<std::uint64_t>(After(words, "nr_throttled"));
  auto time = ParseTime(After(words, "throttled_usec"), std::chrono::microseconds(1));
  if (!time) time = ParseTime(After(words, "throttled_time"), Duration(1));
  return periods && time ? std::optional(Throttling{*periods, *time}) : std::nullopt;
}

std::optional<CgroupPlace> FindCpuCgroup(std::string_view cgroup, std::string_view mountinfo) {
  const auto membership = FindMembership(cgroup);
  if (!membership) return std::nullopt;
  const std::string_view path = WithoutTrailingSlash(membership->path);
  std::optional<CgroupPlace> place;
  for (const std::string_view line : Split(mountinfo, "\n")) {
    if (line.find(" - cgroup") == std::string_view::npos) continue;
    // ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS
    const Words words = WordsOf(line);
    const bool is_cpu = membership->is_v1 ? After(words, "-") == "cgroup" &&
                                                Contains(Split(words.back(), ","), "cpu")
                                          : After(words, "-") == "cgroup2";
    if (!is_cpu || words.size() < 5) continue;
    // Both paths are written as the reader's cgroup namespace sees them, so they compare.
    const std::string root = Unescaped(WithoutTrailingSlash(words[3]));
    if (!path.starts_with(root)) continue;
    const std::string_view below = path.substr(root.size());
    if ((below.empty() || below.starts_with('/')) && !below.starts_with("/..")) {
      place = CgroupPlace{Unescaped(words[4]), std::string(below)};
    }
  }
  return place;
}

std::optional<Duration> ParseMonotonicOffset(std::string_view timens_offsets) {
  const Words words = WordsOf(timens_offsets);
  const auto seconds = ParseTime(After(words, "monotonic"), std::chrono::seconds(1));
  const auto rest = ParseTime(After(words, "monotonic", 2), Duration(1));
  return seconds && rest ? std::optional(*seconds + *rest) : std::nullopt;
}

}  // namespace loopwatch::collect
