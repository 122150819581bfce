#include "agent/attach/attacher.h"

#include <sys/eventfd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "agent/attach/attached_process.h"
#include "agent/attach/perf_events.h"
#include "agent/attach/process_scan.h"
#include "agent/attach/refusal.h"
#include "agent/base/threads.h"

namespace loopwatch::attach {
namespace {

constexpr Duration kScanPause = std::chrono::milliseconds(500);
constexpr std::size_t kMaxSelectedProcesses = 256;

}  // namespace

class Attacher::Parts {
 public:
  explicit Parts(AttacherOptions options)
      : services_{std::move(options.log), std::move(options.adopt), options.ptrace} {}

  ~Parts() {
    {
      const std::lock_guard lock(mutex_);
      ending_ = true;
    }
    changed_.notify_one();
    if (scanner_.joinable()) scanner_.join();
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  std::optional<std::string> Attach(int pid) {
    if (named_.contains(pid)) return std::nullopt;
    std::string fault;
    const std::shared_ptr<const ProcDir> directory = OpenProcess(pid, fault);
    if (!directory || !OpenTarget(pid, directory, fault)) return RefusalSentence(pid, fault);
    KeepPerfReady();
    CountNamed(+1);
    try {
      named_.try_emplace(pid, pid, directory, Reason::kNamed, services_,
                         [this] { CountNamed(-1); });
    } catch (const std::system_error& error) {
      CountNamed(-1);
      return RefusalSentence(pid, error.what());
    }
    return std::nullopt;
  }

  void Reconfigure(const Settings& settings) {
    services_.ptrace_selected = settings.attach_ptrace;
    {
      const std::lock_guard lock(mutex_);
      selectors_ = settings.attach;
    }
    changed_.notify_one();
    if (settings.attach.empty() || scanner_.joinable()) return;
    KeepPerfReady();
    scanner_ = StartThread("lw-select", [this] { Scan(); });
  }

  [[nodiscard]] int finished_fd() const { return finished_.get(); }

 private:
  using Processes = std::map<std::shared_ptr<const ProcDir>, AttachedProcess>;

  void KeepPerfReady() {
    if (!idle_perf_event_) idle_perf_event_ = OpenIdlePerfEvent();
  }

  void CountNamed(int change) {
    const std::lock_guard lock(mutex_);
    named_alive_ += change;
    eventfd_t ignored = 0;
    eventfd_read(finished_.get(), &ignored);
    if (named_alive_ == 0) eventfd_write(finished_.get(), 1);
  }

  void Scan() {
    ProcessScan scan;
    Processes processes;
    std::vector<AttachSelector> selectors;
    std::unique_lock lock(mutex_);
    while (!ending_) {
      if (std::exchange(selectors, selectors_) != selectors_) scan.Reconsider();
      lock.unlock();
      Follow(scan.Step(selectors), processes);
      lock.lock();
      const auto is_news = [&] { return ending_ || selectors != selectors_; };
      changed_.wait_for(lock, selectors.empty() ? std::chrono::hours(1) : kScanPause, is_news);
    }
  }

  void Follow(const std::vector<ProcessScan::Selected>& selected, Processes& processes) {
    Processes still_selected;
    for (const auto& process : selected) {
      still_selected.insert(processes.extract(process.directory));
    }
    processes = std::move(still_selected);
    std::string fault;
    for (const auto& [pid, directory] : selected) {
      if (processes.size() >= kMaxSelectedProcesses && !processes.contains(directory)) {
        fault = "the selectors match more than " + std::to_string(kMaxSelectedProcesses);
        continue;
      }
      try {
        processes.try_emplace(directory, pid, directory, Reason::kSelected, services_, [] {});
      } catch (const std::system_error& error) {
        fault = error.what();
      }
    }
    if (std::exchange(last_fault_, fault) != fault && !fault.empty()) {
      services_.log(
          {LogLevel::kWarning, "attach_limit", "Some processes are not watched: " + fault + '.'});
    }
  }

  Services services_;
  UniqueFd finished_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  UniqueFd idle_perf_event_;
  std::string last_fault_;  // The scanner's.

  std::mutex mutex_;  // Guards the next three.
  std::vector<AttachSelector> selectors_;
  int named_alive_ = 0;
  bool ending_ = false;

  std::condition_variable changed_;
  std::map<int, AttachedProcess> named_;
  std::thread scanner_;
};

Attacher::Attacher(AttacherOptions options) {
  const Settings settings = options.settings;
  parts_ = std::make_unique<Parts>(std::move(options));
  parts_->Reconfigure(settings);
}

Attacher::~Attacher() = default;

std::optional<std::string> Attacher::Attach(int pid) { return parts_->Attach(pid); }

void Attacher::Reconfigure(const Settings& settings) { parts_->Reconfigure(settings); }

int Attacher::finished_fd() const { return parts_->finished_fd(); }

Outlook Survey(int pid) {
  Outlook outlook;
  const std::shared_ptr<const ProcDir> directory = OpenProcess(pid, outlook.problem);
  const auto target = directory ? OpenTarget(pid, directory, outlook.problem) : nullptr;
  if (!target) return outlook;
  LoopFinder finder(*target, /*may_assume=*/true);
  Claims claims;
  for (unsigned i = 0; i < LoopFinder::kFirstSurveys; ++i) {
    if (i > 0) std::this_thread::sleep_for(LoopFinder::kFirstPause);
    for (const FoundLoop& loop : finder.Survey(claims)) {
      claims.Add(loop);
      outlook.loops.push_back({finder.RuntimeOf(loop), !finder.ExplainUnprovenTurns(loop)});
    }
  }
  if (outlook.loops.empty()) outlook.problem = ExplainNoLoop(pid);
  return outlook;
}

}  // namespace loopwatch::attach
