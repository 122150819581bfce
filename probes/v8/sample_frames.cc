#include "probes/v8/sample_frames.h"

#include <array>
#include <cinttypes>
#include <cstdio>
#include <span>
#include <string_view>

namespace loopwatch::v8 {
namespace {

constexpr std::size_t kMostLibraryFrames = abi::kMaxScriptFrames * 3 / 4;
// The rest of such a name is the module's source.
constexpr std::string_view kDataUrl = "data:";

// The name of a frame's script in a sample, as inline_map.h has it.
std::string_view ScriptNameOf(const Frame& frame, std::span<char> buffer) {
  if (frame.file.starts_with(kDataUrl)) return kDataUrl;
  const bool is_path = frame.file.starts_with('/');
  if (frame.inline_map.address == 0 || !(is_path || frame.file.starts_with("file:///"))) {
    return frame.file;
  }
  std::size_t size = 0;
  const auto append = [&](std::string_view text) {
    for (const char byte : text) {
      if (size < buffer.size()) buffer[size++] = byte;
    }
  };
  std::array<char, 40> digits{};
  if (is_path) append("file://");
  for (const char& byte : frame.file) {
    const bool is_reserved = is_path && (byte == '%' || byte == '?' || byte == '#');
    if (is_reserved) std::snprintf(digits.data(), digits.size(), "%%%X", byte);
    append(is_reserved ? digits.data() : std::string_view(&byte, 1));
  }
  append(abi::kInlineMapFragment);
  std::snprintf(digits.data(), digits.size(), "%" PRIx64 ",%" PRIx64, frame.inline_map.address,
                frame.inline_map.head);
  append(digits.data());
  return size < buffer.size() ? std::string_view(buffer.data(), size) : frame.file;
}

}  // namespace

bool SampleFrames::Add(const Frame& frame) {
  const bool is_own = !frame.file.empty() && !frame.file.starts_with("node:");
  has_own_code_ = has_own_code_ || is_own;
  if (is_own && frame.file.find("/node_modules/") == std::string_view::npos)
    has_application_ = true;
  if (!has_application_ && writer_.sample().script_frame_count >= kMostLibraryFrames) {
    if (!skipping_) writer_.AddScriptFrame("(frames left out)", "", 0, 0);
    skipping_ = true;
    return true;
  }
  std::array<char, 1024> name{};
  return writer_.AddScriptFrame(frame.function, ScriptNameOf(frame, name), frame.line,
                                frame.column);
}

void SampleFrames::Clear() {
  writer_.sample().script_frame_count = 0;
  writer_.sample().script_text_size = 0;
  has_own_code_ = has_application_ = skipping_ = false;
}

}  // namespace loopwatch::v8
