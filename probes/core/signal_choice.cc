#include "probes/core/signal_choice.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace loopwatch::probe {
namespace {

#if defined(__x86_64__)
constexpr std::pair kFirstDeferringKernel = {5, 10};
#elif defined(__aarch64__)
constexpr std::pair kFirstDeferringKernel = {5, 17};
#endif

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Up to four digits; -1 if there are none.
int TakeNumber(std::string_view& text) {
  int number = -1;
  while (!text.empty() && text[0] >= '0' && text[0] <= '9' && number < 1000) {
    number = (number < 0 ? 0 : number * 10) + (text[0] - '0');
    text.remove_prefix(1);
  }
  return number;
}

bool IsRealTime(int number) { return number >= SIGRTMIN && number <= SIGRTMAX; }

}  // namespace

bool IsSignalChoice(int choice) {
  return choice == kAnyUnusedSignal || choice == kNoSignal || IsRealTime(choice);
}

std::optional<int> ParseSignalChoice(std::string_view text) {
  if (text.empty() || text == "auto") return kAnyUnusedSignal;
  if (text == "off") return kNoSignal;
  const int base = TakePrefix(text, "SIGRTMIN+") || TakePrefix(text, "RTMIN+") ? SIGRTMIN : 0;
  const int offset = TakeNumber(text);
  if (offset < 0 || !text.empty() || !IsRealTime(base + offset)) return std::nullopt;
  return base + offset;
}

int ChoiceOrWarn(std::optional<int> choice) {
  constexpr std::string_view kWarning =
      "loopwatch: LOOPWATCH_SIGNAL must be auto, off or a real-time signal such as SIGRTMIN+10; "
      "running threads will not be sampled\n";
  static constinit std::atomic<bool> warned{false};
  if (!choice && !warned.exchange(true)) {
    syscall(SYS_write, STDERR_FILENO, kWarning.data(), kWarning.size());
  }
  return choice.value_or(kNoSignal);
}

bool DefersCpuTimers(std::string_view kernel_release) {
  const int major = TakeNumber(kernel_release);
  TakePrefix(kernel_release, ".");
  return std::pair(major, TakeNumber(kernel_release)) >= kFirstDeferringKernel;
}

}  // namespace loopwatch::probe
