#pragma once

#include <uv.h>

#include <array>
#include <cstdint>

namespace loopwatch::nodejs {

// uv_metrics_info, which the uv.h of libuv before 1.45 lacks. Its structure is 16 words.
int ReadLoopMetrics(uv_loop_t*, std::uint64_t* words) __asm__("uv_metrics_info")
    __attribute__((weak, visibility("default")));

inline std::uint64_t IterationOf(uv_loop_t* loop) {
  std::array<std::uint64_t, 16> words;  // NOLINT(*-member-init): filled next, on the hot path.
  ReadLoopMetrics(loop, words.data());
  return words[0];
}

// The word in which libuv keeps that count, which saves the call. Trust it only where it
// shows the count that is expected.
inline const std::uint64_t* LikelyIterationWord(const uv_loop_t* loop) {
  return static_cast<const std::uint64_t*>(loop->internal_fields) + 1;
}

}  // namespace loopwatch::nodejs
