#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/unique_fd.h"
#include "agent/model/log_entry.h"
#include "agent/model/settings.h"
#include "agent/model/snapshot.h"
#include "agent/model/stall.h"

namespace loopwatch::runtime {

struct AgentOptions {
  Settings settings;
  Log log;
  std::function<std::uint64_t()> dropped_log_lines;
  // Whether probes may register through the runtime directory, beside Agent::Adopt.
  bool use_runtime_dir = true;
  // A port or runtime directory that cannot be had is logged and retried, not an error of Start.
  bool keep_trying = false;
  // Called on the agent's loop: once during a stall, when it has a culprit or a settled verdict,
  // and once when its report is final.
  std::function<void(const Stall&)> on_stall;
};

// The whole pipeline, on threads of its own. Every method may be called from any thread but the
// agent's own, and none changes process-wide state.
class Agent {
 public:
  // Returns null and says why in `error`, leaving nothing behind.
  static std::unique_ptr<Agent> Start(AgentOptions options, std::string& error);
  ~Agent();
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  // Takes one end of a connection on which a loop registers as probes/abi/registration.h says.
  void Adopt(UniqueFd connection);

  // Applies everything but the runtime directory and the log's settings.
  void Reconfigure(Settings settings);
  void CountReloadFailure();

  // Reads the loops a last time, waits briefly for stacks, and logs the stalls that still go on.
  void Flush();

  // These are empty if the agent's loop does not answer in time.
  std::optional<std::size_t> CountLoops();
  std::optional<Snapshot> TakeSnapshot();
  std::optional<std::vector<Stall>> Stalls();  // Newest first.

  // The port that the HTTP server has, which is useful after asking for port 0; 0 without one.
  [[nodiscard]] std::uint16_t port() const;

 private:
  class Parts;
  explicit Agent(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace loopwatch::runtime
