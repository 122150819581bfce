#pragma once

#include <string>
#include <vector>

#include "agent/base/proc_dir.h"

namespace loopwatch::attach {

// How a process presents itself, for selectors.
struct ProcessNames {
  // Any script, its executable, its first argument and its comm.
  std::vector<std::string> programs;
  std::string command_line;  // Never logged or exported.
};

// Opens none of the process's own files, so it suits a scan of every process.
ProcessNames ReadProcessNames(const ProcDir& process);

// As its probe would name it.
std::string ReadProcessLabel(const ProcDir& process);

}  // namespace loopwatch::attach
