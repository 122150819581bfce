#include "probes/core/turn_clock.h"

#include <array>

#include "probes/core/raw_file.h"

namespace loopwatch::probe {

void TurnClock::AskKernel() {
  if (counter_ != Counter::kUnknown) return;
  std::array<char, 8> buffer{};
  const bool trusted = ReadRaw("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                               buffer) == "tsc\n";
  counter_ = trusted ? Counter::kTrusted : Counter::kUntrusted;
}

}  // namespace loopwatch::probe
