#include "agent/base/proc_dir.h"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>

#include "agent/base/files.h"

namespace loopwatch {

std::optional<ProcDir> ProcDir::Open(int pid) {
  UniqueFd directory = OpenAt(AT_FDCWD, "/proc/" + std::to_string(pid), O_PATH | O_DIRECTORY);
  return directory ? std::optional(ProcDir(std::move(directory))) : std::nullopt;
}

std::optional<std::string> ProcDir::Read(const std::string& path, std::size_t limit) const {
  return ReadFileAt(fd(), path, limit);
}

std::optional<std::string> ProcDir::ReadLink(const std::string& path) const {
  return ReadLinkAt(fd(), path);
}

UniqueFd ProcDir::OpenFileInRoot(const std::string& path) const {
  const UniqueFd root = OpenAt(fd(), "root", O_PATH | O_DIRECTORY);
  if (!root) return {};
  // O_PATH first, since merely opening a device can have effects.
  open_how how{};
  how.flags = O_PATH | O_CLOEXEC;
  how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
  UniqueFd place(
      static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
  if (!place && (errno == ENOSYS || errno == EPERM)) {
    // Before Linux 5.6, or under an older seccomp profile, only the last link can be refused.
    place = OpenAt(root.get(), "./" + path, O_PATH | O_NOFOLLOW);
  }
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode)) {
    errno = EINVAL;
    return {};
  }
  return OpenAt(AT_FDCWD, PathOfDescriptor(place.get()));
}

std::size_t ProcDir::ReadMemory(std::uint64_t address, std::span<std::byte> into) const {
  const UniqueFd memory = OpenAt(fd(), "mem");
  if (!memory) return 0;
  const ssize_t size = pread(memory.get(), into.data(), into.size(), static_cast<off_t>(address));
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

}  // namespace loopwatch
