#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "probes/abi/inline_map.h"
#include "probes/v8/heap.h"

namespace loopwatch::v8 {

// Characters that lie side by side: Latin-1, or UTF-16.
struct FlatText {
  Address data = 0;
  std::uint32_t length = 0;
  std::uint32_t unit_bytes = 1;
};

// Nothing for a string that is still in pieces.
std::optional<FlatText> LocateText(const Heap& heap, Tagged string);

// As much as fits of any kind of string, as UTF-8. Empty for anything else.
std::string_view ReadString(const Heap& heap, Tagged string, std::span<char> buffer);

// Where the URL of a script's source map lies, if it holds the map itself and ends the source.
abi::InlineMap LocateInlineMap(const Heap& heap, Tagged url, Tagged source);

}  // namespace loopwatch::v8
