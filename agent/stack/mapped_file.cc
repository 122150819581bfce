#include "agent/stack/mapped_file.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "agent/base/files.h"
#include "agent/stack/debug_files.h"

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kMaxCopiedModuleBytes = 16 << 20;
constexpr std::uint64_t kComparedHeaderBytes = 1024;  // Covers the segment table and the build id.

UniqueFd NewMemoryFile() { return UniqueFd(memfd_create("loopwatch-module", MFD_CLOEXEC)); }

// One kernel gives all its processes the same vDSO, and our own needs no permission to read.
std::optional<ElfFile> CopyVdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  UniqueFd copy = NewMemoryFile();
  if (header == nullptr ||
      write(copy.get(), header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0) {
    return std::nullopt;
  }
  return ElfFile::From(std::move(copy));
}

std::optional<ElfFile> CopyFromMemory(const ProcDir& process,
                                      const std::vector<const Mapping*>& parts) {
  UniqueFd copy = NewMemoryFile();
  for (const Mapping* part : parts) {
    const std::uint64_t size = part->end - part->begin;
    if (part->offset + size > kMaxCopiedModuleBytes) return std::nullopt;
    std::vector<std::byte> bytes(size);
    const std::size_t read = process.ReadMemory(part->begin, bytes);
    if (pwrite(copy.get(), bytes.data(), read, static_cast<off_t>(part->offset)) < 0)
      return std::nullopt;
  }
  return ElfFile::From(std::move(copy));
}

bool StartsLikeMapping(const ElfFile& file, const ProcDir& process, const Mapping& first) {
  std::vector<std::byte> mapped(kComparedHeaderBytes);
  return first.offset == 0 && process.ReadMemory(first.begin, mapped) == mapped.size() &&
         file.file().ReadArray<std::byte>(0, mapped.size()) == mapped;
}

}  // namespace

std::optional<ElfFile> OpenMappedFile(const ProcDir& process, const Mapping& mapping,
                                      const std::vector<Mapping>& all, bool is_program) {
  if (mapping.path == "[vdso]") return CopyVdso();
  if (!mapping.path.starts_with('/')) return std::nullopt;

  std::vector<const Mapping*> parts;
  for (const Mapping& other : all) {
    if (other.inode == mapping.inode && other.path == mapping.path && other.readable &&
        !other.writable) {
      parts.push_back(&other);
    }
  }
  // Some layered file systems show one inode in the list of mappings and another to stat.
  const auto is_mapped_file = [&](const ElfFile& file) {
    return file.file().identity().inode == mapping.inode ||
           (!mapping.deleted && !parts.empty() && StartsLikeMapping(file, process, *parts[0]));
  };
  if (is_program) {
    if (auto program = ElfFile::From(OpenAt(process.fd(), "exe"))) return program;
  }
  if (auto file = OpenElf(process, mapping.path, is_mapped_file)) return file;
  return CopyFromMemory(process, parts);
}

}  // namespace loopwatch::stack
