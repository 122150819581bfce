#include "agent/runtime/agent.h"

#include <exception>
#include <limits>
#include <utility>

#include "agent/runtime/endpoint.h"
#include "agent/runtime/pipeline.h"
#include "agent/runtime/routes.h"

namespace loopwatch::runtime {

class Agent::Parts {
 public:
  explicit Parts(const AgentOptions& options)
      : log(options.log),
        endpoint(log, [this] { return AgentRoutes(pipeline); }),
        pipeline(options, [this] { endpoint.Retry(); }) {}

  // The server's handlers ask the pipeline, whose loop in turn retries the server.
  ~Parts() { endpoint.Close(); }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  void WarnOfRetry(const std::string& event, const std::string& error) const {
    log({LogLevel::kWarning, event, "The agent will keep trying, but " + error + '.'});
  }

  Log log;
  Endpoint endpoint;
  Pipeline pipeline;
};

std::unique_ptr<Agent> Agent::Start(AgentOptions options, std::string& error) {
  try {
    if (!options.log) options.log = [](const LogEntry& /*entry*/) {};
    auto parts = std::make_unique<Parts>(options);
    if (options.use_runtime_dir && !parts->pipeline.ListenForProbes(error)) {
      if (!options.keep_trying) return nullptr;
      parts->WarnOfRetry("runtime_dir_unavailable", error);
    }
    parts->pipeline.Start();
    if (!parts->endpoint.Configure(options.settings, error)) {
      if (!options.keep_trying) return nullptr;
      parts->WarnOfRetry("listen_failed", error);
    }
    return std::unique_ptr<Agent>(new Agent(std::move(parts)));
  } catch (const std::exception& failure) {
    error = std::string("cannot start the agent's threads: ") + failure.what();
    return nullptr;
  }
}

Agent::Agent(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Agent::~Agent() = default;

void Agent::Adopt(UniqueFd connection) { parts_->pipeline.Adopt(std::move(connection)); }

void Agent::Reconfigure(Settings settings) {
  std::string error;
  if (!parts_->endpoint.Configure(settings, error)) parts_->WarnOfRetry("listen_failed", error);
  parts_->pipeline.Reconfigure(std::move(settings));
}

void Agent::CountReloadFailure() { parts_->pipeline.CountReloadFailure(); }
void Agent::Flush() { parts_->pipeline.Flush(); }

std::optional<std::size_t> Agent::CountLoops() { return parts_->pipeline.CountLoops(); }

std::optional<Snapshot> Agent::TakeSnapshot() {
  return parts_->pipeline.TakeSnapshot(/*with_peaks=*/false);
}

std::optional<std::vector<Stall>> Agent::Stalls() {
  return parts_->pipeline.Stalls(std::numeric_limits<std::size_t>::max());
}

std::uint16_t Agent::port() const { return parts_->endpoint.port(); }

}  // namespace loopwatch::runtime
