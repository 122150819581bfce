#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/proc_dir.h"
#include "agent/model/capture.h"
#include "agent/model/observations.h"
#include "agent/model/raw_sample.h"

namespace loopwatch::collect {

// Reads a process's threads and cgroup through /proc, which never disturbs them.
class ProcessReader {
 public:
  // Without a directory, every reading is empty.
  explicit ProcessReader(std::shared_ptr<const ProcDir> directory);

  // Once the main thread has exited, only another thread's entries show the process's memory and
  // files. This turns to those of `tid` if need be.
  void LookThrough(std::uint32_t tid);

  [[nodiscard]] std::optional<ThreadState> ReadThreadState(std::uint32_t tid) const;
  [[nodiscard]] std::optional<SchedulerTimes> ReadSchedulerTimes(std::uint32_t tid) const;

  // Adds the call that a sleeping thread is in, or finds it frozen. `runs_script` says that a
  // second poll inside a span is the runtime waiting for a child.
  void DescribeSleep(std::uint32_t tid, bool runs_script, ThreadReading& reading) const;

  // The stack of a thread that sleeps in one call from before the copy to after it.
  [[nodiscard]] std::optional<MachineState> CaptureSleeping(std::uint32_t tid) const;

  // Summed over the process's cgroup and those above it, since any of them may set the limit.
  std::optional<Throttling> ReadThrottling(Instant now);

  // The same for processes in the same cgroups.
  const std::string& Membership(Instant now);

  ProcessAccess CheckAccess(Instant now);
  [[nodiscard]] const std::shared_ptr<const ProcDir>& directory() const { return directory_; }

 private:
  [[nodiscard]] std::optional<std::string> ReadTaskFile(std::uint32_t tid, const char* name) const;
  [[nodiscard]] std::string DescriptorKind(std::uint64_t fd) const;
  void LocateCgroup(Instant now);

  std::shared_ptr<const ProcDir> process_;
  std::shared_ptr<const ProcDir> directory_;  // The same, or one thread's.
  std::optional<Instant> located_at_;
  std::string membership_;
  std::vector<std::string> cpu_stat_paths_;
};

}  // namespace loopwatch::collect
