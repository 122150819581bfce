// The embedded agent through its public headers alone. Not in namespace loopwatch, whose functions
// are left out of stacks.
#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <loopwatch/agent.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <stdexcept>
#include <thread>

namespace {

using namespace std::chrono_literals;
using loopwatch::Agent;
using loopwatch::AgentOptions;
using loopwatch::ManualLoop;
using loopwatch::StallReport;
using testing::HasSubstr;

AgentOptions Quiet(std::function<void(const StallReport&)> on_stall = {}) {
  return {.listen = "off",
          .threshold = 20ms,
          .on_stall = std::move(on_stall),
          .log = [](loopwatch::Severity /*severity*/, const std::string& /*message*/) {}};
}

void Turn(const ManualLoop& loop) {
  loop.Wait([] { poll(nullptr, 0, 1); });
}

[[gnu::noinline]] void WaitForDisk() { poll(nullptr, 0, 80); }
[[gnu::noinline]] void WaitForPeer() { poll(nullptr, 0, 500); }

// Stalls the loop again and again until `done`, or for 20 seconds. Returns `done`.
bool StallUntil(const ManualLoop& loop, const std::atomic<bool>& done,
                void (*block)() = WaitForDisk) {
  for (const auto end = std::chrono::steady_clock::now() + 20s;
       !done && std::chrono::steady_clock::now() < end;) {
    Turn(loop);
    block();
  }
  return done;
}

bool Blames(void (*block)(), const std::string& function) {
  std::atomic<bool> blamed = false;
  Agent agent(Quiet([&](const StallReport& stall) {
    const auto is_wanted = [&](const auto& frame) { return frame.function == function; };
    if (stall.culprit && std::ranges::any_of(stall.stack, is_wanted)) blamed = true;
  }));
  return StallUntil(ManualLoop({"api", &agent}), blamed, block);
}

bool ListsALoop(const Agent& agent) {
  return std::ranges::any_of(agent.metrics_reader()(), [](const loopwatch::Metric& metric) {
    return metric.name == "loopwatch_loop_info" && !metric.series.empty();
  });
}

auto CountOf(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

std::vector<sighandler_t> SignalHandlers() {
  std::vector<sighandler_t> handlers(NSIG);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0)
      handlers[static_cast<std::size_t>(number)] = action.sa_handler;
  }
  return handlers;
}

int ExitCodeOfChild(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(EmbeddedAgent, ReturnsABusyPortAsAnErrorAndItsLoopsRunOn) {
  const Agent first({"127.0.0.1:0"});
  ASSERT_EQ(first.error(), "");
  const std::string address = "127.0.0.1:" + std::to_string(first.port());
  const auto descriptors = CountOf("/proc/self/fd");
  Agent second({address});
  EXPECT_THAT(second.error(), HasSubstr(address));
  EXPECT_EQ(CountOf("/proc/self/fd"), descriptors);
  EXPECT_TRUE(second.metrics_reader()().empty());
  EXPECT_EQ(ManualLoop({"api", &second}).Wait([] { return 7; }), 7);
}

TEST(EmbeddedAgent, NamesABadSetting) {
  EXPECT_THAT(Agent({.listen = "nowhere"}).error(), HasSubstr("nowhere"));
  EXPECT_THAT(Agent({.threshold = -5ms}).error(), HasSubstr("threshold"));
  EXPECT_THAT(Agent({.config_file = "/missing.yaml"}).error(), HasSubstr("/missing.yaml"));
}

TEST(EmbeddedAgent, LeavesNoDescriptorAndChangesNoSignal) {
  (void)Agent(Quiet());  // libuv keeps one pipe for the process.
  const auto descriptors = CountOf("/proc/self/fd");
  const auto handlers = SignalHandlers();
  {
    std::atomic<bool> reported = false;
    AgentOptions options = Quiet([&](const StallReport& /*stall*/) { reported = true; });
    options.listen = "127.0.0.1:0";
    Agent agent(options);
    EXPECT_TRUE(
        StallUntil(ManualLoop({.agent = &agent, .signal = LOOPWATCH_SIGNAL_OFF}), reported));
    EXPECT_EQ(SignalHandlers(), handlers);
  }
  EXPECT_EQ(CountOf("/proc/self/fd"), descriptors);
}

TEST(EmbeddedAgent, TakesNoSignalThatIsMeantForTheHost) {
  AgentOptions options = Quiet();
  options.listen = "127.0.0.1:0";
  const Agent agent(options);
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);
  EXPECT_EQ(sigwaitinfo(&wanted, nullptr), SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
}

TEST(EmbeddedAgent, TwoShareNothing) {
  std::atomic<bool> reported = false;
  std::atomic<bool> other_reported = false;
  {
    Agent agent(Quiet([&](const StallReport& stall) { reported = stall.loop == "api"; }));
    const Agent other(Quiet([&](const StallReport& /*stall*/) { other_reported = true; }));
    EXPECT_TRUE(StallUntil(ManualLoop({"api", &agent}), reported));
  }
  EXPECT_FALSE(other_reported);
}

TEST(EmbeddedAgent, MayBeDestroyedBeforeItsLoopsAndReaders) {
  auto agent = std::make_unique<Agent>(Quiet());
  const ManualLoop loop({"api", agent.get()});
  const loopwatch::MetricsReader read = agent->metrics_reader();
  EXPECT_FALSE(read().empty());
  std::array<std::future<void>, 8> scrapers;
  for (std::future<void>& scraper : scrapers) {
    scraper = std::async(std::launch::async, [&] {
      while (!read().empty()) continue;
    });
  }
  Turn(loop);
  WaitForDisk();
  agent.reset();
  for (std::future<void>& scraper : scrapers) scraper.get();
  WaitForDisk();
  EXPECT_GE(loop.RecentLag(), 80ms);
}

TEST(EmbeddedAgent, DeliversTheLastStallBeforeItGoes) {
  StallReport last;
  {
    Agent agent(Quiet([&](const StallReport& stall) { last = stall; }));
    const ManualLoop loop({"api", &agent});
    Turn(loop);
    while (!ListsALoop(agent)) Turn(loop);
    WaitForDisk();
    loop.Pause();
  }
  EXPECT_FALSE(last.ongoing);
  EXPECT_GE(last.duration, 80ms);
}

TEST(LogCallback, FindsTheAgentConstructed) {
  std::atomic<int> seen_port = 0;
  int port = 0;
  {
    const Agent agent({.listen = "127.0.0.1:0", .log = [&](auto /*severity*/, auto& /*message*/) {
                         if (!agent.metrics_reader()().empty()) seen_port = agent.port();
                       }});
    port = agent.port();
    ASSERT_NE(port, 0);
    for (int ms = 0; ms < 20'000 && seen_port == 0; ++ms) poll(nullptr, 0, 1);
  }
  EXPECT_EQ(seen_port, port);
}

TEST(StallCallback, IsNotCalledForShortTurns) {
  AgentOptions options = Quiet([](const StallReport& /*stall*/) { ADD_FAILURE(); });
  options.threshold = 1min;
  Agent agent(options);
  const ManualLoop loop({"api", &agent});
  for (int turn = 0; turn < 50; ++turn) Turn(loop);
}

TEST(StallCallback, NamesTheCulpritWhileTheLoopIsStillStuck) {
  std::atomic<bool> named = false;
  Agent agent(Quiet([&](const StallReport& stall) {
    if (stall.ongoing && stall.culprit && stall.culprit->function == "WaitForPeer") named = true;
  }));
  EXPECT_TRUE(StallUntil(ManualLoop({"api", &agent}), named, WaitForPeer));
}

TEST(StallCallback, MayThrow) {
  std::atomic<bool> called_again = false;
  Agent agent(Quiet([&, calls = 0](const StallReport& /*stall*/) mutable {
    called_again = ++calls > 1;
    throw std::runtime_error("from the host");
  }));
  EXPECT_TRUE(StallUntil(ManualLoop({"api", &agent}), called_again));
}

TEST(StallCallback, MayBlockWithoutStoppingTheAgent) {
  std::atomic<bool> blocked = false;
  std::atomic<bool> released = false;
  Agent agent(Quiet([&](const StallReport& /*stall*/) {
    blocked = true;
    released.wait(false);
  }));
  EXPECT_TRUE(StallUntil(ManualLoop({"api", &agent}), blocked));
  EXPECT_FALSE(agent.metrics_reader()().empty());
  released = true;
  released.notify_all();
}

TEST(StallCallback, MayReadAndDestroyTheAgent) {
  static std::atomic<bool> destroyed;
  destroyed = false;
  std::atomic<bool> connected = false;
  std::unique_ptr<Agent> agent;
  agent = std::make_unique<Agent>(Quiet([&](const StallReport& /*stall*/) {
    if (!connected) return;
    EXPECT_FALSE(agent->metrics_reader()().empty());
    agent.reset();
    destroyed = true;
  }));
  const ManualLoop loop({"api", agent.get()});
  connected = true;
  EXPECT_TRUE(StallUntil(loop, destroyed));
}

TEST(EmbeddedAgent, DoesNothingInTheChildOfAForkAndGoesOnInTheParent) {
  std::atomic<bool> reported = false;
  auto agent =
      std::make_unique<Agent>(Quiet([&](const StallReport& /*stall*/) { reported = true; }));
  const ManualLoop loop({"api", agent.get()});
  EXPECT_EQ(0, ExitCodeOfChild([&] {
              Turn(loop);
              const bool inert = agent->metrics_reader()().empty() && agent->ConnectLoop() < 0;
              agent.reset();
              return inert ? 0 : 1;
            }));
  reported = false;
  EXPECT_TRUE(StallUntil(loop, reported));
}

[[noreturn]] void ExitInTheMiddleOfAStall() {
  static std::atomic<bool> reported = false;
  Agent agent(Quiet([](const StallReport& /*stall*/) { reported = true; }));
  const ManualLoop loop({"api", &agent});
  std::exit(StallUntil(loop, reported) ? 3 : 1);
}

[[gnu::noinline]] void ThrowAllocateAndLoad() {
  for (const auto end = std::chrono::steady_clock::now() + 400ms;
       std::chrono::steady_clock::now() < end;) {
    try {
      throw std::runtime_error(std::string(1000, 'x'));
    } catch (const std::exception&) {
      if (void* const library = dlopen("libresolv.so.2", RTLD_NOW)) dlclose(library);
    }
  }
}

[[noreturn]] void TakeStacksWithoutPrivileges() {
  constexpr uid_t kNobody = 65534;
  // Changing the user hides the process from itself, unlike starting as that user.
  if (geteuid() == 0 && (setuid(kNobody) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0)) _exit(2);
  _exit(Blames(WaitForDisk, "WaitForDisk") && Blames(ThrowAllocateAndLoad, "ThrowAllocateAndLoad")
            ? 0
            : 1);
}

// The kernel then empties /proc/self of descriptors, mappings and the program.
[[noreturn]] void TakeStacksWithoutAMainThread() {
  std::thread([] {
    while (access("/proc/self/exe", F_OK) == 0) poll(nullptr, 0, 1);
    // The program and its libraries are opened in different ways.
    _exit(Blames(WaitForDisk, "WaitForDisk") && Blames(WaitForDisk, "poll") ? 0 : 1);
  }).detach();
  // What pthread_exit ends in. Its unwinding would be caught by the test framework.
  for (;;) syscall(SYS_exit, 2);
}

[[noreturn]] void ComeAndGoWithoutStandardDescriptors() {
  const auto are_closed = [] {
    return fcntl(STDIN_FILENO, F_GETFD) < 0 && write(STDERR_FILENO, "x", 1) < 0 && errno == EBADF;
  };
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
  bool spared = false;
  {
    AgentOptions options = Quiet();
    options.listen = "127.0.0.1:0";
    const Agent agent(options);
    // The agent's threads may have a file open there for a moment.
    for (int ms = 0; ms < 20'000 && !spared; ++ms)
      spared = poll(nullptr, 0, 1) == 0 && are_closed();
    spared = spared && agent.port() != 0;
  }
  _exit(spared && are_closed() ? 0 : 1);
}

TEST(EmbeddedAgentDeathTest, SparesAHostThatHasClosedItsStandardDescriptors) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(ComeAndGoWithoutStandardDescriptors(), testing::ExitedWithCode(0), "");
}

TEST(EmbeddedAgentDeathTest, LetsTheHostExitWhileItRuns) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(ExitInTheMiddleOfAStall(), testing::ExitedWithCode(3), "");
}

TEST(EmbeddedAgentDeathTest, TakesStacksWithoutPrivileges) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(TakeStacksWithoutPrivileges(), testing::ExitedWithCode(0), "");
}

TEST(EmbeddedAgentDeathTest, TakesStacksAfterTheMainThreadHasExited) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(TakeStacksWithoutAMainThread(), testing::ExitedWithCode(0), "");
}

TEST(EmbeddedAgent, TakesStacksWhileTheLoopThrowsAllocatesAndLoadsLibraries) {
  for (int round = 0; round < 3; ++round)
    EXPECT_TRUE(Blames(ThrowAllocateAndLoad, "ThrowAllocateAndLoad"));
}

}  // namespace
