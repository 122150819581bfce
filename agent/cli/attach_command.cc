#include "agent/cli/attach_command.h"

#include <poll.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <string>
#include <utility>

#include "agent/attach/attacher.h"
#include "agent/attach/refusal.h"
#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/cli/waiting.h"
#include "agent/export/log_text.h"
#include "agent/export/log_writer.h"
#include "agent/export/stall_text.h"
#include "agent/runtime/agent.h"

namespace loopwatch::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kOnceWatch = 1s;
// A large program's symbols may take this much longer to load.
constexpr Duration kOnceGrace = 4s;
constexpr Duration kOnceStep = 100ms;

bool LacksExplanation(const Stall& stall) {
  return stall.state == StallState::kOngoing && !LiesOutsideProcess(stall.cause) &&
         (stall.cause == Cause::kUnknown || !stall.culprit);
}

// Until each process has been watched for a while and each stall in progress has its culprit.
void WatchForAMoment(runtime::Agent& agent, const attach::Attacher& attacher, Duration threshold) {
  const Duration watch = std::max(kOnceWatch, threshold * 2);
  const Instant latest = Now() + watch + kOnceGrace;
  Instant enough = Now() + watch * 2;
  std::size_t loops = 0;
  pollfd finished{attacher.finished_fd(), POLLIN};
  while (poll(&finished, 1, MillisecondsUntil(Now() + kOnceStep)) <= 0 && Now() < latest) {
    const std::size_t listed = agent.TakeSnapshot().value_or(Snapshot{}).loops.size();
    if (std::exchange(loops, listed) < listed) enough = Now() + watch;
    if (Now() >= enough &&
        std::ranges::none_of(agent.Stalls().value_or(std::vector<Stall>()), LacksExplanation)) {
      return;
    }
  }
}

LogEntry VerdictOnStalls(const std::vector<Stall>& stalls) {
  const auto rank = [](const Stall& x) {
    return std::pair(x.state == StallState::kOngoing, x.duration);
  };
  const Stall& worst = *std::ranges::max_element(stalls, {}, rank);
  const bool is_ongoing = worst.state == StallState::kOngoing;
  LogEntry entry = exporter::StallEntry(
      worst, {.kind = is_ongoing ? Notice::Kind::kOngoing : Notice::Kind::kEnded});
  entry.level = LogLevel::kWarning;
  if (stalls.size() > 1) {
    entry.details.push_back("It stalled " + std::to_string(stalls.size()) + " times meanwhile.");
  }
  return entry;
}

LogEntry VerdictOnTurningLoop(const LoopReport& loop) {
  const double utilization = loop.utilization.value_or(0);
  const std::string name = loop.process + '/' + loop.loop;
  const std::string busy = std::to_string(std::lround(utilization * 100)) + "% busy";
  LogEntry entry{LogLevel::kInfo, "no_stall", name + " did not stall: " + busy};
  entry.fields = {{"process", loop.process},
                  {"loop", loop.loop},
                  {"pid", std::int64_t{loop.pid}},
                  {"utilization", utilization}};
  if (loop.lag && loop.turns) {
    entry.message += ", p99 lag " + DescribeDuration(FromSeconds(loop.recent_lag.p99));
  } else if (!loop.lag && utilization > 0.1) {
    entry.level = LogLevel::kWarning;
    entry.event = "no_verdict";
    entry.message = name + " is " + busy + ", and whether it turns meanwhile cannot be seen";
  }
  return entry;
}

LogEntry VerdictOn(const LoopReport& loop, const std::vector<Stall>& stalls) {
  std::vector<Stall> own;
  std::ranges::copy_if(stalls, std::back_inserter(own), [&](const Stall& x) {
    return x.process == loop.process && x.loop == loop.loop;
  });
  return own.empty() ? VerdictOnTurningLoop(loop) : VerdictOnStalls(own);
}

}  // namespace

int AttachOnce(const std::vector<int>& pids, Settings settings, bool ptrace) {
  // A tracer that is suspended during a capture would hold its target.
  const sigset_t suspend = SetOfSignal(SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &suspend, nullptr);
  settings.listen.reset();
  settings.attach.clear();
  exporter::LogWriter writer(settings.log_format, settings.log_level);
  const Log log = writer.log();
  std::string error;
  const auto agent = runtime::Agent::Start({.settings = settings,
                                            .log = [](const LogEntry& /*told in the verdict*/) {},
                                            .dropped_log_lines = [] { return 0; },
                                            .use_runtime_dir = false},
                                           error);
  if (!agent) {
    log({LogLevel::kError, "start_failed", "The agent cannot start: " + error});
    return EXIT_FAILURE;
  }
  attach::Attacher attacher(
      {.settings = settings,
       .log =
           [&log](LogEntry entry) {
             if (entry.event != "attach_no_loop") log(std::move(entry));
           },
       .adopt = [&agent](UniqueFd connection) { agent->Adopt(std::move(connection)); },
       .ptrace = ptrace});
  bool complete = true;
  const auto refuse = [&](const std::string& sentence) {
    log({LogLevel::kError, "attach_refused", sentence});
    complete = false;
  };
  std::vector<int> attached;
  for (const int pid : pids) {
    if (const std::optional<std::string> refusal = attacher.Attach(pid)) {
      refuse(*refusal);
    } else {
      attached.push_back(pid);
    }
  }
  if (attached.empty()) return EXIT_FAILURE;

  WatchForAMoment(*agent, attacher, settings.threshold);
  const std::vector<LoopReport> loops = agent->TakeSnapshot().value_or(Snapshot{}).loops;
  const std::vector<Stall> stalls = agent->Stalls().value_or(std::vector<Stall>());
  for (const LoopReport& loop : loops) {
    std::cout << exporter::LogText(VerdictOn(loop, stalls), settings.log_format, WallNow());
    std::erase(attached, static_cast<int>(loop.pid));
  }
  for (const int pid : attached) refuse(attach::RefusalSentence(pid, attach::ExplainNoLoop(pid)));
  return std::cout.flush() && complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace loopwatch::cli
