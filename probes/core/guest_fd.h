#pragma once

#include <atomic>
#include <cstdint>

namespace loopwatch::probe {

// A descriptor of ours in a host that may close it and reuse its number at any time. It is
// remembered by inode, so that we never write to, or close, one of the host's.
class GuestFd {
 public:
  // Takes `fd`, and moves it clear of the low numbers that the host expects to get.
  bool Adopt(int fd);
  void Close();

  // -1 when empty, or when the host has closed it. Makes a system call.
  [[nodiscard]] int get() const;

 private:
  // Atomic, since one thread may end a loop while another reconnects it.
  std::atomic<int> fd_{0};  // 0 when empty: ours are never that low.
  std::atomic<std::uint64_t> device_{0};
  std::atomic<std::uint64_t> inode_{0};
};

}  // namespace loopwatch::probe
