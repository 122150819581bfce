#include <loopwatch/agent.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <exception>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#include "agent/base/files.h"
#include "agent/config/load.h"
#include "agent/config/values.h"
#include "agent/embed/host_link.h"
#include "agent/embed/public_reports.h"

namespace loopwatch {
namespace {

Settings SettingsOf(const AgentOptions& options) {
  config::Sources sources = config::SourcesFromEnvironment();
  sources.variables.erase("runtime_dir");  // It is the probes' alone here.
  if (!options.config_file.empty()) sources.file = options.config_file;
  if (!options.listen.empty()) sources.flags["listen"] = options.listen;
  if (options.threshold != Duration::zero()) {
    sources.flags["threshold"] = config::DurationText(options.threshold);
  }
  return config::Load(sources);
}

}  // namespace

// Shared with the readers of metrics, which may outlive the agent.
class Agent::Running {
 public:
  explicit Running(AgentOptions options) {
    // If the host has closed stdin, stdout or stderr, no descriptor of ours may take that number:
    // the host's output could reach a socket, and libuv aborts when it closes one below 3.
    const std::vector<UniqueFd> held = HoldStandardDescriptors();
    Settings settings = SettingsOf(options);
    host_ = std::make_unique<embed::HostLink>(std::move(options), std::move(settings));
    std::string error;
    pipeline_ = runtime::Agent::Start(host_->PipelineOptions(), error);
    if (!pipeline_) throw std::runtime_error(error);
  }

  void StartCallbacks() { host_->StartCallbacks(); }

  // The child of a fork has none of the threads, and may have their locks for ever.
  [[nodiscard]] bool Forked() const { return getpid() != owner_; }

  // `use` is not called once the agent is stopping.
  template <typename Use>
  void WithPipeline(Use use) {
    if (Forked() || stopping_) return;
    const std::shared_lock lock(mutex_);
    if (pipeline_) use(*pipeline_);
  }

  void Stop() {
    if (Forked()) {
      (void)pipeline_.release();  // NOLINT(bugprone-unused-return-value)
      (void)host_.release();      // NOLINT(bugprone-unused-return-value)
      return;
    }
    try {
      pipeline_->Flush();
    } catch (const std::exception&) {  // Out of memory: the last reports are lost, not the host.
    }
    stopping_ = true;
    {
      const std::lock_guard lock(mutex_);
      pipeline_.reset();
    }
    host_.reset();  // Without the lock, which a last callback may want.
  }

 private:
  pid_t owner_ = getpid();
  std::atomic<bool> stopping_ = false;  // Or readers that overlap would keep the lock for good.
  std::shared_mutex mutex_;
  std::unique_ptr<embed::HostLink> host_;
  std::unique_ptr<runtime::Agent> pipeline_;
};

Agent::Agent(AgentOptions options) {
  try {
    running_ = std::make_shared<Running>(std::move(options));
    running_->WithPipeline([this](const runtime::Agent& pipeline) { port_ = pipeline.port(); });
    running_->StartCallbacks();
  } catch (const std::exception& failure) {
    error_ = failure.what();
  }
}

Agent::~Agent() {
  if (running_) running_->Stop();
}

MetricsReader Agent::metrics_reader() const {
  return [running = running_] {
    std::optional<Snapshot> snapshot;
    if (running)
      running->WithPipeline([&](runtime::Agent& pipeline) { snapshot = pipeline.TakeSnapshot(); });
    return snapshot ? embed::MetricsOf(*snapshot) : std::vector<Metric>();
  };
}

int Agent::Connect() noexcept {
  int result = -ENOTCONN;
  const auto connect = [&result](runtime::Agent& pipeline) {
    const std::vector<UniqueFd> held = HoldStandardDescriptors();
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      result = -errno;
      return;
    }
    UniqueFd for_probe(ends[0]);
    pipeline.Adopt(UniqueFd(ends[1]));
    result = for_probe.release();
  };
  try {
    if (running_) running_->WithPipeline(connect);
  } catch (const std::exception&) {
    result = -ENOMEM;
  }
  return result;
}

}  // namespace loopwatch
