#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/proc_dir.h"
#include "agent/model/raw_sample.h"
#include "agent/model/stack.h"
#include "agent/stack/script_outline.h"
#include "agent/stack/source_map.h"
#include "agent/stack/stable_file.h"

namespace loopwatch::stack {

// The URL in the sourceMappingURL comment that ends a script; empty without one.
std::string_view SourceMapUrlOf(std::string_view script);

// The frame as V8 has it, with nothing from the script's file.
Frame UnmappedFrame(const ScriptFrame& frame);

// What a script's file and its source map add to its frames, for every process that runs it.
class Script {
 public:
  // Reads all that it needs now. `path` is where the process has the file.
  Script(const StableFile& file, const std::string& path, const ProcDir& process);
  // For code that a loader made from the file at `path`, and ended with this `data:` URL.
  Script(std::string_view inline_map, const std::string& path);

  [[nodiscard]] Frame Describe(const ScriptFrame& frame) const;

  // Whether the file cannot be what V8 compiled, as when a loader has compiled TypeScript in
  // memory.
  [[nodiscard]] bool Contradicts(const ScriptFrame& frame) const;

  // Whether the same is shown by V8's script ending in an inline map of this size.
  [[nodiscard]] bool LacksInlineMap(std::size_t url_bytes) const {
    return inline_map_bytes_ && *inline_map_bytes_ != url_bytes;
  }

  // Why the map that it names cannot be used; empty if it can, or if there is none.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // Of the script or its map, whichever is later.
  [[nodiscard]] WallTime written() const { return written_; }
  [[nodiscard]] bool has_map() const { return map_.has_value(); }
  [[nodiscard]] std::size_t MemoryBytes() const;

 private:
  void LoadInlineMap(std::string_view url);
  void LoadMapFile(std::string_view url, const ProcDir& process);
  [[nodiscard]] std::string OriginalName(const ScriptFrame& frame) const;

  WallTime written_;
  std::string problem_;
  std::string map_path_;
  std::optional<SourceMap> map_;
  std::optional<std::size_t> inline_map_bytes_;  // Empty if no file was read.
  bool compiled_in_memory_ = false;
  ScriptOutline outline_;
  std::string uncompiled_text_;  // Only of a language that V8 does not run.
};

}  // namespace loopwatch::stack
