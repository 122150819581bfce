#include "agent/cli/doctor_command.h"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

#include "agent/attach/attacher.h"
#include "agent/attach/thread_files.h"
#include "agent/base/access.h"
#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/cli/diagnosis.h"
#include "agent/cli/machine_checks.h"
#include "agent/cli/probe_traces.h"
#include "agent/collect/process_reader.h"
#include "agent/detect/capture_routes.h"
#include "agent/http/client.h"

namespace loopwatch::cli {
namespace {

constexpr const char* kHowToAddProbe =
    "start the program with `loopwatch run`, or with a probe and the agent's LOOPWATCH_RUNTIME_DIR";

struct AgentAnswer {
  std::vector<LoopFacts> loops;
  std::string obstacle;
};

std::vector<LoopFacts> ParseLoopList(const std::string& body) {
  std::vector<LoopFacts> loops;
  const auto list = nlohmann::json::parse(body);
  for (const auto& loop : list.at("loops")) {
    loops.push_back({loop.at("process"), loop.at("loop"), loop.at("pid"), loop.at("runtime"),
                     loop.at("source")});
    for (const auto& lack : loop.at("unavailable")) {
      loops.back().unavailable.emplace(lack.at("route"), lack.at("reason"));
    }
  }
  return loops;
}

AgentAnswer AskAgent(const std::optional<ListenAddress>& address) {
  if (!address) return {.obstacle = "`listen` is off"};
  const std::optional<http::Reply> reply = http::Get(*address, "/api/v1/loops");
  if (!reply) return {.obstacle = ErrorText(errno) + "; if one runs, pass doctor its --listen"};
  if (reply->status == 403) {
    return {.obstacle = "it lists loops only through loopback; let it listen on every address"};
  }
  if (reply->status == 500) return {.obstacle = "it reports a fault of its own; see its log"};
  try {
    return {.loops = ParseLoopList(reply->body)};
  } catch (const nlohmann::json::exception&) {
    return {.obstacle = "the reply, with status " + std::to_string(reply->status) +
                        ", is no list of loops; another program may have the port"};
  }
}

std::string DiagnoseMachine(const Settings& settings, const AgentAnswer& agent) {
  std::vector<Finding> findings = {{"answers", agent.obstacle}};
  if (agent.obstacle.empty()) {
    findings.push_back({"watches a loop", agent.loops.empty() ? kHowToAddProbe : ""});
  }
  const std::string place = settings.listen ? " at " + ListenAddressText(*settings.listen) : "";
  return SectionText("This machine, for this user", CheckMachine()) + '\n' +
         SectionText("The agent" + place, findings) + LoopSections(agent.loops);
}

// A probe reports the id that its process has in its own pid namespace.
int InnermostPid(const ProcDir& process, int pid) {
  const auto main_thread = static_cast<std::uint32_t>(pid);
  return ParseInteger<int>(attach::ReadStatusField(process, main_thread, "NSpid:")).value_or(pid);
}

// For a process whose agent, if it has one, cannot be asked.
std::vector<Finding> ProbedAbilities(ProcDir process, const ProbeTraces& traces) {
  const bool has_same_rights = static_cast<bool>(OpenAt(process.fd(), "maps"));
  ProcessAccess access = collect::ProcessReader(std::make_shared<const ProcDir>(std::move(process)))
                             .CheckAccess(Now());
  // The probe names its agent to Yama, and not this process.
  if (has_same_rights && ReadYamaScope() == 1) access.memory.clear();
  LoopFacts loop{.runtime = traces.is_node ? "node" : ""};
  for (const UnavailableRoute& lack : detect::UnavailableRoutes(access, traces.missing)) {
    loop.unavailable.emplace(lack.route, lack.reason);
  }
  std::vector<Finding> findings = AbilitiesOf(loop);
  findings.insert(
      findings.begin(),
      {"an agent watches it", traces.is_watched ? ""
                                                : "start `loopwatch agent` with the process's "
                                                  "LOOPWATCH_RUNTIME_DIR; the rest then holds"});
  return findings;
}

std::vector<Finding> UnprobedAbilities(int pid) {
  const attach::Outlook outlook = attach::Survey(pid);
  std::vector<Finding> findings = {{"a probe is seen on a loop", kHowToAddProbe},
                                   {"attach finds a loop", outlook.problem}};
  if (outlook.loops.empty()) return findings;
  const bool sees_turns = std::ranges::all_of(outlook.loops, &attach::Outlook::Loop::sees_turns);
  findings.push_back({"attach sees lag and stalls",
                      sees_turns ? ""
                                 : "a busy loop cannot be told from a stuck one without perf "
                                   "events' breakpoints; allow them, or use a probe"});
  findings.push_back(CheckPerfEvents());
  return findings;
}

std::string DiagnoseProcess(int pid, AgentAnswer agent) {
  std::optional<ProcDir> process = ProcDir::Open(pid);
  const int listed_as = process ? InnermostPid(*process, pid) : pid;
  // Each container has a pid 1, so the id alone does not prove that a listed loop is this one's.
  // In a sidecar, though, the id that the agent lists is all that the user has.
  const bool lacks_probe = listed_as != pid && SurelyLacksProbe(*process);
  std::erase_if(agent.loops, [&](const LoopFacts& loop) {
    if (loop.source == "attach") return std::cmp_not_equal(loop.pid, pid);
    return lacks_probe || std::cmp_not_equal(loop.pid, listed_as);
  });
  const std::string name = "Process " + std::to_string(pid);
  if (!agent.loops.empty()) return name + ", as its agent sees it\n" + LoopSections(agent.loops);
  if (!process) {
    throw std::runtime_error("no process " + std::to_string(pid) +
                             " is visible here; in a pod, run doctor without a process id");
  }
  if (const std::optional<ProbeTraces> traces = FindProbeTraces(*process, Now())) {
    return SectionText(name + " has a probe; for an agent with this user's rights",
                       ProbedAbilities(std::move(*process), *traces));
  }
  return SectionText(name, UnprobedAbilities(pid));
}

}  // namespace

std::string Diagnose(const Settings& settings, std::optional<int> pid) {
  AgentAnswer agent = AskAgent(settings.listen);
  return pid ? DiagnoseProcess(*pid, std::move(agent)) : DiagnoseMachine(settings, agent);
}

}  // namespace loopwatch::cli
