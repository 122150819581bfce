// An epoll loop that obeys lines of input such as "spin 300": a verb, then milliseconds. After each
// it prints how long that took.
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

double Read(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// By the thread's CPU clock, so that it is the same work on a busy machine.
[[gnu::noinline]] void Spin(int ms) {
  for (const double end = Read(CLOCK_THREAD_CPUTIME_ID) + ms / 1e3;
       Read(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int i = 0; i < 200'000; ++i) asm volatile("");
  }
}

// The result is used, so that these stay on the stack.
[[gnu::noinline]] void WaitOften(int ms) {
  if (poll(nullptr, 0, ms) != 0) std::exit(1);
}

[[gnu::noinline]] void WaitRarely(int ms) {
  if (poll(nullptr, 0, ms) != 0) std::exit(2);
}

// Two sleeps in one turn, the second three times as long.
[[gnu::noinline]] void WaitTwice(int ms) {
  WaitOften(ms / 4);
  WaitRarely(ms * 3 / 4);
}

void Obey() {
  const int poller = epoll_create1(0);
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  if (std::getenv("NOT_DUMPABLE") != nullptr) prctl(PR_SET_DUMPABLE, 0);
  dprintf(STDOUT_FILENO, "{\"ready\": %d}\n", getpid());
  for (;;) {
    // It wakes by itself, as a probe without a thread looks for an agent only when its loop turns.
    if (epoll_wait(poller, &event, 1, 250) != 1) continue;
    const double start = Read(CLOCK_MONOTONIC);
    std::array<char, 32> line{};
    for (std::size_t i = 0; i + 1 < line.size() && (i == 0 || line[i - 1] != '\n'); ++i) {
      if (read(STDIN_FILENO, &line[i], 1) != 1) return;
    }
    const std::string_view words = line.data();
    const int ms = std::atoi(&line[words.find(' ')]);
    if (words.starts_with("spin")) Spin(ms);
    if (words.starts_with("sleep")) WaitOften(ms);
    if (words.starts_with("rare")) WaitRarely(ms);
    if (words.starts_with("twice")) WaitTwice(ms);
    dprintf(STDOUT_FILENO, "{\"took\": %f}\n", Read(CLOCK_MONOTONIC) - start);
  }
}

int main() {
  if (std::getenv("MAIN_THREAD_EXITS") == nullptr) {
    Obey();
    return 0;
  }
  std::thread(Obey).detach();
  pthread_exit(nullptr);
}
