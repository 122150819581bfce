#include "agent/cli/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace loopwatch::cli {

void FillStandardDescriptors() {
  for (UniqueFd& held : HoldStandardDescriptors()) (void)held.release();
}

std::vector<int> InheritedDescriptors() {
  std::vector<int> descriptors = {STDIN_FILENO, STDOUT_FILENO};
  std::error_code without_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", without_proc)) {
    const int fd = ParseInteger<int>(entry.path().filename().native()).value_or(-1);
    // All of our own are close-on-exec.
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) descriptors.push_back(fd);
  }
  return descriptors;
}

void ReleaseDescriptors(const std::vector<int>& descriptors) {
  for (const int fd : descriptors) close(fd);
  FillStandardDescriptors();
}

}  // namespace loopwatch::cli
