#include "agent/attach/process_scan.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "agent/attach/refusal.h"
#include "agent/attach/thread_files.h"

namespace loopwatch::attach {
namespace {

// A process may call exec at any age, but mostly does so when young.
constexpr std::uint64_t kYoungSteps = 4;
constexpr std::uint64_t kStepsBetweenLooksAtTheOld = 16;

bool MatchesGlob(const std::string& pattern, const std::string& text) {
  return pattern.empty() || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

}  // namespace

bool Matches(const AttachSelector& selector, const ProcessNames& names) {
  // A kernel thread has no command line.
  return !names.command_line.empty() && selector != AttachSelector{} &&
         MatchesGlob(selector.command_line, names.command_line) &&
         std::ranges::any_of(names.programs, [&](const std::string& name) {
           return MatchesGlob(selector.program, name);
         });
}

std::vector<ProcessScan::Selected> ProcessScan::Step(std::span<const AttachSelector> selectors) {
  std::vector<std::uint32_t> pids;
  if (!selectors.empty()) pids = NumberedEntries(AT_FDCWD, "/proc");
  std::erase(pids, static_cast<std::uint32_t>(getpid()));
  std::erase_if(known_, [&](const auto& entry) {
    const auto& [pid, known] = entry;
    return !std::ranges::binary_search(pids, pid) || (known.selected && !IsAlive(*known.directory));
  });

  std::vector<Selected> selected;
  for (const std::uint32_t pid : pids) {
    Known& known = known_[pid];
    const auto parent = known_.find(known.parent);
    const bool is_due = known.age < kYoungSteps ||
                        (known.age + pid) % kStepsBetweenLooksAtTheOld == 0 ||
                        (parent != known_.end() && parent->second.selected);
    if (!known.selected && is_due) Examine(pid, known, selectors);
    // One step of grace lets a process load its probe, and spares most that are short-lived.
    if (known.selected && known.age > 0)
      selected.push_back({static_cast<int>(pid), known.directory});
    ++known.age;
  }
  return selected;
}

void ProcessScan::Examine(std::uint32_t pid, Known& known,
                          std::span<const AttachSelector> selectors) {
  std::shared_ptr<const ProcDir> kept = std::exchange(known.directory, nullptr);
  std::optional<ProcDir> directory = ProcDir::Open(static_cast<int>(pid));
  const auto stat = directory ? ParseTaskStat(directory->Read("stat").value_or("")) : std::nullopt;
  if (!stat || stat->liveness == Liveness::kExited) return;
  if (stat->start_ticks != known.start_ticks) {
    known = {.start_ticks = stat->start_ticks};
    kept.reset();
  }
  known.parent = stat->parent;

  const auto parent = known_.find(known.parent);
  const ProcessNames names = ReadProcessNames(*directory);
  known.selected = (parent != known_.end() && parent->second.selected) ||
                   std::ranges::any_of(selectors, [&](const auto& x) { return Matches(x, names); });
  if (known.selected) {
    known.directory = kept ? kept : std::make_shared<const ProcDir>(std::move(*directory));
  }
}

void ProcessScan::Reconsider() {
  for (auto& [pid, known] : known_) {
    known.selected = false;
    known.age = 1;
  }
}

}  // namespace loopwatch::attach
