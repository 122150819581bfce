#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/stack/elf_file.h"

namespace loopwatch::stack {

struct Symbol {
  std::string name;           // Mangled.
  std::uint64_t address = 0;  // An ELF address.
  std::uint64_t size = 0;
};

// The defined symbols of any kind whose names pass `wanted`. Reads the whole table: ask once.
std::vector<Symbol> FindSymbols(const ElfFile& file,
                                const std::function<bool(std::string_view)>& wanted);

// Whether a program exports or imports a symbol; for a static one, whether it has it. True in
// doubt: without a table of names, or with one that is too large to search.
bool MayLinkSymbol(const ElfFile& program, std::string_view name);

// A file's functions by address, from .symtab or else .dynsym. Names stay on disk.
class SymbolTable {
 public:
  explicit SymbolTable(const ElfFile& file);  // The file must outlive the table.

  // The function whose stated extent holds the ELF address; never one that merely comes before.
  [[nodiscard]] std::optional<Symbol> FunctionAt(std::uint64_t address) const;

  [[nodiscard]] std::size_t MemoryBytes() const { return functions_.capacity() * sizeof(Entry); }

 private:
  struct Entry {
    std::uint64_t address;
    std::uint32_t size;
    std::uint32_t name;
  };

  const StableFile& file_;
  std::uint64_t names_offset_ = 0;
  std::vector<Entry> functions_;
};

}  // namespace loopwatch::stack
