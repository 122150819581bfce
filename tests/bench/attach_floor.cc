// Usage: attach_floor
// The CPU time of the least that a look from outside takes: waking up, asking where a thread is,
// and arming a breakpoint on its poll. The thread is a child's, and turns on another CPU.
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

namespace {

constexpr int kLooks = 24;
constexpr useconds_t kPeriodUs = 42'000;

int Checked(long result, const char* what) {
  if (result >= 0) return static_cast<int>(result);
  std::perror(what);
  std::exit(1);
}

[[noreturn]] void TurnWhileAlive(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  const int poller = epoll_create1(0);
  for (epoll_event event{};;) epoll_wait(poller, &event, 1, 0);
}

int ArmBreakpoint(pid_t thread) {
  perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attributes)};
  attributes.sample_period = 1;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = reinterpret_cast<std::uintptr_t>(&epoll_wait);
  attributes.bp_len = sizeof(long);
  const int event = Checked(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, 0), "perf");
  Checked(ioctl(event, PERF_EVENT_IOC_REFRESH, 1), "refresh");
  return event;
}

template <typename Look>
double PercentOfCore(Look look) {
  const std::clock_t before = std::clock();
  for (int i = 0; i < kLooks; ++i) {
    usleep(kPeriodUs);
    look();
  }
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / (kLooks * kPeriodUs) * 1e8;
}

}  // namespace

int main() {
  const pid_t parent = getpid();
  const pid_t child = Checked(fork(), "fork");
  if (child == 0) TurnWhileAlive(parent);
  const std::string path = "/proc/" + std::to_string(child) + "/syscall";
  const int place = Checked(open(path.c_str(), O_RDONLY), "open");
  int breakpoint = ArmBreakpoint(child);
  std::array<char, 256> bytes{};
  const auto ask = [&] { Checked(pread(place, bytes.data(), bytes.size(), 0), "pread"); };

  const double waking = PercentOfCore([] {});
  const double asking = PercentOfCore(ask);
  const double arming = PercentOfCore([&] {
    ask();
    Checked(read(breakpoint, bytes.data(), bytes.size()), "read");
    close(breakpoint);
    breakpoint = ArmBreakpoint(child);
  });
  std::printf("%f %f %f\n", waking, asking, arming);
}
