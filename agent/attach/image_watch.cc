#include "agent/attach/image_watch.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "agent/attach/epoll_source.h"
#include "agent/attach/libuv_source.h"
#include "agent/attach/probe_presence.h"
#include "agent/attach/process_name.h"
#include "agent/attach/refusal.h"
#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "probes/core/text_field.h"

namespace loopwatch::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxLoopsPerProcess = 256;
constexpr std::size_t kMaxNotes = 32;
constexpr Duration kUsualSurveyPause = 1s;
constexpr Duration kLongestSurveyPause = 30s;
// Surveys of a process with very many threads may take one part in this many of the time.
constexpr int kSurveyShare = 2000;
// A program may load a probe at any time.
constexpr unsigned kSurveysPerProbeCheck = 8;
constexpr unsigned kSurveysBeforeComplaining = 6;

}  // namespace

ImageWatch::ImageWatch(std::unique_ptr<Target> target, Reason reason, Services& services,
                       const std::atomic<bool>& ending)
    : target_(std::move(target)),
      reason_(reason),
      services_(services),
      name_(ReadProcessLabel(*target_->directory())),
      finder_(*target_, /*may_assume=*/reason == Reason::kNamed),
      registers_(*target_,
                 reason == Reason::kNamed ? services.ptrace_named : services.ptrace_selected,
                 ending, [this](const std::string& clause) {
                   Note(LogLevel::kWarning, "attach_degraded", clause);
                 }) {}

ImageWatch::~ImageWatch() {
  for (const auto& loop : loops_) loop->Close();
}

void ImageWatch::Run(int stop_fd) {
  Instant survey_due = Now();
  while (!target_->IsGone()) {
    if (Now() >= survey_due) {
      const Duration pause = Survey();
      survey_due = Now() + pause;
    }
    std::erase_if(loops_, [](const auto& loop) { return loop->has_ended(); });
    std::vector<pollfd> inputs = {{stop_fd, POLLIN}};
    for (const auto& loop : loops_) inputs.push_back({loop->connection(), POLLIN});
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(survey_due - Now());
    poll(inputs.data(), inputs.size(), static_cast<int>(std::max(wait, 0ms).count()));
    if (inputs[0].revents != 0) return;
    for (std::size_t i = 0; i < loops_.size(); ++i) {
      if (inputs[i + 1].revents != 0) loops_[i]->Answer();
    }
  }
}

// Returns the time until the next one.
Duration ImageWatch::Survey() {
  if (is_probed_) return kLongestSurveyPause;
  const Instant began = Now();
  ++surveys_;
  registers_.ReleaseUnused();
  Claims claims = left_alone_;
  for (const auto& loop : loops_) {
    loop->FindEnvironment();
    loop->AddClaims(claims);
  }
  std::vector<FoundLoop> found = finder_.Survey(std::move(claims));
  if (reason_ == Reason::kSelected &&
      (!found.empty() || (!loops_.empty() && surveys_ % kSurveysPerProbeCheck == 0))) {
    DropProbedLoops(found);
  }
  for (const FoundLoop& loop : found) Watch(loop);
  if (surveys_ == kSurveysBeforeComplaining && loops_.empty() && reason_ == Reason::kNamed) {
    Note(LogLevel::kWarning, "attach_no_loop",
         "still looking, since " + ExplainNoLoop(static_cast<int>(target_->pid())));
  }

  // One dear survey, as when symbols load, says nothing of the next.
  const Duration cost = Now() - began;
  const Duration usual_cost = std::min(cost, std::exchange(last_survey_cost_, cost));
  if (surveys_ < LoopFinder::kFirstSurveys) return LoopFinder::kFirstPause;
  if (surveys_ < kSurveysBeforeComplaining) return LoopFinder::kFirstPause * (1 << (surveys_ - 1));
  return std::clamp(usual_cost * kSurveyShare, kUsualSurveyPause, kLongestSurveyPause);
}

void ImageWatch::DropProbedLoops(std::vector<FoundLoop>& found) {
  const ProbePresence probes(*target_);
  is_probed_ = probes.CoversProcess();
  if (left_alone_.threads.size() > kMaxLoopsPerProcess) left_alone_ = {};
  const auto leave_alone = [&](std::uint32_t tid) {
    if (!probes.Covers(tid)) return false;
    Note(LogLevel::kInfo, "attach_left_to_probe", "a loop that has a probe is left to it");
    return true;
  };
  std::erase_if(found, [&](const FoundLoop& loop) {
    if (!leave_alone(loop.tid)) return false;
    left_alone_.Add(loop);
    return true;
  });
  for (const auto& loop : loops_) {
    if (leave_alone(loop->tid())) loop->Close();
  }
}

void ImageWatch::Watch(const FoundLoop& found) {
  if (loops_.size() >= kMaxLoopsPerProcess) {
    Note(LogLevel::kWarning, "attach_degraded",
         "only " + std::to_string(kMaxLoopsPerProcess) + " of its loops are watched");
    return;
  }
  Program& program = finder_.program();
  if (!walker_) walker_ = program.IsNode() ? ScriptWalker::Create(*target_, program) : nullptr;
  if (program.IsNode() && !*walker_) {
    Note(LogLevel::kWarning, "attach_degraded",
         "its V8 is not one that loopwatch can read from outside, so stacks are native and "
         "starvation shows as cpu; start it with the probe for JavaScript stacks");
  }
  if (found.libuv_loop != 0 && found.method == FoundLoop::Method::kSystemCalls) {
    Note(LogLevel::kInfo, "attach_degraded",
         "its libuv does not have the metrics of 1.45 and later, so only system calls are watched");
  }
  if (found.assumed) {
    Note(LogLevel::kWarning, "attach_assumed_loop",
         "no thread was seen to poll, so thread " + std::to_string(found.tid) +
             " is taken to owe its loop a turn");
  }

  const bool proves_turns = CanProveTurns(found);
  const bool lacks_registers = registers_.RouteFor(found.tid) == RegisterSource::Route::kNone;
  std::unique_ptr<LoopSource> source;
  if (found.method == FoundLoop::Method::kLibuvMetrics) {
    source = std::make_unique<LibuvSource>(*target_, found.libuv_loop, found.descriptor, found.tid);
  } else {
    source = std::make_unique<EpollSource>(*target_, program, found);
  }
  UniqueFd agent_end;
  const auto loop =
      AttachedLoop::Register({*target_, registers_, walker_->get()}, std::move(source),
                             found.libuv_loop, HelloFor(found, proves_turns), agent_end);
  if (!loop) {
    if (errno == ESRCH) return;
    Note(LogLevel::kWarning, "attach_degraded", "a loop is not watched: " + ErrorText(errno));
    return;
  }
  if (!proves_turns) loop->ReportMissing(abi::kMissingTurnProof);
  if (lacks_registers) loop->ReportMissing(abi::kMissingCpuSamples);
  if (program.IsNode() && !*walker_) loop->ReportMissing(abi::kMissingScriptStacks);
  loop->FindEnvironment();
  loops_.push_back(loop);
  services_.adopt(std::move(agent_end));
  lookout_.Add(loop);
}

bool ImageWatch::CanProveTurns(const FoundLoop& found) {
  const std::optional<std::string> obstacle = finder_.ExplainUnprovenTurns(found);
  if (obstacle) {
    Note(LogLevel::kWarning, "attach_degraded",
         "only utilisation and stalls spent asleep are reported, as a loop that is stuck on a CPU "
         "cannot be told from a busy one: " +
             *obstacle);
  }
  return !obstacle;
}

abi::Hello ImageWatch::HelloFor(const FoundLoop& found, bool proves_turns) {
  struct stat pid_namespace {};
  stat("/proc/self/ns/pid", &pid_namespace);
  abi::Hello hello{.magic = abi::kHelloMagic,
                   .version = abi::kVersion,
                   .traits = abi::kWantsDoorbell | abi::kRingsAgent,
                   .pid_namespace = pid_namespace.st_ino,
                   .pid = target_->pid()};
  if (found.tid == target_->pid()) hello.traits |= abi::kMainThread;
  if (*walker_) hello.traits |= abi::kRunsScript;
  if (found.method != FoundLoop::Method::kLibuvMetrics) hello.traits |= abi::kUncountedTurns;
  if (!proves_turns) hello.traits |= abi::kUtilizationOnly;
  probe::SetText(hello.runtime, finder_.RuntimeOf(found));
  probe::SetText(hello.source, "attach");
  probe::SetText(hello.process_name, name_);
  return hello;
}

// Says each thing once.
void ImageWatch::Note(LogLevel level, const char* event, const std::string& clause) {
  if (noted_.size() >= kMaxNotes || !noted_.insert(clause).second) return;
  services_.log({level,
                 event,
                 name_ + " (pid " + std::to_string(target_->pid()) + "): " + clause + '.',
                 {{"process", name_}, {"pid", std::int64_t{target_->pid()}}}});
}

}  // namespace loopwatch::attach
