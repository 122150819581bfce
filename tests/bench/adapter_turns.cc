// Usage: adapter_turns KIND bare|watched
// Turns one kind of loop, with the protocol of node/workload.cjs. Each turn is a wait that could
// sleep but finds an event ready, which is the dearer case: it is timed at both ends.

#include <loopwatch/asio.h>
#include <loopwatch/libevent.h>
#include <loopwatch/libuv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <string>

#include "tests/bench/poll_floor.h"

namespace {

int AlwaysReadable() { return eventfd(1, EFD_CLOEXEC); }

template <typename Adapter, typename... Arguments>
std::unique_ptr<Adapter> WatchIf(bool watched, Arguments&&... arguments) {
  if (!watched) return nullptr;
  auto adapter = std::make_unique<Adapter>(arguments...);
  if (adapter->error()) throw std::system_error(adapter->error());
  return adapter;
}

template <typename Turn>
void Serve(const loopwatch::Loop* adapter, Turn turn) {
  std::cout << R"({"ready": )" << getpid() << "}" << std::endl;
  std::string command;
  for (int turns = 0; std::cin >> command >> turns;) {
    for (int i = 0; i < turns; ++i) turn();
    if (adapter != nullptr) adapter->Pause();
    std::cout << R"({"done": true})" << std::endl;
  }
}

auto EpollWait() {
  const int set = epoll_create1(0);
  epoll_event readable{.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, AlwaysReadable(), &readable);
  return [set, readable]() mutable { epoll_wait(set, &readable, 1, -1); };
}

// The least that timing a wait can cost: one more function around it, with a read at each end.
template <void (*kRead)()>
void Floor(bool watched) {
  auto wait = EpollWait();
  const auto timed = [&]() __attribute__((noinline)) {
    kRead();
    wait();
    kRead();
    __asm__ volatile("");  // Not a tail call.
  };
  Serve(nullptr, [&] { watched ? timed() : wait(); });
}

void Manual(bool watched) {
  auto wait = EpollWait();
  const auto loop = WatchIf<loopwatch::ManualLoop>(watched);
  Serve(loop.get(), [&] { loop ? loop->Wait(wait) : wait(); });
}

void Libuv(bool watched) {
  uv_loop_t* const loop = uv_default_loop();
  static uv_poll_t poll;
  uv_poll_init(loop, &poll, AlwaysReadable());
  uv_poll_start(&poll, UV_READABLE, [](uv_poll_t*, int, int) {});
  Serve(WatchIf<loopwatch::UvLoop>(watched, loop).get(), [&] { uv_run(loop, UV_RUN_ONCE); });
}

void Libevent(bool watched) {
  event_base* const base = event_base_new();
  const auto ignore = [](int, short, void*) {};
  event_add(event_new(base, AlwaysReadable(), EV_READ | EV_PERSIST, ignore, nullptr), nullptr);
  Serve(WatchIf<loopwatch::LibeventLoop>(watched, base).get(),
        [&] { event_base_loop(base, EVLOOP_ONCE); });
}

void Asio(bool watched) {
  asio::io_context context;
  asio::posix::stream_descriptor readable(context, AlwaysReadable());
  std::function<void(asio::error_code)> wait_again = [&](asio::error_code) {
    readable.async_wait(asio::posix::descriptor_base::wait_read, std::ref(wait_again));
  };
  wait_again({});
  Serve(WatchIf<loopwatch::AsioLoop>(watched, context).get(), [&] { context.run_one(); });
}

}  // namespace

int main(int count, char** words) try {
  const std::map<std::string, void (*)(bool)> kinds = {{"counter", Floor<ReadCounter>},
                                                       {"clock", Floor<ReadClock>},
                                                       {"manual", Manual},
                                                       {"libuv", Libuv},
                                                       {"libevent", Libevent},
                                                       {"asio", Asio}};
  if (count != 3) throw std::invalid_argument("usage: adapter_turns KIND bare|watched");
  kinds.at(words[1])(std::string(words[2]) == "watched");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
