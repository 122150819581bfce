// The supervisor's decisions, as functions of plain values.
#pragma once

#include <string_view>

#include "agent/model/time.h"

namespace loopwatch::cli {

struct ReceivedSignal {
  int number = 0;
  bool from_command = false;
  bool sent_to_group = false;        // As everything from the terminal is.
  bool shares_process_group = true;  // With the command.
};

// False if the command has had the signal already.
bool ShouldForward(const ReceivedSignal& signal);

bool IsTerminalStop(int signal);

// What to type instead of a program that cannot be run. Empty unless the mistake is a usual one.
std::string_view AdviceOnProgram(std::string_view program);

// How long to wait before starting a failed agent again.
class RestartBackoff {
 public:
  Duration DelayAfter(Duration lifetime);

 private:
  Duration next_{};
};

}  // namespace loopwatch::cli
