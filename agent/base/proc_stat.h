// The text of /proc/PID/stat and of each thread's.
#pragma once

#include <cstddef>
#include <string_view>

namespace loopwatch {

// The fields from the state on. The name before them may hold parentheses and spaces.
inline std::string_view StatAfterName(std::string_view stat) {
  const std::size_t name_end = stat.rfind(") ");
  return name_end == std::string_view::npos ? "" : stat.substr(name_end + 2);
}

// Places among those fields.
inline constexpr std::size_t kStatParent = 1;
inline constexpr std::size_t kStatFlags = 6;
inline constexpr std::size_t kStatStartTime = 19;
inline constexpr std::size_t kStatStackStart = 25;

}  // namespace loopwatch
