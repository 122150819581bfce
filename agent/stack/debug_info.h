#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/model/stack.h"
#include "agent/stack/elf_file.h"
#include "agent/stack/elf_view.h"
#include "agent/stack/frame_rule.h"

struct Dwarf;

namespace loopwatch::stack {

// Functions, inlining and lines from a file's DWARF.
class DebugInfo {
 public:
  // What is too large to copy is mapped if `may_map`, and refused otherwise. Null on failure.
  // The file must outlive the result.
  static std::unique_ptr<DebugInfo> Load(const ElfFile& file, bool may_map);
  ~DebugInfo();
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;

  // Adds the file into which `dwz` moved what several programs have in common.
  void Supplement(std::unique_ptr<DebugInfo> common);

  // The frames at an ELF address, innermost first, with function, file, line and `inlined` as the
  // file has them. Empty for code that was compiled without debug information.
  Stack FramesAt(std::uint64_t address);

  bool Covers(std::uint64_t address);

  // From .debug_frame, which replaces .eh_frame in code built without unwind tables.
  std::optional<FrameRule> RuleAt(std::uint64_t address);

  [[nodiscard]] std::size_t MemoryBytes() const;

 private:
  struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t die;
  };
  using Extents = std::vector<Extent>;  // Sorted.

  DebugInfo(const StableFile& file, std::unique_ptr<ElfView> view, Dwarf* dwarf, bool mapped);
  [[nodiscard]] bool Readable() const;
  const Extents& Units();
  const Extents& FunctionsOf(std::uint64_t unit);
  Stack Describe(std::uint64_t address);

  const StableFile& file_;
  std::unique_ptr<ElfView> view_;
  Dwarf* dwarf_;
  bool mapped_;
  std::unique_ptr<DebugInfo> common_;
  std::optional<Extents> units_;
  std::map<std::uint64_t, Extents> functions_;
  std::size_t heap_bytes_ = 0;
};

}  // namespace loopwatch::stack
