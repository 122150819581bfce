#include "agent/stack/elf_file.h"

#include <algorithm>
#include <cstring>

namespace loopwatch::stack {
namespace {

constexpr std::size_t kMaxSectionNameBytes = 1 << 20;
constexpr std::size_t kMaxNoteBytes = 4096;
constexpr std::size_t kMaxBuildIdBytes = 64;

std::string BuildIdAmongNotes(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof(note));
    const std::size_t content = sizeof(note) + padded(note.n_namesz);
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= kMaxBuildIdBytes &&
        notes.substr(sizeof(note), note.n_namesz) == std::string_view("GNU\0", 4)) {
      return Hexadecimal(notes.substr(content, note.n_descsz));
    }
    notes.remove_prefix(std::min(notes.size(), content + padded(note.n_descsz)));
  }
  return {};
}

}  // namespace

std::string Hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += kDigits[static_cast<unsigned char>(byte) / 16];
    text += kDigits[static_cast<unsigned char>(byte) % 16];
  }
  return text;
}

std::optional<ElfFile> ElfFile::From(UniqueFd fd) {
  auto file = StableFile::From(std::move(fd));
  if (!file) return std::nullopt;
  const auto headers = file->ReadArray<Elf64_Ehdr>(0, 1);
  if (headers.empty()) return std::nullopt;
  const auto& marks = headers[0].e_ident;
  if (std::memcmp(marks, ELFMAG, SELFMAG) != 0 || marks[EI_CLASS] != ELFCLASS64 ||
      marks[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  return ElfFile(std::move(*file), headers[0]);
}

ElfFile::ElfFile(StableFile file, const Elf64_Ehdr& header)
    : file_(std::move(file)),
      header_(header),
      segments_(file_.ReadArray<Elf64_Phdr>(header.e_phoff, header.e_phnum)) {
  ReadSections();
  ReadBuildId();
}

void ElfFile::ReadSections() {
  sections_ = file_.ReadArray<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
  if (header_.e_shstrndx < sections_.size()) {
    const Elf64_Shdr& names = sections_[header_.e_shstrndx];
    if (names.sh_type == SHT_STRTAB && names.sh_size <= kMaxSectionNameBytes &&
        file_.Contains(names.sh_offset, names.sh_size)) {
      section_names_ = file_.ReadText(names.sh_offset, names.sh_size);
    }
  }
  if (section_names_.empty()) sections_.clear();
}

void ElfFile::ReadBuildId() {
  build_id_ = BuildIdAmongNotes(SectionText(".note.gnu.build-id", kMaxNoteBytes));
  for (const Elf64_Phdr& segment : segments_) {
    if (!build_id_.empty() || segment.p_type != PT_NOTE) continue;
    build_id_ = BuildIdAmongNotes(
        file_.ReadText(segment.p_offset, std::min(segment.p_filesz, kMaxNoteBytes)));
  }
}

const Elf64_Shdr* ElfFile::Section(std::string_view name) const {
  const auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
    return section.sh_name < section_names_.size() && &section_names_[section.sh_name] == name &&
           section.sh_type != SHT_NOBITS && file_.Contains(section.sh_offset, section.sh_size);
  });
  return found == sections_.end() ? nullptr : &*found;
}

std::string ElfFile::SectionText(std::string_view name, std::size_t limit) const {
  const Elf64_Shdr* section = Section(name);
  if (section == nullptr || section->sh_size > limit) return {};
  return file_.ReadText(section->sh_offset, section->sh_size);
}

const Elf64_Phdr* ElfFile::Segment(std::uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

const Elf64_Phdr* ElfFile::SegmentAround(std::uint64_t offset) const {
  const auto found = std::ranges::find_if(segments_, [offset](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz;
  });
  return found == segments_.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> ElfFile::AddressOfOffset(std::uint64_t offset) const {
  const Elf64_Phdr* segment = SegmentAround(offset);
  if (segment == nullptr) return std::nullopt;
  return offset - segment->p_offset + segment->p_vaddr;
}

std::optional<std::uint64_t> ElfFile::OffsetOfAddress(std::uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return std::nullopt;
}

}  // namespace loopwatch::stack
