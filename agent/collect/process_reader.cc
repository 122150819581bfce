#include "agent/collect/process_reader.h"

#include <sys/stat.h>

#include <cerrno>

#include "agent/base/access.h"
#include "agent/base/files.h"
#include "agent/collect/proc_text.h"
#include "agent/collect/syscall_names.h"

namespace loopwatch::collect {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCgroupRecheck = 2s;
constexpr std::size_t kMaxMountinfoBytes = std::size_t{8} << 20;
constexpr std::size_t kMaxCgroupDepth = 8;
constexpr std::size_t kMaxCpuStatBytes = 4096;

// Where the kernel parks a thread whose cgroup is frozen: v1, then v2 with and without inlining.
bool IsFreezer(std::string_view wchan) {
  return wchan.ends_with("refrigerator") || wchan == "do_freezer_trap" || wchan == "get_signal";
}

}  // namespace

ProcessReader::ProcessReader(std::shared_ptr<const ProcDir> directory)
    : process_(std::move(directory)), directory_(process_) {}

void ProcessReader::LookThrough(std::uint32_t tid) {
  if (!process_ || directory_->ReadLink("exe")) return;
  ProcDir thread(OpenAt(process_->fd(), "task/" + std::to_string(tid), O_PATH | O_DIRECTORY));
  if (!thread.ReadLink("exe")) return;
  directory_ = std::make_shared<const ProcDir>(std::move(thread));
  located_at_.reset();
  membership_.clear();
}

std::optional<std::string> ProcessReader::ReadTaskFile(std::uint32_t tid, const char* name) const {
  if (!process_) return std::nullopt;
  return process_->Read("task/" + std::to_string(tid) + '/' + name);
}

std::optional<SchedulerTimes> ProcessReader::ReadSchedulerTimes(std::uint32_t tid) const {
  return ParseSchedstat(ReadTaskFile(tid, "schedstat").value_or(""));
}

std::optional<ThreadState> ProcessReader::ReadThreadState(std::uint32_t tid) const {
  const auto state = ParseThreadState(ReadTaskFile(tid, "stat").value_or(""));
  if (state || !process_) return state;
  const bool exited = !process_->Read("stat") && (errno == ESRCH || errno == ENOENT);
  return exited ? std::optional(ThreadState::kGone) : std::nullopt;
}

void ProcessReader::DescribeSleep(std::uint32_t tid, bool runs_script,
                                  ThreadReading& reading) const {
  if (IsFreezer(ReadTaskFile(tid, "wchan").value_or(""))) {
    reading.state = ThreadState::kStopped;
    return;
  }
  const auto call = ParseSyscall(ReadTaskFile(tid, "syscall").value_or(""));
  if (!call) return;
  SyscallKind kind = DescribeSyscall(call->number);
  reading.syscall = std::move(kind.name);
  reading.descriptor =
      kind.takes_descriptor ? DescriptorKind(call->first_argument) : std::string(kind.waits_on);
  // A kernel may lack the list of children, but then nothing else in Node.js polls in a callback.
  if (runs_script && reading.descriptor == "epoll" &&
      !ReadTaskFile(tid, "children").value_or("unknown").empty()) {
    reading.descriptor = "child process";
  }
}

// Only the kind: a path may hold a user's data.
std::string ProcessReader::DescriptorKind(std::uint64_t fd) const {
  const std::string link = "fd/" + std::to_string(static_cast<std::uint32_t>(fd));
  const std::string target = directory_->ReadLink(link).value_or("");
  if (target.starts_with("anon_inode:")) return target.ends_with("[eventpoll]") ? "epoll" : "event";
  if (target.starts_with("/dev/pts/") || target.starts_with("/dev/tty")) return "terminal";
  // Cached attributes only, or a hung network file system would hold the agent too.
  struct statx status {};
  if (statx(directory_->fd(), link.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
    return "";
  if (S_ISFIFO(status.stx_mode)) return "pipe";
  if (S_ISSOCK(status.stx_mode)) return "socket";
  return S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode) ? "file" : "device";
}

std::optional<MachineState> ProcessReader::CaptureSleeping(std::uint32_t tid) const {
  const auto before = ReadTaskFile(tid, "syscall");
  const auto call = ParseSyscall(before.value_or(""));
  if (!call) return std::nullopt;
  MachineState state;
  state.pc = call->pc;
  state.stack_address = state.registers[kStackPointerRegister] = call->sp;
  state.known_registers = std::uint64_t{1} << kStackPointerRegister;
  state.stack.resize(abi::kStackBytes);
  state.stack.resize(directory_->ReadMemory(call->sp, state.stack));
  if (state.stack.empty() || ReadTaskFile(tid, "syscall") != before) return std::nullopt;
  return state;
}

void ProcessReader::LocateCgroup(Instant now) {
  if (!directory_ || (located_at_ && now - *located_at_ < kCgroupRecheck)) return;
  located_at_ = now;
  std::string membership = directory_->Read("cgroup").value_or("");
  if (membership == membership_) return;
  membership_ = std::move(membership);
  cpu_stat_paths_.clear();
  const auto place =
      FindCpuCgroup(membership_, directory_->Read("mountinfo", kMaxMountinfoBytes).value_or(""));
  if (!place) return;
  for (std::string below = place->below_mount; cpu_stat_paths_.size() < kMaxCgroupDepth;
       below.resize(below.rfind('/'))) {
    cpu_stat_paths_.push_back(place->mount_point + below + "/cpu.stat");
    if (below.empty()) break;
  }
}

std::optional<Throttling> ProcessReader::ReadThrottling(Instant now) {
  LocateCgroup(now);
  std::optional<Throttling> total;
  for (const std::string& path : cpu_stat_paths_) {
    const UniqueFd file = directory_->OpenFileInRoot(path);
    // Some kernels have none at the root.
    if (!file && total) break;
    if (!file) return std::nullopt;
    // A v2 cgroup without the CPU controller has no such figures, and no limit.
    const Throttling level =
        ParseCpuStat(ReadAll(file.get(), kMaxCpuStatBytes).value_or("")).value_or(Throttling{});
    if (!total) total.emplace();
    total->periods += level.periods;
    total->time += level.time;
  }
  return total;
}

const std::string& ProcessReader::Membership(Instant now) {
  LocateCgroup(now);
  return membership_;
}

ProcessAccess ProcessReader::CheckAccess(Instant now) {
  if (!directory_) {
    const std::string reason = "its probe could not open /proc/self; mount /proc for it";
    return {reason, reason, reason, reason};
  }
  ProcessAccess access;
  if (!directory_->Read("stat")) access.threads = ExplainAccessRefusal(*directory_);
  if (!OpenAt(directory_->fd(), "mem")) access.memory = ExplainAccessRefusal(*directory_);
  if (!OpenAt(directory_->fd(), "maps")) access.symbols = ExplainAccessRefusal(*directory_);
  if (!ReadThrottling(now)) {
    access.throttling =
        cpu_stat_paths_.empty() || access.symbols.empty()
            ? "its cgroup's cpu.stat is not in its view; mount /sys/fs/cgroup for it"
            : access.symbols;
  }
  return access;
}

}  // namespace loopwatch::collect
