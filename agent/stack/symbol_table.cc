#include "agent/stack/symbol_table.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxSymbols = 2'000'000;
constexpr std::uint64_t kSymbolsPerRead = 4096;
constexpr std::uint64_t kMaxSymbolNameBytes = 4096;
constexpr std::uint64_t kNameWindowBytes = 64 * kMaxSymbolNameBytes;
constexpr std::uint64_t kMaxSearchedNameBytes = 64 << 20;
constexpr int kMaxAliases = 16;

// Calls `visit` for each defined symbol, and returns the file offset of their names.
template <typename Visit>
std::uint64_t ForEachSymbol(const ElfFile& file, Visit visit) {
  const Elf64_Shdr* table = file.Section(".symtab");
  if (table == nullptr) table = file.Section(".dynsym");
  if (table == nullptr || table->sh_link >= file.sections().size()) return 0;
  const Elf64_Shdr& names = file.sections()[table->sh_link];
  const std::uint64_t count = std::min(table->sh_size / sizeof(Elf64_Sym), kMaxSymbols);
  for (std::uint64_t first = 0; first < count; first += kSymbolsPerRead) {
    for (const Elf64_Sym& symbol :
         file.file().ReadArray<Elf64_Sym>(table->sh_offset + first * sizeof(Elf64_Sym),
                                          std::min(kSymbolsPerRead, count - first))) {
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.sh_size) visit(symbol);
    }
  }
  return names.sh_offset;
}

// A name ends at its terminator, or at a version such as @@GLIBC_2.34.
std::string_view SymbolNameAtStartOf(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  return text.substr(0, text.find('@'));
}

// Of `__GI___poll`, `__poll` and `poll`, people know the last.
bool IsPlainerAlias(std::string_view name, std::string_view other) {
  return std::tuple(name.find_first_not_of('_'), name.size(), name) <
         std::tuple(other.find_first_not_of('_'), other.size(), other);
}

}  // namespace

std::vector<Symbol> FindSymbols(const ElfFile& file,
                                const std::function<bool(std::string_view)>& wanted) {
  std::vector<Elf64_Sym> all;
  const std::uint64_t names =
      ForEachSymbol(file, [&](const Elf64_Sym& one) { all.push_back(one); });
  // In the order of their names, a small window passes once over megabytes of text.
  std::sort(all.begin(), all.end(),
            [](const Elf64_Sym& a, const Elf64_Sym& b) { return a.st_name < b.st_name; });
  std::vector<Symbol> found;
  std::string window;
  std::optional<std::uint64_t> window_start;
  for (const Elf64_Sym& symbol : all) {
    if (!window_start || symbol.st_name + kMaxSymbolNameBytes > *window_start + kNameWindowBytes) {
      window_start = symbol.st_name;
      window = file.file().ReadText(names + symbol.st_name, kNameWindowBytes);
    }
    const std::uint64_t start = symbol.st_name - *window_start;
    if (start >= window.size()) break;
    const auto name =
        SymbolNameAtStartOf(std::string_view(window).substr(start, kMaxSymbolNameBytes));
    if (wanted(name)) found.push_back({std::string(name), symbol.st_value, symbol.st_size});
  }
  return found;
}

// Only the names are searched, which is far quicker than FindSymbols. A linker may store one as the
// end of another.
bool MayLinkSymbol(const ElfFile& program, std::string_view name) {
  const bool is_static = program.Segment(PT_INTERP) == nullptr;
  const Elf64_Shdr* const names = program.Section(is_static ? ".strtab" : ".dynstr");
  if (names == nullptr || names->sh_size > kMaxSearchedNameBytes) return true;
  const std::string wanted = std::string(name) + '\0';
  for (std::uint64_t start = 0; start < names->sh_size; start += kNameWindowBytes) {
    const std::string window = program.file().ReadText(
        names->sh_offset + start, std::min(kNameWindowBytes + name.size(), names->sh_size - start));
    if (memmem(window.data(), window.size(), wanted.data(), wanted.size()) != nullptr) return true;
  }
  return false;
}

SymbolTable::SymbolTable(const ElfFile& file) : file_(file.file()) {
  names_offset_ = ForEachSymbol(file, [this](const Elf64_Sym& symbol) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) return;
    functions_.push_back(
        {symbol.st_value, static_cast<std::uint32_t>(symbol.st_size), symbol.st_name});
  });
  functions_.shrink_to_fit();
  std::sort(functions_.data(), functions_.data() + functions_.size(),
            [](const Entry& a, const Entry& b) { return a.address < b.address; });
}

std::optional<Symbol> SymbolTable::FunctionAt(std::uint64_t address) const {
  std::optional<Symbol> best;
  auto entry = std::ranges::upper_bound(functions_, address, {}, &Entry::address);
  for (int aliases = 0; entry != functions_.begin() && aliases < kMaxAliases; ++aliases) {
    --entry;
    if (best && entry->address != best->address) break;
    if (address - entry->address >= entry->size) continue;
    const std::string text = file_.ReadText(names_offset_ + entry->name, kMaxSymbolNameBytes);
    const std::string_view name = SymbolNameAtStartOf(text);
    if (!name.empty() && (!best || IsPlainerAlias(name, best->name))) {
      best = Symbol{std::string(name), entry->address, entry->size};
    }
  }
  return best;
}

}  // namespace loopwatch::stack
