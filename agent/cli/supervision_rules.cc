#include "agent/cli/supervision_rules.h"

#include <algorithm>
#include <csignal>
#include <utility>

namespace loopwatch::cli {

bool ShouldForward(const ReceivedSignal& signal) {
  // What the command sends to its parent or its group must not come back to it.
  if (signal.from_command) return false;
  // A second SIGCONT is harmless, and it ends a stop that was forwarded after the first.
  return signal.number == SIGCONT || !signal.sent_to_group || !signal.shares_process_group;
}

bool IsTerminalStop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

std::string_view AdviceOnProgram(std::string_view program) {
  if (program.find('=') < program.find_first_of("/ ")) return "set variables before `loopwatch`";
  if (program.find(' ') < program.find('/')) {
    return "give the program and its arguments as separate words, or use `sh -c`";
  }
  for (const std::string_view suffix : {".js", ".cjs", ".mjs", ".ts"}) {
    if (program.ends_with(suffix)) return "to run a script, put `node` before it";
  }
  return "";
}

Duration RestartBackoff::DelayAfter(Duration lifetime) {
  constexpr Duration kSoundLifetime = std::chrono::seconds(10);
  constexpr Duration kShortestDelay = std::chrono::milliseconds(50);
  constexpr Duration kLongestDelay = std::chrono::seconds(5);
  if (lifetime >= kSoundLifetime) next_ = Duration::zero();
  return std::exchange(next_, std::clamp(2 * next_, kShortestDelay, kLongestDelay));
}

}  // namespace loopwatch::cli
