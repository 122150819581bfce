#include "agent/cli/commands.h"

#include <cstdlib>
#include <iostream>

#include "agent/cli/agent_process.h"
#include "agent/cli/attach_command.h"
#include "agent/cli/descriptors.h"
#include "agent/cli/doctor_command.h"
#include "agent/cli/run_command.h"
#include "agent/cli/supervisor.h"
#include "agent/config/yaml_file.h"

namespace loopwatch::cli {
namespace {

int PrintResult(const std::string& text) {
  return std::cout << text << std::flush ? EXIT_SUCCESS : EXIT_FAILURE;
}

int CheckConfig(const config::Sources& sources) {
  for (const std::string& sentence : config::MisspelledVariables()) {
    std::cerr << "loopwatch: " << sentence << '\n';
  }
  return PrintResult(config::YamlText(config::Load(sources)));
}

// A sidecar that exited over a bad file would make its whole pod unready. So the agent starts
// without the file, and meets it as it would in a reload.
int SuperviseAgentAlone(const config::Sources& sources) {
  config::Sources required = sources;
  if (CanBeReread(sources.file)) required.file.clear();
  return SuperviseAgent(PlanAgent(sources, config::Load(required)));
}

int AttachToGiven(const Invocation& invocation) {
  const Settings settings = config::Load(invocation.sources);
  if (invocation.once) {
    PrepareProcessForAgent();
    return AttachOnce(invocation.pids, settings, !invocation.no_ptrace);
  }
  AgentPlan plan = PlanAgent(invocation.sources, settings);
  plan.subject = Subject::kGivenProcesses;
  plan.given_pids = invocation.pids;
  plan.may_stop_given = !invocation.no_ptrace;
  return ServeAgent(plan);
}

}  // namespace

int Execute(const Invocation& invocation) {
  const config::Sources& sources = invocation.sources;
  FillStandardDescriptors();
  switch (invocation.action) {
    case Action::kPrint:
      return PrintResult(invocation.text);
    case Action::kCheckConfig:
      return CheckConfig(sources);
    case Action::kRun:
      RunWatched(invocation.command, sources);
    case Action::kAgent:
      if (invocation.supervise) return SuperviseAgentAlone(sources);
      return ServeAgent(PlanAgent(sources, config::Load(sources)));
    case Action::kDoctor:
      return PrintResult(Diagnose(config::Load(sources), invocation.pids.empty()
                                                             ? std::nullopt
                                                             : std::optional(invocation.pids[0])));
    case Action::kAttach:
      return AttachToGiven(invocation);
  }
  return EXIT_FAILURE;
}

}  // namespace loopwatch::cli
