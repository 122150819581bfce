#include "agent/stack/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "agent/stack/call_frames.h"
#include "agent/stack/die_name.h"

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxCopiedDebugBytes = 32 << 20;
constexpr std::uint64_t kMaxInflatedDebugBytes = 128 << 20;
constexpr std::size_t kMaxDieDepth = 256;
constexpr std::size_t kLineRowBytes = 64;  // About what libdw keeps for each row of a line table.

// Not the locations of variables, macros or name indexes, which are often the larger part.
constexpr std::array<std::string_view, 10> kUsedDebugSections = {
    ".debug_info", ".debug_abbrev", ".debug_line",   ".debug_line_str", ".debug_str",
    ".debug_addr", ".debug_frame",  ".debug_ranges", ".debug_rnglists", ".debug_str_offsets"};

std::uint64_t InflatedSize(const ElfFile& file, const Elf64_Shdr& section) {
  if ((section.sh_flags & SHF_COMPRESSED) == 0) return 0;
  const auto header = file.file().ReadArray<Elf64_Chdr>(section.sh_offset, 1);
  return header.empty() ? 0 : std::min(header[0].ch_size, kMaxInflatedDebugBytes + 1);
}

template <typename Extents>
void AddExtents(Dwarf_Die& die, Extents& extents) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    // A linker leaves the code that it discarded at address 0 or 1.
    if (begin > 1 && begin < end) extents.push_back({begin, end, dwarf_dieoffset(&die)});
  }
}

template <typename Extents>
void SortExtents(Extents& extents) {
  std::ranges::stable_sort(extents, {}, &Extents::value_type::begin);
}

template <typename Extents>
bool FindDie(Dwarf* dwarf, const Extents& extents, std::uint64_t address, Dwarf_Die& die) {
  const auto after = std::ranges::upper_bound(extents, address, {}, &Extents::value_type::begin);
  return after != extents.begin() && address < (after - 1)->end &&
         dwarf_offdie(dwarf, (after - 1)->die, &die) != nullptr;
}

// Visits in order the entries below `root`, and those below each one for which `visit` is true.
template <typename Visit>
void WalkDies(Dwarf_Die root, Visit visit) {
  std::vector<Dwarf_Die> path;
  Dwarf_Die die;
  if (dwarf_child(&root, &die) != 0) return;
  // Offsets only grow in a sound file; in another, this ends the walk.
  for (Dwarf_Off last = 0; dwarf_dieoffset(&die) > last;) {
    last = dwarf_dieoffset(&die);
    if (Dwarf_Die child;
        visit(die) && path.size() < kMaxDieDepth && dwarf_child(&die, &child) == 0) {
      path.push_back(die);
      die = child;
      continue;
    }
    while (dwarf_siblingof(&die, &die) != 0) {
      if (path.empty()) return;
      die = path.back();
      path.pop_back();
    }
  }
}

// The function and each call that was inlined at the address, outermost first.
std::vector<Dwarf_Die> InlineChain(Dwarf_Die function, std::uint64_t address) {
  std::vector<Dwarf_Die> chain = {function};
  WalkDies(function, [&](Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag != DW_TAG_inlined_subroutine) return tag == DW_TAG_lexical_block;
    if (dwarf_haspc(&die, address) != 1) return false;
    chain.push_back(die);
    return true;
  });
  return chain;
}

std::string SourcePath(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  Dwarf_Attribute storage;
  const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &storage));
  // A relative directory comes from a prefix map, and libdw has already put it in front.
  const bool absolute = directory != nullptr && directory[0] == '/';
  return (std::filesystem::path(absolute ? directory : "") / file).lexically_normal();
}

Frame PlaceOfAddress(Dwarf_Die& unit, std::uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {.file = SourcePath(unit, dwarf_linesrc(row, nullptr, nullptr)),
          .line = static_cast<std::uint32_t>(std::max(line, 0))};
}

Frame PlaceOfCall(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Attribute storage;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &storage), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &storage), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return {.file = SourcePath(unit, dwarf_filesrc(files, file, nullptr, nullptr)),
          .line = static_cast<std::uint32_t>(line)};
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::Load(const ElfFile& file, bool may_map) {
  std::vector<const Elf64_Shdr*> sections;
  std::uint64_t stored = 0;
  std::uint64_t inflated = 0;
  for (const std::string_view name : kUsedDebugSections) {
    const Elf64_Shdr* section = file.Section(name);
    if (section == nullptr) continue;
    sections.push_back(section);
    stored += section->sh_size;
    inflated += InflatedSize(file, *section);
  }
  const bool mapped = stored + inflated > kMaxCopiedDebugBytes;
  if (sections.empty() || (mapped && !may_map) || inflated > kMaxInflatedDebugBytes) return nullptr;
  auto view =
      ElfView::Create(file, sections, mapped ? ElfView::Access::kMap : ElfView::Access::kCopy);
  Dwarf* dwarf = view ? dwarf_begin_elf(view->elf(), DWARF_C_READ, nullptr) : nullptr;
  if (dwarf == nullptr) return nullptr;
  std::unique_ptr<DebugInfo> info(new DebugInfo(file.file(), std::move(view), dwarf, mapped));
  info->heap_bytes_ = inflated;
  return info;
}

DebugInfo::DebugInfo(const StableFile& file, std::unique_ptr<ElfView> view, Dwarf* dwarf,
                     bool mapped)
    : file_(file), view_(std::move(view)), dwarf_(dwarf), mapped_(mapped) {}

DebugInfo::~DebugInfo() { dwarf_end(dwarf_); }

void DebugInfo::Supplement(std::unique_ptr<DebugInfo> common) {
  common_ = std::move(common);
  if (common_) dwarf_setalt(dwarf_, common_->dwarf_);
}

bool DebugInfo::Readable() const {
  return (!mapped_ || file_.Unchanged()) && (!common_ || common_->Readable());
}

std::size_t DebugInfo::MemoryBytes() const {
  return view_->copied_bytes() + heap_bytes_ + (common_ ? common_->MemoryBytes() : 0);
}

// Not from .debug_aranges, which Clang does not write.
const DebugInfo::Extents& DebugInfo::Units() {
  if (units_) return *units_;
  units_.emplace();
  std::size_t header = 0;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_nextcu(dwarf_, offset, &next, &header, nullptr, nullptr, nullptr) == 0;
       offset = next) {
    if (Dwarf_Die unit; dwarf_offdie(dwarf_, offset + header, &unit) != nullptr)
      AddExtents(unit, *units_);
  }
  SortExtents(*units_);
  heap_bytes_ += units_->capacity() * sizeof(Extent);
  return *units_;
}

// Not dwarf_getscopes, which misses a lambda: it is nested in a function that lacks its address.
const DebugInfo::Extents& DebugInfo::FunctionsOf(std::uint64_t unit) {
  const auto [entry, added] = functions_.try_emplace(unit);
  Extents& functions = entry->second;
  Dwarf_Die root;
  if (!added || dwarf_offdie(dwarf_, unit, &root) == nullptr) return functions;
  WalkDies(root, [&](Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_subprogram) AddExtents(die, functions);
    return tag != DW_TAG_inlined_subroutine && dwarf_hasattr(&die, DW_AT_declaration) == 0;
  });
  SortExtents(functions);
  Dwarf_Lines* lines = nullptr;
  std::size_t rows = 0;
  dwarf_getsrclines(&root, &lines, &rows);
  heap_bytes_ += functions.capacity() * sizeof(Extent) + rows * kLineRowBytes;
  return functions;
}

Stack DebugInfo::Describe(std::uint64_t address) {
  Dwarf_Die unit;
  if (!FindDie(dwarf_, Units(), address, unit)) return {};
  Frame frame = PlaceOfAddress(unit, address);
  Dwarf_Die function;
  if (!FindDie(dwarf_, FunctionsOf(dwarf_dieoffset(&unit)), address, function)) return {frame};

  Stack frames;
  for (std::vector<Dwarf_Die> chain = InlineChain(function, address); !chain.empty();
       chain.pop_back()) {
    frame.function = NameOfFunctionDie(chain.back());
    frame.inlined = chain.size() > 1;
    frames.push_back(std::exchange(frame, PlaceOfCall(unit, chain.back())));
  }
  return frames;
}

Stack DebugInfo::FramesAt(std::uint64_t address) {
  if (!Readable()) return {};
  Stack frames = Describe(address);
  view_->ReleasePages();
  return frames;
}

bool DebugInfo::Covers(std::uint64_t address) {
  Dwarf_Die unit;
  return Readable() && FindDie(dwarf_, Units(), address, unit);
}

std::optional<FrameRule> DebugInfo::RuleAt(std::uint64_t address) {
  return Readable() ? ReadFrameRule(dwarf_getcfi(dwarf_), address) : std::nullopt;
}

}  // namespace loopwatch::stack
