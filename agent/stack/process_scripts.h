#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "agent/base/proc_dir.h"
#include "agent/model/raw_sample.h"
#include "agent/model/stack.h"
#include "agent/stack/script.h"
#include "agent/stack/shared_files.h"
#include "probes/abi/inline_map.h"

namespace loopwatch::stack {

using OnUnusedMap = std::function<void(const std::string& script, const std::string& problem)>;

// The scripts of one process. The first two arguments must outlive it.
class ProcessScripts {
 public:
  ProcessScripts(const ProcDir& process, SharedFiles<Script>& shared, OnUnusedMap on_unused_map);

  Stack Describe(std::span<const ScriptFrame> frames);

 private:
  struct Known {
    std::shared_ptr<Script> script;  // Null if the file has nothing to add.
    bool has_unknown_lines = false;  // It was compiled in memory, and there is no map.
  };

  Known& Find(const std::string& name);
  Known Load(const std::string& name);
  std::shared_ptr<Script> LoadFromMemory(const abi::InlineMap& map, const std::string& path);

  const ProcDir& process_;
  SharedFiles<Script>& shared_;
  OnUnusedMap on_unused_map_;
  std::optional<WallTime> started_;
  std::map<std::string, Known> scripts_;
  std::uint64_t bytes_from_memory_ = 0;  // Of the maps among them.
};

}  // namespace loopwatch::stack
