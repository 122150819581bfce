// Usage: attach_floor PID LIBC_ADDRESS
// The CPU time of waking up for each look from outside, and of that with the look's system calls
// and nothing else. The process has the same libc as this one, at that address.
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
#include <string_view>

namespace {

constexpr int kLooks = 24;
constexpr useconds_t kPeriodUs = 46'000;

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
  const auto open_file = [&](const char* name) {
    return Checked(open(("/proc/" + std::to_string(server) + name).c_str(), O_RDONLY), name);
  };
  const int place = open_file("/syscall");
  const int state = open_file("/stat");
  int breakpoint = ArmBreakpoint(server, site);
  std::array<char, 1024> text{};
  int looks_inside = 0;

  const double waking = PercentOfCore([] {});
  const double looking = PercentOfCore([&] {
    Checked(pread(place, text.data(), text.size(), 0), "pread");
    if (!std::string_view(text.data(), text.size()).starts_with("running")) {
      if (++looks_inside % 2 == 0) Checked(pread(state, text.data(), text.size(), 0), "pread");
      return;
    }
    std::uint64_t hits = 0;
    Checked(read(breakpoint, &hits, sizeof(hits)), "read");
    close(breakpoint);
    breakpoint = ArmBreakpoint(server, site);
  });
  std::printf("%f %f\n", waking, looking);
}
