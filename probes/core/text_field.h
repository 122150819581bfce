#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace loopwatch::probe {

// Copies as much as fits, and always leaves a terminator.
template <std::size_t kSize>
void SetText(std::array<char, kSize>& field, std::string_view text) {
  field = {};
  for (std::size_t i = 0; i < text.size() && i + 1 < kSize; ++i) field[i] = text[i];
}

}  // namespace loopwatch::probe
