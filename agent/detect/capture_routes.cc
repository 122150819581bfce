#include "agent/detect/capture_routes.h"

#include "agent/model/observations.h"

namespace loopwatch::detect {

std::vector<UnavailableRoute> UnavailableRoutes(const ProcessAccess& access,
                                                std::uint32_t missing) {
  const auto when = [missing](abi::Missing bit, std::string_view reason) {
    return (missing & bit) != 0 ? reason : std::string_view();
  };
  constexpr std::string_view kUnknownNode =
      "this Node.js is not one whose insides loopwatch knows; upgrade loopwatch";
  const std::array<std::string_view, kCaptureRoutes.size()> reasons = {
      access.threads,
      access.throttling,
      access.memory,
      access.symbols,
      when(abi::kMissingCpuSamples,
           "a running thread cannot be sampled: a probe needs a free real-time signal, and attach "
           "needs perf events or leave to use ptrace"),
      when(abi::kMissingScriptStacks, kUnknownNode),
      when(abi::kMissingNativeCallStacks, kUnknownNode),
      when(abi::kMissingQueueCounters, kUnknownNode),
      when(abi::kMissingGcTime, "collections cannot be timed; start the process with the probe"),
      when(abi::kMissingTurnProof,
           "the kernel refuses the perf events that prove a turn; start the process with a probe")};
  std::vector<UnavailableRoute> unavailable;
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    if (!reasons[i].empty()) unavailable.push_back({kCaptureRoutes[i], std::string(reasons[i])});
  }
  return unavailable;
}

}  // namespace loopwatch::detect
