#include "probes/preload/host.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>

#include "probes/core/clock.h"
#include "probes/core/environment.h"
#include "probes/core/process_name.h"
#include "probes/core/signal_choice.h"
#include "probes/core/text_field.h"
#include "probes/core/thread_id.h"

// Null unless the host is Node.js.
extern "C" {
[[gnu::weak]] void node_module_register(void* module);
[[gnu::weak]] void* uv_default_loop();
[[gnu::weak]] int uv_backend_fd(const void* loop);
}

namespace loopwatch::probe {
namespace {

struct Host {
  pid_t pid = 0;
  std::atomic<std::uint64_t> startup_begin_ns{0};  // 0 once start-up is over.
  std::optional<int> signal_choice;
  ProcessName name{};
  // One more than a link takes, so that it refuses a longer path rather than use a part.
  std::array<char, kMaxRuntimeDirBytes + 1> runtime_dir{};
};
constinit Host g_host;

}  // namespace

void LearnHost() {
  LearnForkedHost();
  g_host.name = FindProcessName();
  g_host.signal_choice = ParseSignalChoice(Variable(kSignalVariable));
  SetText(g_host.runtime_dir, Variable(abi::kRuntimeDirVariable));
}

void LearnForkedHost() {
  g_host.pid = getpid();
  g_host.startup_begin_ns = NowNs();
}

bool IsHostProcess() { return getpid() == g_host.pid; }

bool HostIsNode() {
  return node_module_register != nullptr && uv_default_loop != nullptr && uv_backend_fd != nullptr;
}

// Only the main thread may ask for the default loop, which the first call creates.
bool IsNodeMainLoop(int fd) { return IsMainThread() && fd == uv_backend_fd(uv_default_loop()); }

LoopDescription DescribeHostLoop(std::uint64_t now_ns) {
  const bool main = IsMainThread();
  const std::uint64_t startup_begin_ns = main ? g_host.startup_begin_ns.load() : 0;
  return {.runtime = "epoll",
          .source = "preload",
          .process_name = g_host.name.data(),
          .runtime_dir = g_host.runtime_dir.data(),
          .traits = main ? abi::kMainThread : 0U,
          .startup_begin_ns = startup_begin_ns != 0 ? startup_begin_ns : now_ns};
}

void EndHostStartup() {
  if (IsMainThread()) g_host.startup_begin_ns = 0;
}

int HostSignalChoice() { return ChoiceOrWarn(g_host.signal_choice); }

}  // namespace loopwatch::probe
