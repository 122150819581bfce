#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/proc_dir.h"
#include "agent/base/unique_fd.h"
#include "agent/collect/proc_text.h"

namespace loopwatch::attach {

// A poll's own sleep is interruptible, so a thread that is held in one is stopped, traced or
// frozen.
enum class Liveness { kFree, kHeld, kExited };

// The fields of a stat file in /proc that attach uses.
struct TaskStat {
  Liveness liveness = Liveness::kFree;
  std::uint32_t parent = 0;
  std::uint64_t start_ticks = 0;  // With the pid, it names a process for good.
  std::uint64_t stack_start = 0;
};

std::optional<TaskStat> ParseTaskStat(std::string_view stat);

// The descriptor of a call that waits on an epoll instance.
std::optional<int> EpollWaitedOn(const collect::BlockedCall& call);

// One thread's files in /proc, kept open: that halves the cost of a read, and they never come to
// mean another thread. Reading them does not disturb it.
class ThreadFiles {
 public:
  ThreadFiles(const ProcDir& process, std::uint32_t tid);

  [[nodiscard]] Liveness State() const;
  // The text for collect::ParseSyscall; empty once the thread has exited.
  [[nodiscard]] std::string Syscall() const;
  // Changes whenever the thread gets a CPU; empty on a kernel that does not say.
  [[nodiscard]] std::string Schedule() const;

  [[nodiscard]] bool IsRunning() const { return Syscall().starts_with("running"); }
  [[nodiscard]] std::uint32_t tid() const { return tid_; }

 private:
  std::uint32_t tid_;
  UniqueFd stat_;
  UniqueFd syscall_;
  UniqueFd schedstat_;
};

// What one thread is doing now, for a single look. Empty once it has exited.
std::string ReadSyscall(const ProcDir& process, std::uint32_t tid);

// The last word on the line of a thread's status that begins with `name`; empty without one.
std::string ReadStatusField(const ProcDir& process, std::uint32_t tid, std::string_view name);

}  // namespace loopwatch::attach
