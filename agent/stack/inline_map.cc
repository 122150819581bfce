#include "agent/stack/inline_map.h"

#include <cstdint>
#include <span>

#include "agent/base/text.h"

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxInlineMapBytes = 32 << 20;

}  // namespace

std::optional<abi::InlineMap> InlineMapOf(std::string_view script_name) {
  const std::size_t start = script_name.rfind(abi::kInlineMapFragment);
  if (start == std::string_view::npos) return std::nullopt;
  const auto numbers = Split(script_name.substr(start + abi::kInlineMapFragment.size()), ",");
  if (numbers.size() != 2) return std::nullopt;
  const auto address = ParseInteger<std::uint64_t>(numbers[0], 16);
  const auto head = ParseInteger<std::uint64_t>(numbers[1], 16);
  return address && head ? std::optional(abi::InlineMap{*address, *head}) : std::nullopt;
}

std::string ReadInlineMap(const ProcDir& process, const abi::InlineMap& map) {
  const auto is_in_place = [&] {
    std::uint64_t head = 0;
    const auto bytes = std::as_writable_bytes(std::span(&head, 1));
    return process.ReadMemory(map.address, bytes) == bytes.size() && head == map.head;
  };
  if (map.url_bytes() > kMaxInlineMapBytes || !is_in_place()) return {};
  std::string url(map.url_bytes(), '\0');
  const std::size_t copied =
      process.ReadMemory(map.address + sizeof(map.head), std::as_writable_bytes(std::span(url)));
  if (copied != url.size() || !is_in_place()) return {};
  return url;
}

}  // namespace loopwatch::stack
