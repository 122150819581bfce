#include "probes/core/import_hook.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstring>

#include "probes/core/loaded_object.h"
#include "probes/core/saved_errno.h"
#include "probes/core/scoped_lock.h"
#include "probes/core/text_field.h"

namespace loopwatch::probe {
namespace {

#if defined(__x86_64__)
constexpr std::array<unsigned, 2> kSlotRelocations = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
#elif defined(__aarch64__)
constexpr std::array<unsigned, 2> kSlotRelocations = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT};
#endif

bool HookSlot(const LoadedObject& object, void** slot, const ImportHook& hook) {
  void* const target = __atomic_load_n(slot, __ATOMIC_RELAXED);
  if (target == hook.hook) return true;
  // A slot that is not bound yet points at the object's own stub, which would overwrite ours.
  const bool bound = !object.Holds(target);
  if (hook.next->load() == nullptr) hook.next->store(bound ? target : FindFunction(hook.symbol));
  void* const next = hook.next->load();
  if (next == nullptr || object.Holds(next) || (bound && target != next)) return false;

  const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(slot) / page_size * page_size;
  const bool read_only = object.IsReadOnly(page, page_size);
  void* const start = reinterpret_cast<void*>(page);
  // The lock covers no call of the loader, whose own lock a caller may hold.
  static constinit pthread_mutex_t protection = PTHREAD_MUTEX_INITIALIZER;
  const ScopedLock lock(protection);
  if (read_only && mprotect(start, page_size, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(slot, hook.hook, __ATOMIC_RELEASE);
  if (read_only) mprotect(start, page_size, PROT_READ);
  return true;
}

bool HookTable(const LoadedObject& object, Elf64_Sxword table, Elf64_Sxword size,
               std::span<const ImportHook> hooks) {
  const auto* const symbols = object.Table<Elf64_Sym>(DT_SYMTAB);
  const auto* const names = object.Table<char>(DT_STRTAB);
  const std::span relocations(object.Table<Elf64_Rela>(table),
                              object.DynamicValue(size) / sizeof(Elf64_Rela));
  bool hooked = false;
  for (const Elf64_Rela& relocation : relocations) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != kSlotRelocations[0] && type != kSlotRelocations[1]) continue;
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    if (symbol.st_shndx != SHN_UNDEF) continue;
    auto* const slot = reinterpret_cast<void**>(object.base() + relocation.r_offset);
    for (const ImportHook& hook : hooks) {
      if (std::strcmp(names + symbol.st_name, hook.symbol) == 0)
        hooked |= HookSlot(object, slot, hook);
    }
  }
  return hooked;
}

// The loader's lock is held during a walk, so the object is hooked after it.
template <typename Predicate>
bool HookObject(Predicate matches, std::span<const ImportHook> hooks) {
  dl_phdr_info found{};
  const auto keep = [&](const dl_phdr_info& info) {
    found.dlpi_addr = info.dlpi_addr;
    found.dlpi_phdr = info.dlpi_phdr;
    found.dlpi_phnum = info.dlpi_phnum;
    return matches(info);
  };
  if (!FindObject(keep)) return false;
  const bool calls = HookTable(LoadedObject(found), DT_JMPREL, DT_PLTRELSZ, hooks);
  return HookTable(LoadedObject(found), DT_RELA, DT_RELASZ, hooks) || calls;
}

}  // namespace

bool HookImport(const void* address, const ImportHook& hook) {
  const SavedErrno saved;
  return HookObject([&](const dl_phdr_info& info) { return LoadedObject(info).Holds(address); },
                    {&hook, 1});
}

bool HookImportsEverywhere(std::span<const ImportHook> hooks) {
  const SavedErrno saved;
  for (const ImportHook& hook : hooks) {
    if (hook.next->load() == nullptr) hook.next->store(FindFunction(hook.symbol));
  }
  bool hooked = false;
  std::array<char, PATH_MAX> name{};
  for (int index = 0;; ++index) {
    int to_skip = index;
    const auto copy_name = [&](const dl_phdr_info& info) {
      if (to_skip-- != 0) return false;
      SetText(name, info.dlpi_name);
      return true;
    };
    if (!FindObject(copy_name)) break;
    // Waits for a thread that is still relocating the object, and keeps it from being unloaded.
    void* const handle = dlopen(index == 0 ? nullptr : name.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    hooked |= HookObject(
        [&](const dl_phdr_info& info) { return std::strcmp(info.dlpi_name, name.data()) == 0; },
        hooks);
    dlclose(handle);
  }
  dlerror();  // The host must not find an error of ours.
  return hooked;
}

}  // namespace loopwatch::probe
