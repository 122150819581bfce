#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/runtime/agent.h"
#include "agent/runtime/casebook.h"
#include "agent/runtime/event_loop.h"
#include "agent/runtime/patrol.h"
#include "agent/runtime/reception.h"
#include "agent/runtime/roster.h"

namespace loopwatch::runtime {

// Everything that lives on the agent's loop, and the questions that other threads may put to it.
// Their answers are empty if the loop does not give them in time.
class Pipeline {
 public:
  // `chores` runs on the loop every few seconds.
  Pipeline(const AgentOptions& options, Task chores);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Before Start.
  bool ListenForProbes(std::string& error);
  void Start() { loop_.Start(); }

  void Adopt(UniqueFd connection);
  void Reconfigure(Settings settings);
  void CountReloadFailure();
  void Flush();

  std::optional<std::size_t> CountLoops();
  std::optional<Snapshot> TakeSnapshot(bool with_peaks);
  std::optional<std::vector<Stall>> Stalls(std::size_t limit);              // Newest first.
  std::optional<std::shared_ptr<const Stall>> FindStall(std::uint64_t id);  // Null unless kept.
  std::optional<std::vector<Stall>> UnhealthyStalls();
  std::optional<std::vector<Culprit>> Culprits();
  std::optional<Profile> TakeProfile();
  [[nodiscard]] Duration TimeSinceLastRound() const;

 private:
  std::optional<std::string> Admit(collect::Registration registration, UniqueFd connection);
  void DoChores();
  // Runs `ask` on the loop, with the stalls in progress brought up to that moment.
  template <typename Ask>
  auto AskAfresh(Ask ask);
  Snapshot SnapshotWithoutLoops();

  EventLoop loop_;
  Settings settings_;
  std::function<std::uint64_t()> dropped_log_lines_;
  Task outside_chores_;
  WallTime started_;
  AgentReport reloads_;
  Drops drops_;
  HostWatch host_;
  Casebook casebook_;
  StackWorker stacks_;
  Bureau bureau_{casebook_, stacks_, host_, drops_};
  Roster roster_{bureau_};
  Patrol patrol_;
  Reception reception_;
};

}  // namespace loopwatch::runtime
