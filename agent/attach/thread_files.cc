#include "agent/attach/thread_files.h"

#include <sys/syscall.h>

#include <array>

#include "agent/base/files.h"
#include "agent/base/proc_stat.h"
#include "agent/base/text.h"

namespace loopwatch::attach {
namespace {

// The same on every architecture, and newer than some C libraries' headers.
constexpr std::int64_t kEpollPwait2 = 441;

std::string TaskPath(std::uint32_t tid, const char* name) {
  return "task/" + std::to_string(tid) + '/' + name;
}

std::string Reread(const UniqueFd& file) {
  std::array<char, 1024> text{};
  const ssize_t size = pread(file.get(), text.data(), text.size(), 0);
  return {text.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
}

Liveness LivenessOf(std::string_view state) {
  if (state.empty() || state[0] == 'Z' || state[0] == 'X') return Liveness::kExited;
  return state[0] == 'T' || state[0] == 't' || state[0] == 'D' ? Liveness::kHeld : Liveness::kFree;
}

}  // namespace

std::optional<TaskStat> ParseTaskStat(std::string_view stat) {
  const std::vector<std::string_view> fields = Split(StatAfterName(stat), " ");
  if (fields.size() <= kStatStackStart) return std::nullopt;
  return TaskStat{.liveness = LivenessOf(fields[0]),
                  .parent = ParseInteger<std::uint32_t>(fields[kStatParent]).value_or(0),
                  .start_ticks = ParseInteger<std::uint64_t>(fields[kStatStartTime]).value_or(0),
                  .stack_start = ParseInteger<std::uint64_t>(fields[kStatStackStart]).value_or(0)};
}

std::optional<int> EpollWaitedOn(const collect::BlockedCall& call) {
  bool waits = call.number == SYS_epoll_pwait || call.number == kEpollPwait2;
#ifdef SYS_epoll_wait
  waits = waits || call.number == SYS_epoll_wait;
#endif
  return waits ? std::optional(static_cast<int>(call.first_argument)) : std::nullopt;
}

ThreadFiles::ThreadFiles(const ProcDir& process, std::uint32_t tid)
    : tid_(tid),
      stat_(OpenAt(process.fd(), TaskPath(tid, "stat"))),
      syscall_(OpenAt(process.fd(), TaskPath(tid, "syscall"))),
      schedstat_(OpenAt(process.fd(), TaskPath(tid, "schedstat"))) {}

// Most looks read this, so the other fifty fields are not parsed.
Liveness ThreadFiles::State() const { return LivenessOf(StatAfterName(Reread(stat_))); }

std::string ThreadFiles::Syscall() const { return Reread(syscall_); }

std::string ThreadFiles::Schedule() const {
  std::string text = Reread(schedstat_);
  return text.starts_with("0 0 0") ? "" : text;
}

std::string ReadSyscall(const ProcDir& process, std::uint32_t tid) {
  return process.Read(TaskPath(tid, "syscall")).value_or("");
}

std::string ReadStatusField(const ProcDir& process, std::uint32_t tid, std::string_view name) {
  const std::string status = process.Read(TaskPath(tid, "status"), 1 << 20).value_or("");
  for (const std::string_view line : Split(status, "\n")) {
    if (line.starts_with(name)) return std::string(Split(line, "\t").back());
  }
  return "";
}

}  // namespace loopwatch::attach
