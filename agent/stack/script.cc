#include "agent/stack/script.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/stack/base64.h"
#include "agent/stack/defined_name.h"
#include "agent/stack/inline_map.h"
#include "agent/stack/origin.h"
#include "agent/stack/script_lexer.h"
#include "agent/stack/url.h"

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxScriptBytes = 32 << 20;
constexpr std::uint64_t kMaxSourceMapBytes = 64 << 20;
constexpr std::uint64_t kMaxUncompiledBytes = 1 << 20;
constexpr std::size_t kMapChunkBytes = 64 << 10;  // Whole groups of base64 digits.

std::string LargerThan(std::uint64_t limit) {
  return "larger than the limit of " + std::to_string(limit >> 20) + " MiB";
}

bool NeedsCompiling(std::string_view path) {
  constexpr std::array<std::string_view, 6> kEndings = {".ts",  ".mts", ".cts",
                                                        ".tsx", ".jsx", ".coffee"};
  return std::ranges::any_of(kEndings, [&](auto ending) { return path.ends_with(ending); });
}

bool HoldsOnlyLineComments(std::string_view text) {
  return std::ranges::all_of(Split(text, "\r\n"), [](std::string_view line) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    return line.empty() || line.starts_with("//") || line.starts_with("*/");
  });
}

}  // namespace

std::string_view SourceMapUrlOf(std::string_view script) {
  constexpr std::string_view kKey = "sourceMappingURL=";
  constexpr std::size_t kMaxTrailingBytes = 4096;
  // The last one counts, and memmem gets there much sooner than rfind.
  std::optional<std::string_view> rest;
  for (std::string_view unread = script;;) {
    const void* found = memmem(unread.data(), unread.size(), kKey.data(), kKey.size());
    if (found == nullptr) break;
    unread.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - unread.data()) +
                         kKey.size());
    rest = unread;
  }
  if (!rest) return {};
  const std::string_view before = script.substr(0, script.size() - rest->size() - kKey.size());
  constexpr std::array<std::string_view, 4> kOpenings = {"//# ", "//@ ", "/*# ", "/*@ "};
  if (std::ranges::none_of(kOpenings, [&](auto opening) { return before.ends_with(opening); }))
    return {};

  // The same words stand in the strings of tools that write maps, with code after them.
  std::string_view url = rest->substr(0, rest->find('\n'));
  const std::string_view after = rest->substr(url.size());
  if (after.size() > kMaxTrailingBytes || !HoldsOnlyLineComments(after)) return {};
  url = url.substr(0, url.find_last_not_of(" \t\r") + 1);
  if (url.ends_with("*/")) url = url.substr(0, url.find_last_not_of(" */") + 1);
  return url;
}

Frame UnmappedFrame(const ScriptFrame& frame) {
  std::string path = PathOfScript(frame.file);
  const Origin origin = OriginOfScript(path);
  const std::uint32_t line = NeedsCompiling(path) && InlineMapOf(frame.file) ? 0 : frame.line;
  return {.function = frame.function, .file = std::move(path), .line = line, .origin = origin};
}

Script::Script(const StableFile& file, const std::string& path, const ProcDir& process)
    : written_(file.identity().written), map_path_(path) {
  if (file.size() > kMaxScriptBytes) {
    problem_ = "the script is " + LargerThan(kMaxScriptBytes);
    return;
  }
  std::string text = file.ReadText(0, file.size());
  const std::string_view url = SourceMapUrlOf(text);
  const bool is_inline = url.starts_with("data:");
  inline_map_bytes_ = is_inline ? url.size() : 0;
  if (url.empty()) {
    if (NeedsCompiling(path) && text.size() <= kMaxUncompiledBytes)
      uncompiled_text_ = std::move(text);
    return;
  }
  if (is_inline) {
    LoadInlineMap(url);
  } else {
    LoadMapFile(url, process);
  }
  if (!map_ && problem_.empty())
    problem_ = "it is not a valid source map of version 3 within the limits";
  if (map_ && map_->HasNames()) {
    outline_ = ScriptOutline(std::string_view(text.data(), url.data()));
  }
}

Script::Script(std::string_view inline_map, const std::string& path)
    : map_path_(path), compiled_in_memory_(true) {
  LoadInlineMap(inline_map);
}

void Script::LoadInlineMap(std::string_view url) {
  const std::size_t comma = url.find(',');
  if (comma == std::string_view::npos) return;
  const bool is_base64 = url.substr(0, comma).ends_with(";base64");
  map_ = SourceMap::Parse([is_base64, rest = url.substr(comma + 1)]() mutable {
    const std::string_view chunk = rest.substr(0, is_base64 ? kMapChunkBytes : rest.size());
    rest.remove_prefix(chunk.size());
    return is_base64 ? DecodeBase64(chunk) : PercentDecode(chunk);
  });
}

void Script::LoadMapFile(std::string_view url, const ProcDir& process) {
  map_path_ = ResolveUrl(url.substr(0, url.find('?')), map_path_);
  if (!map_path_.starts_with('/')) {
    problem_ = "it is not a file, and nothing is fetched over the network";
    return;
  }
  const auto file = StableFile::From(process.OpenFileInRoot(map_path_));
  if (!file || file->size() > kMaxSourceMapBytes) {
    const int error = errno;
    problem_ = file ? "it is " + LargerThan(kMaxSourceMapBytes)
                    : map_path_ + " cannot be read: " + ErrorText(error);
    return;
  }
  written_ = std::max(written_, file->identity().written);
  map_ = SourceMap::Parse([&file, offset = std::uint64_t{0}]() mutable {
    return file->ReadText(std::exchange(offset, offset + kMapChunkBytes), kMapChunkBytes);
  });
}

// V8 puts `get `, `set ` or the object's name before the identifier that the outline has.
std::string Script::OriginalName(const ScriptFrame& frame) const {
  const std::string_view name = frame.function;
  const std::size_t start = name.find_last_of(" .") + 1;
  const TextPosition inside{frame.line - 1, std::max(frame.column, 1U) - 1};
  const auto definition = outline_.FindName(name.substr(start), inside);
  const auto place = definition ? map_->At(*definition) : std::nullopt;
  if (!place) return frame.function;
  // At the start of a nameless function, a map's name is that of its parameter.
  const std::string_view original = !name.empty() && !place->name.empty()
                                        ? place->name
                                        : NameDefinedAt(place->source_text, place->position);
  if (original.empty()) return frame.function;
  return std::string(name.substr(0, name.rfind(' ') + 1)).append(original);
}

Frame Script::Describe(const ScriptFrame& frame) const {
  Frame described = UnmappedFrame(frame);
  if (compiled_in_memory_) described.line = 0;
  if (!map_ || frame.line == 0) return described;
  const auto place = frame.column == 0 ? map_->OfWholeLine(frame.line - 1)
                                       : map_->At({frame.line - 1, frame.column - 1});
  // Code without a source is the bundler's own.
  if (place ? place->ignored : frame.column != 0) described.origin = Origin::kLibrary;
  if (!place) return described;
  described.function = OriginalName(frame);
  described.file = ResolveUrl(place->source, map_path_);
  described.line = place->position.line + 1;
  described.origin = std::max(described.origin, OriginOfScript(described.file));
  return described;
}

// V8's positions lie at the start of a token, or on the last character of a function.
bool Script::Contradicts(const ScriptFrame& frame) const {
  const std::string_view text = uncompiled_text_;
  if (text.empty() || frame.line == 0 || frame.column <= 1) return false;
  const auto offset = OffsetOfPosition(text, {frame.line - 1, frame.column - 1});
  if (!offset) return true;
  const std::string_view around = text.substr(*offset - 1, 3);
  const auto is_ascii_word = [](char byte) { return byte > 0 && byte < 0x7f && IsWordByte(byte); };
  return around.starts_with("  ") ||
         (around.size() == 3 && std::ranges::all_of(around, is_ascii_word));
}

std::size_t Script::MemoryBytes() const {
  return sizeof(*this) + (map_ ? map_->MemoryBytes() : 0) + outline_.MemoryBytes() +
         uncompiled_text_.size();
}

}  // namespace loopwatch::stack
