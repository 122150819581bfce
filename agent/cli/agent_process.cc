#include "agent/cli/agent_process.h"

#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "agent/attach/attacher.h"
#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/cli/config_reloader.h"
#include "agent/cli/waiting.h"
#include "agent/export/log_writer.h"
#include "agent/export/stall_text.h"
#include "agent/runtime/agent.h"

namespace loopwatch::cli {
namespace {

UniqueFd OpenAgentSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

class AgentProcess {
 public:
  explicit AgentProcess(const AgentPlan& plan) : plan_(plan) {}

  bool Start() {
    const ConfigReloader::Outcome first = config_.Reload(/*asked=*/false);
    writer_.Configure(config_.settings().log_format, config_.settings().log_level);
    for (const LogEntry& note : plan_.notes) log_(note);
    if (config_.watch_error() != 0) {
      log_({LogLevel::kWarning, "config_not_watched",
            "Changes to " + plan_.sources.file + " may go unnoticed (" +
                ErrorText(config_.watch_error()) + "); send the agent SIGHUP to reload it."});
    }
    runtime_dir_ = config_.settings().runtime_dir;
    std::string error;
    agent_ = runtime::Agent::Start({.settings = config_.settings(),
                                    .log = log_,
                                    .dropped_log_lines = [this] { return writer_.dropped_lines(); },
                                    .use_runtime_dir = !has_given(),
                                    .keep_trying = plan_.supervisor >= 0 || has_given()},
                                   error);
    if (!agent_) {
      log_({LogLevel::kError, "start_failed", "The agent cannot start: " + error});
      return false;
    }
    if (first == ConfigReloader::Outcome::kFailed) ReportBadFile();
    TellSupervisor();
    return plan_.subject == Subject::kCommand || StartAttaching();
  }

  void Serve() {
    for (;;) {
      const int given_gone = has_given() ? attacher_->finished_fd() : -1;
      std::array<pollfd, 4> inputs = {{{signals_.get(), POLLIN},
                                       {plan_.supervisor, POLLIN},
                                       {config_.fd(), POLLIN},
                                       {given_gone, POLLIN}}};
      const std::optional<Instant> due = config_.due();
      poll(inputs.data(), inputs.size(), due ? MillisecondsUntil(*due) : -1);
      if (inputs[0].revents != 0 && !OnSignal()) return;
      if (inputs[1].revents != 0 && !OnSupervisor()) return;
      if (inputs[2].revents != 0) config_.OnEvents(Now());
      if (inputs[3].revents != 0) return;
      if (due && *due <= Now()) Reload(/*asked=*/false);
    }
  }

  void Finish() {
    agent_->Flush();
    if (plan_.subject == Subject::kProbesAndSelected) return;
    const std::optional<Snapshot> snapshot = agent_->TakeSnapshot();
    if (const auto summary = snapshot ? exporter::SummaryEntry(*snapshot) : std::nullopt) {
      log_(*summary);
    }
  }

 private:
  [[nodiscard]] bool has_given() const { return plan_.subject == Subject::kGivenProcesses; }

  [[nodiscard]] Settings AttachSettings() const {
    Settings settings = config_.settings();
    if (has_given()) settings.attach.clear();
    return settings;
  }

  // False if every given process was refused.
  bool StartAttaching() {
    // A tracer that is suspended during a capture would hold its target.
    const sigset_t suspend = SetOfSignal(SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspend, nullptr);
    attacher_.emplace(attach::AttacherOptions{
        .settings = AttachSettings(),
        .log = log_,
        .adopt = [this](UniqueFd connection) { agent_->Adopt(std::move(connection)); },
        .ptrace = plan_.may_stop_given});
    bool has_work = !has_given();
    for (const int pid : plan_.given_pids) {
      const std::optional<std::string> refusal = attacher_->Attach(pid);
      if (refusal) log_({LogLevel::kError, "attach_refused", *refusal});
      has_work = has_work || !refusal;
    }
    return has_work;
  }

  // Both return whether to go on.
  bool OnSignal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof(signal)) != sizeof(signal)) return true;
    // A person's attach must not outlive the terminal that it was started from.
    if (signal.ssi_signo != SIGHUP || has_given()) return false;
    Reload(/*asked=*/true);
    return true;
  }

  bool OnSupervisor() {
    char question = 0;
    if (recv(plan_.supervisor, &question, 1, 0) != 1) return false;
    const std::optional<std::size_t> loops = agent_->CountLoops();
    if (!loops) return true;
    TellSupervisor();
    // The first question comes when most commands have started.
    const bool is_first = !std::exchange(was_asked_, true);
    if (is_first && plan_.subject == Subject::kCommand && *loops == 0 && !HasSeries()) {
      log_({LogLevel::kWarning, "no_loop_yet",
            "No event loop is watched yet. Probes reach Node.js, and dynamically linked programs "
            "that wait in epoll; see `loopwatch doctor PID`."});
    }
    return true;
  }

  // Those of a loop that has gone count too.
  [[nodiscard]] bool HasSeries() const {
    const std::optional<Snapshot> snapshot = agent_->TakeSnapshot();
    return snapshot && !snapshot->loops.empty();
  }

  void TellSupervisor() const {
    if (plan_.supervisor >= 0) send(plan_.supervisor, "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  void Reload(bool asked) {
    if (plan_.sources.file.empty()) {
      log_({LogLevel::kWarning, "nothing_to_reload", "There is no configuration file to reload."});
    }
    const ConfigReloader::Outcome outcome = config_.Reload(asked);
    if (outcome == ConfigReloader::Outcome::kFailed) ReportBadFile();
    if (outcome != ConfigReloader::Outcome::kChanged) return;
    const Settings& settings = config_.settings();
    writer_.Configure(settings.log_format, settings.log_level);
    agent_->Reconfigure(settings);
    if (attacher_) attacher_->Reconfigure(AttachSettings());
    log_({LogLevel::kInfo, "config_reloaded", "Reloaded " + plan_.sources.file + '.'});
    if (settings.runtime_dir != runtime_dir_) {
      log_({LogLevel::kWarning, "restart_needed", "A change of runtime_dir takes a restart."});
    }
  }

  void ReportBadFile() {
    agent_->CountReloadFailure();
    log_({LogLevel::kError, "config_reload_failed",
          "Keeping the settings in force, since the file is not valid: " + config_.fault()});
  }

  const AgentPlan& plan_;
  UniqueFd signals_ = OpenAgentSignals();
  ConfigReloader config_{plan_.sources, plan_.settings};
  exporter::LogWriter writer_{plan_.settings.log_format, plan_.settings.log_level};
  Log log_ = writer_.log();
  std::string runtime_dir_;
  bool was_asked_ = false;
  std::unique_ptr<runtime::Agent> agent_;
  std::optional<attach::Attacher> attacher_;
};

}  // namespace

bool CanBeReread(const std::string& file) {
  std::error_code missing;
  return !file.starts_with("/dev/fd/") && !file.starts_with("/proc/") && file != "/dev/stdin" &&
         !std::filesystem::is_other(file, missing);
}

AgentPlan PlanAgent(config::Sources sources, Settings settings) {
  if (!CanBeReread(sources.file)) sources.file.clear();
  AgentPlan plan{.sources = std::move(sources), .settings = std::move(settings)};
  for (const std::string& sentence : config::MisspelledVariables()) {
    plan.notes.push_back({LogLevel::kWarning, "unknown_variable", sentence});
  }
  return plan;
}

void PrepareProcessForAgent() {
  // Each watched loop takes a few descriptors.
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
  }
  // Left to itself, malloc raises this after one big reply and then keeps the memory of the next.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

int ServeAgent(const AgentPlan& plan) {
  PrepareProcessForAgent();
  AgentProcess process(plan);
  if (!process.Start()) return EXIT_FAILURE;
  process.Serve();
  process.Finish();
  return EXIT_SUCCESS;
}

}  // namespace loopwatch::cli
