#include "probes/core/raw_file.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace loopwatch::probe {

int OpenRaw(const char* path, int flags) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC));
}

void CloseRaw(int fd) { syscall(SYS_close, fd); }

std::string_view ReadRaw(const char* path, std::span<char> buffer) {
  const int fd = OpenRaw(path, O_RDONLY);
  if (fd < 0) return {};
  const long size = syscall(SYS_read, fd, buffer.data(), buffer.size());
  CloseRaw(fd);
  return {buffer.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

}  // namespace loopwatch::probe
