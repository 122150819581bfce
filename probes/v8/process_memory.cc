#include "probes/v8/process_memory.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "probes/core/raw_file.h"

namespace loopwatch::v8 {

bool ProcessMemory::Read(Address address, void* destination, std::size_t size) {
  if (!call_is_refused_) {
    const iovec local = {destination, size};
    const iovec remote = {reinterpret_cast<void*>(address), size};
    const ssize_t copied = process_vm_readv(pid_, &local, 1, &remote, 1, 0);
    call_is_refused_ = copied < 0 && (errno == EPERM || errno == ENOSYS || errno == EACCES);
    if (!call_is_refused_) return copied == static_cast<ssize_t>(size);
  }
  return ReadThroughProc(address, destination, size);
}

// Opened for each read, so that the host is left with no descriptor of ours.
bool ProcessMemory::ReadThroughProc(Address address, void* destination, std::size_t size) const {
  std::array<char, 32> path = {"/proc/self/mem"};
  if (pid_ != getpid()) std::snprintf(path.data(), path.size(), "/proc/%d/mem", pid_);
  const auto fd = probe::OpenRaw(path.data(), O_RDONLY);
  if (fd < 0) return false;
  const long copied = syscall(SYS_pread64, fd, destination, size, address);
  probe::CloseRaw(fd);
  return copied == static_cast<long>(size);
}

}  // namespace loopwatch::v8
