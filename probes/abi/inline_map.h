// How a sample tells where V8 holds a script's inline source map.
//
// A loader such as tsx compiles in memory, so the map is in no file. The frames of a script that
// ends in a `data:` map are named by the script's file: URL with this fragment added, which a
// reader that does not know it drops like any other:
//
//     file:///app/main.ts#loopwatch-map=ADDRESS,HEAD
//
// Both numbers are hexadecimal. The process has the word HEAD at ADDRESS, and the map's URL right
// behind it. A collection may move them, so a reader checks that the word is still there.
#pragma once

#include <cstdint>
#include <string_view>

namespace loopwatch::abi {

inline constexpr std::string_view kInlineMapFragment = "#loopwatch-map=";

struct InlineMap {
  std::uint64_t address = 0;  // 0 for a script without one.
  std::uint64_t head = 0;     // V8's hash of the URL, and in the upper half its length.

  [[nodiscard]] constexpr std::uint64_t url_bytes() const { return head >> 32; }
};

}  // namespace loopwatch::abi
