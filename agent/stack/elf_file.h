#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/stack/stable_file.h"

namespace loopwatch::stack {

// The headers of a 64-bit little-endian ELF file. Contents stay on disk until they are asked for.
// An "ELF address" is one as the file states it, before the loader has moved it.
class ElfFile {
 public:
  static std::optional<ElfFile> From(UniqueFd fd);

  // Null unless the section has contents, all within the file.
  [[nodiscard]] const Elf64_Shdr* Section(std::string_view name) const;
  [[nodiscard]] std::string SectionText(std::string_view name, std::size_t limit) const;
  [[nodiscard]] const Elf64_Phdr* Segment(std::uint32_t type) const;
  // The loaded segment that holds a file offset, or null.
  [[nodiscard]] const Elf64_Phdr* SegmentAround(std::uint64_t offset) const;

  [[nodiscard]] std::optional<std::uint64_t> AddressOfOffset(std::uint64_t offset) const;
  [[nodiscard]] std::optional<std::uint64_t> OffsetOfAddress(std::uint64_t address) const;

  [[nodiscard]] const StableFile& file() const { return file_; }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  [[nodiscard]] const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  [[nodiscard]] const std::string& build_id() const { return build_id_; }  // Hexadecimal.

 private:
  ElfFile(StableFile file, const Elf64_Ehdr& header);
  void ReadSections();
  void ReadBuildId();

  StableFile file_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
  std::string build_id_;
};

std::string Hexadecimal(std::string_view bytes);

}  // namespace loopwatch::stack
