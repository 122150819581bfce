#include "agent/stack/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxCallFrameBytes = 64 << 20;

// The start of .eh_frame_hdr, in the one encoding that linkers write.
struct FrameIndexHeader {
  std::array<std::uint8_t, 4> version_and_encodings;
  std::int32_t frames;
  std::uint32_t count;
};
struct FrameIndexEntry {
  std::int32_t function;  // Relative to the header.
  std::int32_t description;
};
constexpr std::array<std::uint8_t, 4> kUsualIndexEncodings = {
    1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};

DwarfExpression CopyExpression(const Dwarf_Op* operations, std::size_t count) {
  DwarfExpression expression;
  for (const Dwarf_Op& one : std::span(operations, count)) {
    expression.push_back({one.atom, one.number, one.number2});
  }
  return expression;
}

// Without section headers, the tables are known only to lie in the segment that holds their index.
FileRange RangeAround(const ElfFile& file, const Elf64_Phdr& index) {
  const Elf64_Phdr* segment = file.SegmentAround(index.p_offset);
  return segment != nullptr ? FileRange{segment->p_offset, segment->p_filesz} : FileRange();
}

}  // namespace

std::optional<FrameRule> ReadFrameRule(Dwarf_CFI* table, std::uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, &std::free);

  FrameRule rule;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const int return_register = dwarf_frame_info(found, nullptr, nullptr, &rule.signal_frame);
  if (return_register < 0 || dwarf_frame_cfa(found, &operations, &count) != 0) return std::nullopt;
  rule.return_register = static_cast<std::size_t>(return_register);
  rule.frame_address = CopyExpression(operations, count);

  for (std::size_t number = 0; number < Registers().size(); ++number) {
    std::array<Dwarf_Op, 3> storage{};
    if (dwarf_frame_register(found, static_cast<int>(number), storage.data(), &operations,
                             &count) != 0 ||
        count == 0) {
      continue;
    }
    DwarfExpression value = CopyExpression(operations, count);
    // libdw describes where the register is, unless the expression ends in one of these.
    if (value.back().code != DW_OP_stack_value && value.back().code != DW_OP_regx) {
      value.push_back({DW_OP_deref});
    }
    rule.saved.push_back({number, std::move(value)});
  }
  return rule;
}

CallFrames::CallFrames(const ElfFile& file) {
  std::vector<const Elf64_Shdr*> sections = {file.Section(".eh_frame"),
                                             file.Section(".eh_frame_hdr")};
  std::erase(sections, nullptr);
  const Elf64_Phdr* index = file.Segment(PT_GNU_EH_FRAME);
  if (index != nullptr && file.file().Contains(index->p_offset, index->p_filesz)) index_ = *index;
  const FileRange segment =
      sections.empty() && index != nullptr ? RangeAround(file, *index) : FileRange();
  const auto too_large = [](const Elf64_Shdr* one) { return one->sh_size > kMaxCallFrameBytes; };
  if (segment.size > kMaxCallFrameBytes || std::ranges::any_of(sections, too_large)) return;
  view_ = ElfView::Create(file, sections, ElfView::Access::kCopy, segment);
  if (view_) table_ = dwarf_getcfi_elf(view_->elf());
}

CallFrames::~CallFrames() { dwarf_cfi_end(table_); }

std::optional<std::uint64_t> CallFrames::FunctionStart(std::uint64_t address) const {
  FrameIndexHeader header{};
  if (!view_ || index_.p_filesz < sizeof(header) ||
      index_.p_offset % alignof(FrameIndexEntry) != 0) {
    return std::nullopt;
  }
  const auto bytes = view_->bytes().subspan(index_.p_offset, index_.p_filesz);
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.version_and_encodings != kUsualIndexEncodings ||
      header.count > (bytes.size() - sizeof(header)) / sizeof(FrameIndexEntry)) {
    return std::nullopt;
  }
  const std::span entries(reinterpret_cast<const FrameIndexEntry*>(bytes.data() + sizeof(header)),
                          header.count);
  const auto start_of = [this](const FrameIndexEntry& entry) {
    return index_.p_vaddr + static_cast<std::uint64_t>(entry.function);
  };
  const auto after = std::ranges::upper_bound(entries, address, {}, start_of);
  return after == entries.begin() ? std::nullopt : std::optional(start_of(*(after - 1)));
}

}  // namespace loopwatch::stack
