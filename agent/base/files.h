#pragma once

#include <fcntl.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/unique_fd.h"

namespace loopwatch {

// Opens close-on-exec, and never waits for the other end of a FIFO. Failure leaves errno set.
UniqueFd OpenAt(int directory, const std::string& path, int flags = O_RDONLY);

// The rest of the file. Fails with errno set; EFBIG means more than `limit` bytes.
std::optional<std::string> ReadAll(int fd, std::size_t limit);
std::optional<std::string> ReadFileAt(int directory, const std::string& path, std::size_t limit);

std::optional<std::string> ReadLinkAt(int directory, const std::string& path);

// A path to an open file. It works after the main thread has exited, unlike one in /proc/self.
std::string PathOfDescriptor(int fd);

// Holds the place of a closed stdin, stdout or stderr, so that what is written there never reaches
// a socket that took its number. Reading and writing fail as before, and exec closes it again.
std::vector<UniqueFd> HoldStandardDescriptors();

// What strerror says.
std::string ErrorText(int error);

}  // namespace loopwatch
