// Usage: attach_floor PID LIBC_ADDRESS
// The CPU time of the least that a look from outside takes: waking up, asking where a thread is,
// and arming a breakpoint on its poll. The process has the same libc as this one, at that address.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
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

std::uintptr_t OffsetOfEpollWait() {
  Dl_info libc{};
  dladdr(reinterpret_cast<void*>(&epoll_wait), &libc);
  return reinterpret_cast<std::uintptr_t>(&epoll_wait) -
         reinterpret_cast<std::uintptr_t>(libc.dli_fbase);
}

int ArmBreakpoint(pid_t thread, std::uintptr_t site) {
  perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attributes)};
  attributes.sample_period = 1;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = site;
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

int main(int count, char** words) {
  if (count != 3) return 2;
  const auto server = static_cast<pid_t>(std::strtol(words[1], nullptr, 10));
  const std::uintptr_t site = std::strtoul(words[2], nullptr, 16) + OffsetOfEpollWait();
  const std::string path = "/proc/" + std::to_string(server) + "/syscall";
  const int place = Checked(open(path.c_str(), O_RDONLY), "open");
  int breakpoint = ArmBreakpoint(server, site);
  std::array<char, 256> bytes{};
  const auto ask = [&] { Checked(pread(place, bytes.data(), bytes.size(), 0), "pread"); };

  const double waking = PercentOfCore([] {});
  const double asking = PercentOfCore(ask);
  std::uint64_t hits = 0;
  const double arming = PercentOfCore([&] {
    ask();
    Checked(read(breakpoint, &hits, sizeof(hits)), "read");
    if (hits == 0) return;
    close(breakpoint);
    breakpoint = ArmBreakpoint(server, site);
  });
  if (hits == 0) {
    std::fputs("attach_floor: the breakpoint was not hit\n", stderr);
    return 1;
  }
  std::printf("%f %f %f\n", waking, asking, arming);
}
