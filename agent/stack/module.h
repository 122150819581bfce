#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "agent/base/proc_dir.h"
#include "agent/model/stack.h"
#include "agent/stack/call_frames.h"
#include "agent/stack/debug_files.h"
#include "agent/stack/debug_info.h"
#include "agent/stack/elf_file.h"
#include "agent/stack/origin.h"
#include "agent/stack/symbol_table.h"

namespace loopwatch::stack {

struct ModuleRole {
  std::string path;
  bool is_program = false;  // The executable, rather than a shared object.
  bool in_host = false;     // Of the process that the agent itself runs in.
};

// One executable or shared object, for every process that maps it. Each part of it loads when first
// needed. Addresses are ELF addresses.
class Module {
 public:
  // `process` is used only now, to find separate debug files.
  Module(ElfFile elf, ModuleRole role, const ProcDir& process);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // Empty for code without call frame information, such as V8's builtins.
  std::optional<FrameRule> RuleAt(std::uint64_t address);
  std::optional<std::uint64_t> FunctionStart(std::uint64_t address);
  std::optional<Symbol> FunctionAt(std::uint64_t address);

  // Innermost first, and none for our own probe's code. Valid until the next call.
  const Stack& FramesAt(std::uint64_t address);

  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  // The file with the fullest symbol table, for FindSymbols.
  [[nodiscard]] const ElfFile& symbol_file() const;
  [[nodiscard]] const ModuleRole& role() const { return role_; }
  [[nodiscard]] std::size_t MemoryBytes() const;

 private:
  struct Landmarks {
    std::optional<std::uint64_t> main;
    std::optional<std::uint64_t> libc_start;
  };

  CallFrames& call_frames();
  DebugInfo* debug_info();
  const Landmarks& landmarks();
  bool IsLinkedInLibc(std::uint64_t address);
  bool HasOwnDebugInfo();
  Stack Describe(std::uint64_t address);

  ElfFile elf_;
  ModuleRole role_;
  ModuleKind kind_;
  std::optional<DebugFile> debug_file_;
  std::optional<DebugFile> common_debug_file_;

  std::optional<CallFrames> call_frames_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  std::optional<Landmarks> landmarks_;
  std::unordered_map<std::uint64_t, Stack> frames_;
  std::size_t frame_bytes_ = 0;
};

}  // namespace loopwatch::stack
