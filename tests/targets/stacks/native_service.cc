// Built in several ways by test_native_stacks.py. Each line of input stalls the loop in one way.
#include <alloca.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace shop {

volatile long total = 0;

[[gnu::noinline]] bool Before(std::clock_t end) { return std::clock() < end; }
std::clock_t Deadline() { return std::clock() + CLOCKS_PER_SEC * 3 / 10; }

template <typename Number>
class Ledger {
 public:
  [[gnu::always_inline]] void AddUp(Number count) {
    for (Number i = 0; i < count; ++i) total = total + i;  // AddUp
  }

  [[gnu::noinline]] void Close() {
    for (const auto end = Deadline(); Before(end);) AddUp(3'000'000);  // Close
  }
};

// Leaves return addresses all over the stack below its caller.
[[gnu::noinline]] void Litter(int depth) {  // NOLINT(misc-no-recursion)
  if (depth > 0) Litter(depth - 1);
  total = 0;
}

// A frame of variable size is found through a register that a sleeping thread does not show.
[[gnu::noinline]] void WaitForBank(std::size_t size) {
  auto* const nothing = static_cast<pollfd*>(alloca(size));
  total = poll(nothing, 0, 400);  // WaitForBank
}

// The next two are called by the C library, which has no frame pointers.
int Compare(const void* /*left*/, const void* /*right*/) {
  Ledger<long>().Close();
  return static_cast<int>(total % 2);
}

void OnSignal(int /*number*/) { total = Compare(nullptr, nullptr); }

[[gnu::noinline]] void Handle(char request) {
  Litter(32);
  std::array<int, 2> pair{};
  const auto wait = [request] { WaitForBank(static_cast<std::size_t>(request)); };  // lambda
  if (request == 'c') Ledger<long>().Close();                                       // compute
  if (request == 'w') wait();                                                       // wait
  if (request == 'q') std::qsort(pair.data(), pair.size(), sizeof(int), Compare);   // qsort
  if (request == 's') std::raise(SIGUSR2);                                          // signal
  total = 0;
}

}  // namespace shop

int main() {
  std::signal(SIGUSR2, shop::OnSignal);
  const int loop = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(loop, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  std::printf("{\"ready\": %d}\n", getpid());
  std::fflush(stdout);
  std::array<char, 64> line{};
  while (epoll_wait(loop, &event, 1, -1) == 1 && read(STDIN_FILENO, line.data(), line.size()) > 0) {
    shop::Handle(line[0]);  // main
  }
}
