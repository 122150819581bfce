// The agent's side of probes/abi/inline_map.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/proc_dir.h"
#include "probes/abi/inline_map.h"

namespace loopwatch::stack {

std::optional<abi::InlineMap> InlineMapOf(std::string_view script_name);

// The map's URL. Empty if it is too long, has moved, or the process's memory may not be read.
std::string ReadInlineMap(const ProcDir& process, const abi::InlineMap& map);

}  // namespace loopwatch::stack
