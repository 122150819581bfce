#include "agent/stack/address_space.h"

#include <sys/stat.h>

#include <algorithm>

#include "agent/stack/mapped_file.h"

namespace loopwatch::stack {
namespace {

// Each reading holds up the process's own mmap calls for a moment.
constexpr Duration kMappingsLifetime = std::chrono::milliseconds(100);
constexpr std::size_t kMaxMapsBytes = 16 << 20;
constexpr std::size_t kMaxModulesPerProcess = 64;

bool IsOwnProcess(const ProcDir& process) {
  // The directory may be that of one thread, task/TID.
  const char* const top = faccessat(process.fd(), "task", F_OK, 0) == 0 ? "." : "../..";
  struct stat theirs {};
  struct stat ours {};
  return fstatat(process.fd(), top, &theirs, 0) == 0 && stat("/proc/self", &ours) == 0 &&
         theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

}  // namespace

AddressSpace::AddressSpace(std::shared_ptr<const ProcDir> process, SharedFiles<Module>& modules)
    : process_(std::move(process)), shared_(modules), is_host_(IsOwnProcess(*process_)) {}

void AddressSpace::Refresh(Instant now, std::uint64_t pc) {
  if (refreshed_ && now - *refreshed_ < kMappingsLifetime &&
      (pc == 0 || FindMapping(mappings_, pc) != nullptr))
    return;
  refreshed_ = now;
  auto program = process_->ReadLink("exe");
  auto mappings = ParseMappings(process_->Read("maps", kMaxMapsBytes).value_or(""));
  if (mappings.empty()) return;
  mappings_ = std::move(mappings);
  if (program) program_ = std::move(*program);
  if (modules_.size() >= kMaxModulesPerProcess) modules_.clear();
  std::erase_if(modules_, [](const auto& entry) {
    return entry.second && !entry.second->elf().file().Unchanged();
  });
}

Module* AddressSpace::ModuleOf(const Mapping& mapping) {
  const auto [entry, added] = modules_.try_emplace({mapping.inode, mapping.path});
  if (!added) return entry->second.get();
  const bool is_program = program_ == mapping.path + (mapping.deleted ? " (deleted)" : "");
  auto file = OpenMappedFile(*process_, mapping, mappings_, is_program);
  if (!file) return nullptr;
  entry->second = shared_.Get(file->file().identity(), [&] {
    return std::make_shared<Module>(std::move(*file),
                                    ModuleRole{mapping.path, is_program, is_host_}, *process_);
  });
  return entry->second.get();
}

std::optional<CodeLocation> AddressSpace::Locate(std::uint64_t address) {
  const Mapping* mapping = FindMapping(mappings_, address);
  Module* module = mapping != nullptr && mapping->executable ? ModuleOf(*mapping) : nullptr;
  if (module == nullptr) return std::nullopt;
  const auto in_file = module->elf().AddressOfOffset(address - mapping->begin + mapping->offset);
  return in_file ? std::optional(CodeLocation{module, *in_file}) : std::nullopt;
}

bool AddressSpace::ReadCode(std::uint64_t address, std::span<std::byte> into) {
  const Mapping* mapping = FindMapping(mappings_, address);
  if (mapping == nullptr || !mapping->executable) return false;
  if (const Module* module = ModuleOf(*mapping)) {
    return module->elf().file().Read(address - mapping->begin + mapping->offset, into);
  }
  return process_->ReadMemory(address, into) == into.size();
}

}  // namespace loopwatch::stack
