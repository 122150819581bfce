#include "agent/runtime/pipeline.h"

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "agent/base/clock.h"

namespace loopwatch::runtime {
namespace {

constexpr Duration kWaitForStacks = std::chrono::seconds(10);
constexpr Duration kWaitForStacksAtExit = std::chrono::seconds(2);
// Many loops are reported in slices, between which the detector gets its turn.
constexpr Duration kReportingPerTurn = std::chrono::milliseconds(2);

}  // namespace

Pipeline::Pipeline(const AgentOptions& options, Task chores)
    : settings_(options.settings),
      dropped_log_lines_(options.dropped_log_lines),
      outside_chores_(std::move(chores)),
      started_(WallNow()),
      casebook_(options.log, options.on_stall, drops_),
      stacks_(loop_, options.log),
      patrol_(loop_, bureau_, roster_, [this] { DoChores(); }),
      reception_(loop_, options.log, drops_,
                 [this](collect::Registration registration, UniqueFd connection) {
                   return Admit(std::move(registration), std::move(connection));
                 }) {}

Pipeline::~Pipeline() { loop_.Stop(); }

bool Pipeline::ListenForProbes(std::string& error) {
  return reception_.Listen(settings_.runtime_dir, error);
}

std::optional<std::string> Pipeline::Admit(collect::Registration registration,
                                           UniqueFd connection) {
  if (patrol_.size() >= Roster::kMaxLoops) {
    return "one agent watches at most " + std::to_string(Roster::kMaxLoops) + " loops";
  }
  patrol_.Add(std::move(registration), std::move(connection), settings_);
  return std::nullopt;
}

void Pipeline::DoChores() {
  const Instant now = Now();
  reception_.Maintain(now);
  roster_.ForgetOldSeries(now);
  casebook_.StopWaiting(now - kWaitForStacks, now);
  outside_chores_();
}

void Pipeline::Adopt(UniqueFd connection) {
  loop_.Post([this, held = std::make_shared<UniqueFd>(std::move(connection))] {
    reception_.Take(std::move(*held));
  });
}

void Pipeline::Reconfigure(Settings settings) {
  loop_.Post([this, settings = std::move(settings)] {
    settings_ = settings;
    ++reloads_.config_reloads;
    reloads_.last_reload_succeeded = true;
    patrol_.Configure(settings_);
  });
}

void Pipeline::CountReloadFailure() {
  loop_.Post([this] {
    ++reloads_.config_reload_failures;
    reloads_.last_reload_succeeded = false;
  });
}

void Pipeline::Flush() {
  // A turn of the loop comes first, in which it hears of the processes that have just gone.
  if (!loop_.Call([] { return true; })) return;
  loop_.Post([this] { patrol_.LookAtAll(); });
  const Instant deadline = Now() + kWaitForStacksAtExit;
  while (loop_.Call([this] { return casebook_.IsWaiting(); }).value_or(false) && Now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  loop_.Call([this] {
    casebook_.Adjourn(Now());
    return true;
  });
}

std::optional<std::size_t> Pipeline::CountLoops() {
  return loop_.Call([this] { return patrol_.size(); });
}

template <typename Ask>
auto Pipeline::AskAfresh(Ask ask) {
  return loop_.Call([this, ask] {
    patrol_.Refresh();
    return ask();
  });
}

Snapshot Pipeline::SnapshotWithoutLoops() {
  Snapshot snapshot{.time = WallNow(),
                    .compatible_metrics = settings_.compatible_metrics,
                    .culprits = casebook_.Culprits(),
                    .agent = reloads_};
  AgentReport& agent = snapshot.agent;
  host_.Report(agent);
  casebook_.Report(agent);
  agent.loops = patrol_.size();
  agent.accepting_probes = reception_.accepting();
  Drops drops = drops_;
  drops.Count(Drop::kLogLines, dropped_log_lines_ ? dropped_log_lines_() : 0);
  drops.Count(Drop::kTasks, loop_.failed_tasks());
  agent.drops = drops.List();
  return snapshot;
}

std::optional<Snapshot> Pipeline::TakeSnapshot(bool with_peaks) {
  std::optional<Snapshot> snapshot = AskAfresh([this] { return SnapshotWithoutLoops(); });
  if (!snapshot) return std::nullopt;
  snapshot->loops.reserve(snapshot->agent.loops);
  for (std::optional<Roster::Labels> after = Roster::Labels(); after;) {
    auto slice = loop_.Call([this, after = *after, with_peaks] {
      std::vector<LoopReport> reports;
      auto next = roster_.Report(after, with_peaks, Now() + kReportingPerTurn, reports);
      return std::pair(std::move(reports), std::move(next));
    });
    if (!slice) return std::nullopt;
    std::move(slice->first.begin(), slice->first.end(), std::back_inserter(snapshot->loops));
    after = std::move(slice->second);
  }
  return snapshot;
}

std::optional<std::vector<Stall>> Pipeline::Stalls(std::size_t limit) {
  auto shared = AskAfresh([this] { return casebook_.Stalls(); });
  if (!shared) return std::nullopt;
  std::sort(shared->begin(), shared->end(), [](auto& a, auto& b) { return a->id > b->id; });
  std::vector<Stall> stalls;
  for (const auto& stall : *shared) {
    // No limit hides a stall that is going on.
    if (stalls.size() < limit || stall->state == StallState::kOngoing) stalls.push_back(*stall);
  }
  return stalls;
}

std::optional<std::shared_ptr<const Stall>> Pipeline::FindStall(std::uint64_t id) {
  return AskAfresh([this, id] { return casebook_.Find(id); });
}

std::optional<std::vector<Stall>> Pipeline::UnhealthyStalls() {
  return AskAfresh([this] { return casebook_.Unhealthy(); });
}

std::optional<std::vector<Culprit>> Pipeline::Culprits() {
  return AskAfresh([this] { return casebook_.Culprits(); });
}

std::optional<Profile> Pipeline::TakeProfile() {
  return AskAfresh([this] {
    return Profile{started_, std::max<Duration>(WallNow() - started_, Duration::zero()),
                   casebook_.ProfileEntries()};
  });
}

Duration Pipeline::TimeSinceLastRound() const { return Now() - patrol_.last_round(); }

}  // namespace loopwatch::runtime
