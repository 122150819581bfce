#include "probes/core/guest_fd.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes/core/raw_file.h"

namespace loopwatch::probe {
namespace {

// Below 64, because growing the descriptor table of a threaded process blocks for milliseconds.
constexpr int kLowestNumber = 40;

// The fstat symbol needs glibc 2.33.
bool Stat(int fd, struct stat& status) { return syscall(SYS_fstat, fd, &status) == 0; }

}  // namespace

bool GuestFd::Adopt(int fd) {
  Close();
  if (fd < 0) return false;
  if (fd < kLowestNumber) {
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, kLowestNumber);
    CloseRaw(fd);
    fd = moved;
  }
  struct stat status {};
  if (fd < 0 || !Stat(fd, status)) return false;
  fd_ = fd;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  return true;
}

void GuestFd::Close() {
  if (get() >= 0) CloseRaw(fd_);
  fd_ = 0;
}

int GuestFd::get() const {
  struct stat status {};
  const int fd = fd_;
  const bool ours =
      fd != 0 && Stat(fd, status) && status.st_dev == device_ && status.st_ino == inode_;
  return ours ? fd : -1;
}

}  // namespace loopwatch::probe
