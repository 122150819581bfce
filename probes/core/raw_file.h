// File calls that bypass libc, whose own are cancellation points and may be wrapped by a probe.
#pragma once

#include <span>
#include <string_view>

namespace loopwatch::probe {

// Closed on exec. -1 on failure.
int OpenRaw(const char* path, int flags);
void CloseRaw(int fd);

// As much of the file as fits; empty if it cannot be read.
std::string_view ReadRaw(const char* path, std::span<char> buffer);

}  // namespace loopwatch::probe
