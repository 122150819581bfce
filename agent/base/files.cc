#include "agent/base/files.h"

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

namespace loopwatch {

UniqueFd OpenAt(int directory, const std::string& path, int flags) {
  return UniqueFd(openat(directory, path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

std::optional<std::string> ReadAll(int fd, std::size_t limit) {
  std::string content;
  std::array<char, 16384> chunk;  // NOLINT(*-member-init): only what read() filled is used.
  while (true) {
    const ssize_t size = read(fd, chunk.data(), chunk.size());
    if (size == 0) return content;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return std::nullopt;
    if (content.size() + static_cast<std::size_t>(size) > limit) {
      errno = EFBIG;
      return std::nullopt;
    }
    content.append(chunk.data(), static_cast<std::size_t>(size));
  }
}

std::optional<std::string> ReadFileAt(int directory, const std::string& path, std::size_t limit) {
  const UniqueFd file = OpenAt(directory, path);
  return file ? ReadAll(file.get(), limit) : std::nullopt;
}

std::optional<std::string> ReadLinkAt(int directory, const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlinkat(directory, path.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(size));
}

std::string PathOfDescriptor(int fd) { return "/proc/thread-self/fd/" + std::to_string(fd); }

std::vector<UniqueFd> HoldStandardDescriptors() {
  std::vector<UniqueFd> held;
  for (;;) {
    UniqueFd lowest = OpenAt(AT_FDCWD, "/", O_PATH);
    if (!lowest || lowest.get() > STDERR_FILENO) return held;
    held.push_back(std::move(lowest));
  }
}

std::string ErrorText(int error) { return std::generic_category().message(error); }

}  // namespace loopwatch
