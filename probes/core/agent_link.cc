#include "probes/core/agent_link.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>

#include "probes/core/clock.h"
#include "probes/core/hello_sender.h"
#include "probes/core/raw_file.h"
#include "probes/core/record_memory.h"
#include "probes/core/saved_errno.h"
#include "probes/core/text_field.h"
#include "probes/core/thread_id.h"
#include "probes/core/turn_clock.h"

// System calls that libc makes cancellation points go through syscall(): a thread must not be
// cancelled at a place where the host has none.

namespace loopwatch::probe {
namespace {

constexpr std::uint64_t kStaleHeartbeatNs = 1500 * kMillisecondNs;

int OpenDirectory(const char* path) { return OpenRaw(path, O_PATH | O_DIRECTORY); }

bool ConnectTo(int socket, const char* directory) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  char* const path = static_cast<char*>(address.sun_path);
  constexpr std::size_t kRoom = sizeof(address.sun_path);
  int directory_fd = -1;
  if (std::snprintf(path, kRoom, "%s/%s", directory, abi::kSocketName) >= static_cast<int>(kRoom)) {
    directory_fd = OpenDirectory(directory);
    (void)std::snprintf(path, kRoom, "/proc/self/fd/%d/%s", directory_fd, abi::kSocketName);
  }
  const bool connected = syscall(SYS_connect, socket, &address, sizeof(address)) == 0;
  if (directory_fd >= 0) CloseRaw(directory_fd);
  return connected;
}

// Takes one doorbell byte off the socket, if there is one.
bool IsConnected(int socket) {
  if (socket < 0) return false;
  char byte = 0;
  return syscall(SYS_recvfrom, socket, &byte, 1, MSG_DONTWAIT, nullptr, nullptr) > 0 ||
         errno == EAGAIN;
}

std::uint64_t PidNamespace() {
  struct stat status {};
  const bool found = syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0) == 0;
  return found ? status.st_ino : 0;
}

}  // namespace

bool AgentLink::Open(const LoopDescription& description) {
  if (!Create(description)) return false;
  RegisterFrom(0);
  Maintain(NowNs());
  return true;
}

bool AgentLink::Create(const LoopDescription& description) {
  const SavedErrno saved;
  if (description.runtime_dir.size() >= runtime_dir_.size() || !ShareRecord()) return false;
  TurnClock::AskKernel();
  recorder().Initialize(description.startup_begin_ns, ThreadId());
  hello_.magic = abi::kHelloMagic;
  hello_.version = abi::kVersion;
  hello_.traits = description.traits;
  hello_.threshold_ns = description.threshold_ns;
  SetText(hello_.runtime, description.runtime);
  SetText(hello_.source, description.source);
  SetText(hello_.process_name, description.process_name);
  SetText(hello_.loop_name, description.loop_name);
  SetText(runtime_dir_, description.runtime_dir);
  route_ = Route::kNone;
  seeks_agent_ = false;
  next_check_ns_ = abi::kNever;
  return true;
}

void AgentLink::RegisterFrom(std::uint64_t due_ns) {
  Route none = Route::kNone;
  if (!route_.compare_exchange_strong(none, Route::kRuntimeDir)) return;
  seeks_agent_ = true;
  next_check_ns_ = due_ns;
}

bool AgentLink::RegisterOn(int connection) {
  const SavedErrno saved;
  route_ = Route::kGivenSocket;
  next_check_ns_ = 0;
  return socket_.Adopt(connection) && SayHello();
}

void AgentLink::Retire() {
  const SavedErrno saved;
  route_ = Route::kRetired;
  seeks_agent_ = false;
  record_->pulse.closed.store(1, std::memory_order_release);
  // Also ends the connection for a child that has inherited it.
  if (const int fd = socket_.get(); fd >= 0) shutdown(fd, SHUT_WR);
}

void AgentLink::Close() {
  if (record_ == nullptr) return;
  const SavedErrno saved;
  Retire();
  munmap(record_, sizeof(*record_));
  record_ = nullptr;
  socket_.Close();
  memory_.Close();
}

void AgentLink::ResetInChild() {
  if (record_ == nullptr) return;
  const SavedErrno saved;
  socket_.Close();
  memory_.Close();
  (void)mmap(record_, sizeof(*record_), PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  recorder().Initialize(NowNs(), ThreadId());
  next_check_ns_ = 0;
}

bool AgentLink::CheckAgent(std::uint64_t now_ns) {
  // Of several pollers, one wins the right to do this.
  std::uint64_t due_ns = next_check_ns_.load(std::memory_order_relaxed);
  if (due_ns > now_ns ||
      !next_check_ns_.compare_exchange_strong(due_ns, abi::kNever, std::memory_order_acquire)) {
    return false;
  }
  const std::uint64_t heartbeat_ns = record_->control.heartbeat_ns.load(std::memory_order_relaxed);
  const bool stale = heartbeat_ns == 0 || heartbeat_ns + kStaleHeartbeatNs < now_ns;
  if (stale && route_ == Route::kRuntimeDir) seeks_agent_ = !Reconnect();
  next_check_ns_.store(now_ns + kSecondNs, std::memory_order_release);
  return true;
}

bool AgentLink::Reconnect() {
  const SavedErrno saved;
  if (IsConnected(socket_.get())) return true;
  socket_.Close();
  return (memory_.get() >= 0 || ShareRecord()) && Connect();
}

// Backs the record with a new memfd, keeping its address and contents if it has any.
bool AgentLink::ShareRecord() {
  if (!memory_.Adopt(CreateRecordMemory())) return false;
  const int fd = memory_.get();
  int flags = MAP_SHARED;
  bool copied = true;
  if (record_ != nullptr) {
    constexpr std::size_t kSize = offsetof(abi::LoopRecord, sample);
    copied = syscall(SYS_pwrite64, fd, record_, kSize, 0) == kSize;
    flags |= MAP_FIXED;
  }
  void* const address =
      copied ? mmap(record_, sizeof(*record_), PROT_READ | PROT_WRITE, flags, fd, 0) : MAP_FAILED;
  if (address == MAP_FAILED) {
    memory_.Close();
    return false;
  }
  record_ = static_cast<abi::LoopRecord*>(address);
  return true;
}

bool AgentLink::Connect() {
  const bool by_default = runtime_dir_[0] == '\0';
  std::array<char, 32> default_dir{};
  (void)std::snprintf(default_dir.data(), default_dir.size(), "%s%u", abi::kDefaultRuntimeDirPrefix,
                      geteuid());
  if (!socket_.Adopt(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))) {
    return false;
  }
  const int fd = socket_.get();
  ucred agent{};
  socklen_t size = sizeof(agent);
  // Anyone can create the default directory, so there the agent must be this user.
  const bool registered = ConnectTo(fd, by_default ? default_dir.data() : runtime_dir_.data()) &&
                          getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &agent, &size) == 0 &&
                          (!by_default || agent.uid == geteuid());
  if (!registered) {
    socket_.Close();
    return false;
  }
  // Lets the agent read a sleeping thread's stack under Yama. Fails harmlessly without it.
  if (agent.pid != 0 && agent.pid != getpid()) prctl(PR_SET_PTRACER, agent.pid, 0, 0, 0);
  return SayHello();
}

bool AgentLink::SayHello() {
  hello_.pid = static_cast<std::uint32_t>(getpid());
  hello_.pid_namespace = PidNamespace();
  const int proc_dir = OpenDirectory("/proc/self");
  const bool sent = SendHello(socket_.get(), hello_, memory_.get(), proc_dir);
  if (proc_dir >= 0) CloseRaw(proc_dir);
  if (!sent) socket_.Close();
  return sent;
}

}  // namespace loopwatch::probe
