#include "probes/core/turn_clock.h"

#include <array>
#include <atomic>

#include "probes/core/clock.h"
#include "probes/core/raw_file.h"

namespace loopwatch::probe {
namespace {

enum class Counter : std::uint8_t { kUnknown, kTrusted, kUntrusted };
constinit std::atomic<Counter> g_counter{Counter::kUnknown};

}  // namespace

void TurnClock::AskKernel() {
  if (g_counter != Counter::kUnknown) return;
  std::array<char, 8> buffer{};
  const bool trusted = ReadRaw("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                               buffer) == "tsc\n";
  g_counter = trusted ? Counter::kTrusted : Counter::kUntrusted;
}

std::uint64_t TurnClock::ReadNs() {
  if (g_counter.load(std::memory_order_relaxed) != Counter::kTrusted) return probe::NowNs();
  return estimate_.ReadNs(ReadCounter, probe::NowNs);
}

}  // namespace loopwatch::probe
