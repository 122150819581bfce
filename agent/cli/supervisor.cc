#include "agent/cli/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <utility>

#include "agent/base/files.h"
#include "agent/cli/agent_child.h"
#include "agent/cli/group_witness.h"
#include "agent/cli/supervision_rules.h"
#include "agent/cli/waiting.h"
#include "agent/config/fault.h"

namespace loopwatch::cli {
namespace {

// As shells use them.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;
constexpr int kSignalStatusBase = 128;

// Blocks every signal for good. A blocked signal is queued even if it is ignored, and even for
// pid 1, so dispositions stay as the command should inherit them.
class SupervisorSignals {
 public:
  SupervisorSignals() {
    sigfillset(&all_);
    sigprocmask(SIG_SETMASK, &all_, &inherited_mask_);
    // While this one is ignored, children leave no status.
    inherited_child_action_ = std::signal(SIGCHLD, SIG_DFL);
  }

  [[nodiscard]] std::optional<siginfo_t> Next(AgentChild& agent) const {
    agent.Tick(Now());
    return AwaitSignal(all_, agent.next_tick());
  }

  void RestoreForCommand() const {
    std::signal(SIGCHLD, inherited_child_action_);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
  }

 private:
  sigset_t all_{};
  sigset_t inherited_mask_{};
  sighandler_t inherited_child_action_;
};

// Lets one blocked signal act on this process.
void SufferSignal(int signal) {
  const sigset_t set = SetOfSignal(signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

int ReportCannotRun(const std::string& program) {
  const int error = errno;
  const std::string advice(AdviceOnProgram(program));
  std::cerr << "loopwatch: cannot run " + config::Quoted(program) + ": " + ErrorText(error) +
                   (advice.empty() ? "" : "; " + advice) + '\n';
  return error == ENOENT ? kNotFound : kCannotExecute;
}

[[noreturn]] void BecomeCommand(std::vector<std::string> command, const Variables& added,
                                pid_t supervisor, const SupervisorSignals& signals) {
  // SIGKILL cannot be forwarded, yet whoever sends it means the command.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) raise(SIGKILL);
  for (const auto& [name, value] : added) setenv(name.c_str(), value.c_str(), 1);
  // With these, systemd names the one process that its sockets and its watchdog are for.
  for (const char* const name : {"LISTEN_PID", "WATCHDOG_PID"}) {
    const char* const pid = std::getenv(name);
    if (pid != nullptr && pid == std::to_string(supervisor)) {
      setenv(name, std::to_string(getpid()).c_str(), 1);
    }
  }
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  signals.RestoreForCommand();
  execvp(arguments[0], arguments.data());
  _exit(ReportCannotRun(command[0]));
}

// The command stays in the supervisor's process group, so it has the terminal as it would alone,
// also in a pipeline.
class CommandChild {
 public:
  explicit CommandChild(pid_t pid) : pid_(pid) {}

  void OnSignal(const siginfo_t& signal) {
    if (IsTerminalStop(signal.si_signo)) asked_to_stop_ = signal.si_signo;
    if (signal.si_signo == SIGCONT) asked_to_stop_ = 0;
    if (ShouldForward({.number = signal.si_signo,
                       .from_command = signal.si_code <= 0 && signal.si_pid == pid_,
                       .sent_to_group = witness_.AlsoGot(signal),
                       .shares_process_group = getpgid(pid_) == getpgrp()})) {
      kill(pid_, signal.si_signo);
    }
  }

  // Reaps every child, which as pid 1 includes all orphans. Returns the command's final status.
  std::optional<int> Reap(AgentChild& agent) {
    std::optional<int> end;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      const bool ended = WIFEXITED(status) || WIFSIGNALED(status);
      if (ended) agent.OnExit(pid, status, Now());
      if (ended) witness_.OnExit(pid);
      if (pid != pid_) continue;
      if (ended) end = status;
      stopped_by_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    return end;
  }

  // A shell takes the terminal back only when its own child stops. Any other stop is not copied:
  // whoever continues the command would leave the supervisor stopped.
  void StopIfSuspended() {
    if (stopped_by_ == 0) return;
    // A program that reads Ctrl-Z as a key stops itself alone.
    if (asked_to_stop_ == 0 && IsTerminalStop(stopped_by_) && OpenAt(AT_FDCWD, "/dev/tty")) {
      asked_to_stop_ = stopped_by_;
    }
    if (asked_to_stop_ == 0) return;
    stopped_by_ = 0;
    SufferSignal(std::exchange(asked_to_stop_, 0));
  }

 private:
  pid_t pid_;
  // Started after the command, so that a signal from before that is forwarded.
  GroupWitness witness_;
  int asked_to_stop_ = 0;
  int stopped_by_ = 0;
};

int FollowCommand(pid_t pid, AgentChild& agent, const SupervisorSignals& signals) {
  CommandChild command(pid);
  for (;;) {
    const std::optional<siginfo_t> signal = signals.Next(agent);
    if (!signal) continue;
    if (signal->si_signo != SIGCHLD) {
      command.OnSignal(*signal);
    } else if (const std::optional<int> status = command.Reap(agent)) {
      return *status;
    }
    command.StopIfSuspended();
  }
}

}  // namespace

int SuperviseAgent(AgentPlan plan) {
  const SupervisorSignals signals;
  AgentChild agent(std::move(plan), [] {});
  for (int signal = 0; signal != SIGINT && signal != SIGTERM;) {
    signal = signals.Next(agent).value_or(siginfo_t{}).si_signo;
    if (signal == SIGHUP) agent.Signal(SIGHUP);
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      agent.OnExit(pid, status, Now());
    }
  }
  agent.Finish();
  return EXIT_SUCCESS;
}

int SuperviseCommand(const std::vector<std::string>& command, const Variables& added,
                     AgentPlan plan, std::function<void()> clean_up) {
  const SupervisorSignals signals;
  AgentChild agent(std::move(plan), std::move(clean_up));
  agent.AwaitReady();

  const pid_t supervisor = getpid();
  const pid_t pid = fork();
  if (pid == 0) BecomeCommand(command, added, supervisor, signals);
  int status = pid < 0 ? W_EXITCODE(ReportCannotRun(command[0]), 0) : 0;
  agent.ReleaseInherited();
  if (pid > 0) status = FollowCommand(pid, agent, signals);
  agent.Finish();
  return status;
}

void EndLike(int wait_status) {
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the command's.
  std::signal(signal, SIG_DFL);
  SufferSignal(signal);
  _exit(kSignalStatusBase + signal);  // Pid 1 cannot kill itself.
}

}  // namespace loopwatch::cli
