#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>

namespace loopwatch::nodejs {

class WatchedLoop;

// Finds a loop by its poll descriptor, nearly always in one load. Each entry belongs to its loop's
// thread.
class LoopTable {
 public:
  static WatchedLoop* Find(int fd) {
    const Entry* const entry = EntryOf(fd);
    return entry == nullptr ? nullptr : entry->load(std::memory_order_relaxed);
  }

  // False past four million descriptors, or without memory. One thread at a time may call this.
  static bool Set(int fd, WatchedLoop* loop) {
    const std::size_t page = static_cast<std::size_t>(fd) / kPageSize;
    if (page < kPageCount && EntryOf(fd) == nullptr) {
      pages_[page] = static_cast<Page*>(std::calloc(1, sizeof(Page)));
    }
    Entry* const entry = EntryOf(fd);
    if (entry != nullptr) entry->store(loop, std::memory_order_relaxed);
    return entry != nullptr;
  }

 private:
  static constexpr std::size_t kPageSize = 1024;
  static constexpr std::size_t kPageCount = 4096;
  using Entry = std::atomic<WatchedLoop*>;
  using Page = std::array<Entry, kPageSize>;

  static Entry* EntryOf(int fd) {
    const auto index = static_cast<std::size_t>(fd);
    if (index < kPageSize) [[likely]] {
      return &first_page_[index];
    }
    if (index >= kPageCount * kPageSize) return nullptr;
    Page* const page = pages_[index / kPageSize].load(std::memory_order_acquire);
    return page == nullptr ? nullptr : &(*page)[index % kPageSize];
  }

  static constinit inline Page first_page_{};
  // The others are never freed, since any thread that polls may be reading one.
  static constinit inline std::array<std::atomic<Page*>, kPageCount> pages_{};
};

}  // namespace loopwatch::nodejs
