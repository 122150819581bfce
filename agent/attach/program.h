#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/attach/target.h"
#include "agent/stack/memory_map.h"
#include "agent/stack/symbol_table.h"
#include "probes/v8/memory.h"

namespace loopwatch::attach {

using SymbolsByName = std::map<std::string, stack::Symbol, std::less<>>;

// What attach needs of the symbols of a process's executable, its C library and Node's library.
// A stripped file still exports them.
class Program final : public v8::Symbols {
 public:
  Program(const Target& target, const std::vector<stack::Mapping>& mappings);

  Address Find(const char* name) override;

  [[nodiscard]] bool IsNode() const { return is_node_; }
  // Go's scheduler polls from any thread and runs on while one blocks, so it has no loop to stall.
  [[nodiscard]] bool IsGo() const { return is_go_; }

  // Whether libuv's static data could be this file's.
  [[nodiscard]] bool MayHoldLibuv(const stack::Mapping& mapping) const;

  [[nodiscard]] std::vector<Address> PollFunctions() const;
  // Instructions of which each poll reaches one. `wait_pc` is where a thread was seen to sleep in
  // the poll, for programs that make the system call themselves.
  [[nodiscard]] std::vector<Address> PollSites(std::optional<Address> wait_pc) const;

 private:
  struct LoadedFile {
    std::shared_ptr<const SymbolsByName> symbols;
    Address bias = 0;  // From the file's addresses to those in memory.
  };
  struct Extent {
    Address begin = 0;
    Address size = 0;
  };

  // Empty for a symbol that no file has.
  [[nodiscard]] Extent ExtentOf(const char* name) const;
  [[nodiscard]] bool IsExecutable(const stack::Mapping& mapping) const;
  [[nodiscard]] bool IsInside(const char* function, Address address) const;

  std::string executable_;
  std::vector<LoadedFile> files_;
  std::vector<stack::Mapping> libc_;
  bool is_node_ = false;
  bool is_go_ = false;
};

}  // namespace loopwatch::attach
