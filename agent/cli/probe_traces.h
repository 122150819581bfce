#pragma once

#include <cstdint>
#include <optional>

#include "agent/base/proc_dir.h"
#include "agent/model/time.h"

namespace loopwatch::cli {

// What a process's probe has left in its loop records.
struct ProbeTraces {
  bool is_node = false;
  bool is_watched = false;    // An agent has read a record lately.
  std::uint32_t missing = 0;  // Bits of abi::Missing.
};

// Empty if the process has no record, or its descriptors cannot be read. Disturbs nothing.
std::optional<ProbeTraces> FindProbeTraces(const ProcDir& process, Instant now);

// False in doubt, as when its mappings cannot be read.
bool SurelyLacksProbe(const ProcDir& process);

}  // namespace loopwatch::cli
