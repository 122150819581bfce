#include "agent/attach/program.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>

#include "agent/stack/mapped_file.h"
#include "agent/stack/shared_files.h"

namespace loopwatch::attach {
namespace {

constexpr std::array<const char*, 3> kPollFunctions = {"epoll_wait", "epoll_pwait", "epoll_pwait2"};
constexpr const char* kRawSyscall = "syscall";
constexpr const char* kNodeMark = "node_module_register";

bool IsWantedSymbol(std::string_view name) {
  return name.starts_with("v8dbg_") || name.starts_with("_ZN2v88internal7Version") ||
         name == kNodeMark || name == kRawSyscall ||
         std::ranges::find(kPollFunctions, name) != kPollFunctions.end();
}

// Searching Node's symbols takes megabytes for a moment, so files are searched one at a time, and
// each once for all the processes that run it.
std::shared_ptr<const SymbolsByName> WantedSymbolsOf(const stack::ElfFile& file) {
  static std::mutex mutex;
  static stack::SharedFiles<SymbolsByName> searched;
  const std::lock_guard lock(mutex);
  return searched.Get(file.file().identity(), [&file] {
    auto symbols = std::make_shared<SymbolsByName>();
    for (const stack::Symbol& symbol : stack::FindSymbols(file, IsWantedSymbol)) {
      symbols->emplace(symbol.name, symbol);
    }
    return symbols;
  });
}

std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsLibc(std::string_view name) {
  return name.starts_with("libc.so") || name.starts_with("libc-2.") || name.starts_with("ld-musl-");
}

}  // namespace

Program::Program(const Target& target, const std::vector<stack::Mapping>& mappings)
    : executable_(target.directory()->ReadLink("exe").value_or("")) {
  const ProcDir& process = *target.directory();
  std::string_view last_loaded;
  for (const stack::Mapping& mapping : mappings) {
    const std::string_view name = FileNameOf(mapping.path);
    const bool is_program = IsExecutable(mapping);
    if (IsLibc(name)) libc_.push_back(mapping);
    if (mapping.offset != 0 || mapping.inode == 0 || mapping.path == last_loaded ||
        !(is_program || IsLibc(name) || name.starts_with("libnode.so"))) {
      continue;
    }
    last_loaded = mapping.path;
    const auto file = stack::OpenMappedFile(process, mapping, mappings, is_program);
    const auto first_address = file ? file->AddressOfOffset(0) : std::nullopt;
    if (!first_address) continue;
    is_go_ = is_go_ || file->Section(".go.buildinfo") != nullptr;
    // The C library's function is the one that a wrapper of the same name ends up in.
    files_.insert(IsLibc(name) ? files_.begin() : files_.end(),
                  {WantedSymbolsOf(*file), mapping.begin - *first_address});
  }
  is_node_ = ExtentOf(kNodeMark).begin != 0;
}

Program::Extent Program::ExtentOf(const char* name) const {
  for (const auto& [symbols, bias] : files_) {
    const auto symbol = symbols->find(name);
    if (symbol != symbols->end()) return {symbol->second.address + bias, symbol->second.size};
  }
  return {};
}

Address Program::Find(const char* name) { return ExtentOf(name).begin; }

bool Program::IsInside(const char* function, Address address) const {
  const Extent extent = ExtentOf(function);
  return address - extent.begin < extent.size;
}

bool Program::IsExecutable(const stack::Mapping& mapping) const {
  return executable_ == mapping.path + (mapping.deleted ? " (deleted)" : "");
}

bool Program::MayHoldLibuv(const stack::Mapping& mapping) const {
  const std::string_view name = FileNameOf(mapping.path);
  return IsExecutable(mapping) || name.starts_with("libuv.so") || name.starts_with("libnode.so");
}

std::vector<Address> Program::PollFunctions() const {
  std::vector<Address> functions;
  for (const char* name : kPollFunctions) {
    if (const Address function = ExtentOf(name).begin) functions.push_back(function);
  }
  return functions;
}

std::vector<Address> Program::PollSites(std::optional<Address> wait_pc) const {
  std::vector<Address> sites = PollFunctions();
  if (!wait_pc) {
    // Until the program shows how it polls, any raw system call may be a poll.
    const Address raw = ExtentOf(kRawSyscall).begin;
    if (!sites.empty() && raw != 0) sites.push_back(raw);
  } else if (stack::FindMapping(libc_, *wait_pc) == nullptr || IsInside(kRawSyscall, *wait_pc)) {
    // Elsewhere in the C library, the instruction may serve every blocking call.
    sites.push_back(*wait_pc);
  }
  return sites;
}

}  // namespace loopwatch::attach
