// The main thread of a process that is an agent: signals, reloads and an orderly end.
#pragma once

#include <string>
#include <vector>

#include "agent/config/load.h"
#include "agent/model/log_entry.h"
#include "agent/model/settings.h"

namespace loopwatch::cli {

// What the agent watches.
enum class Subject {
  kProbesAndSelected,  // `agent`
  kCommand,            // `run`
  kGivenProcesses,     // `attach`
};

struct AgentPlan {
  config::Sources sources;  // Its file, if any, is watched and read again.
  Settings settings;        // In force until the file gives others.
  Subject subject = Subject::kProbesAndSelected;
  std::vector<int> given_pids;
  bool may_stop_given = false;  // With ptrace, briefly, for a stack.
  std::vector<LogEntry> notes;  // Logged first.
  // A socket to the supervisor, if there is one. The agent sends a byte when it is ready and one
  // for each byte that it gets while its loop turns, and it ends when the socket does.
  int supervisor = -1;
};

// False for a pipe or a descriptor's name, which gives its contents only once.
bool CanBeReread(const std::string& file);

AgentPlan PlanAgent(config::Sources sources, Settings settings);

// Sets the process-wide limits that an agent needs. ServeAgent does so itself.
void PrepareProcessForAgent();

// Runs until SIGINT or SIGTERM, or until the given processes have gone. Returns the exit status.
int ServeAgent(const AgentPlan& plan);

}  // namespace loopwatch::cli
