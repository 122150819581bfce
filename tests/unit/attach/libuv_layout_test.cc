#include "agent/attach/libuv_layout.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include <array>
#include <future>
#include <thread>

#include "agent/attach/libuv_source.h"
#include "agent/attach/thread_files.h"
#include "agent/base/clock.h"
#include "probes/v8/process_memory.h"

namespace loopwatch::attach {
namespace {

class LibuvLayout : public testing::Test {
 protected:
  LibuvLayout() {
    loop_.wq_async.loop = &loop_;
    loop_.wq_async.type = UV_ASYNC;
    loop_.backend_fd = 9;
    loop_.internal_fields = fields_.data();
  }

  std::optional<LibuvLoop> Read() {
    v8::ProcessMemory memory(getpid());
    return ReadLibuvLoop(memory, reinterpret_cast<v8::Address>(&loop_));
  }
  bool HasMetrics() { return Read().value_or(LibuvLoop{}).metrics.has_value(); }

  uv_loop_t loop_{};
  // The flags, the turn count and the two times, as libuv 1.45 lays them out.
  std::array<std::uint64_t, 32> fields_ = {1, 5, 3, 0, 0, 0, 0, 0,  0, 0,
                                           0, 0, 0, 0, 0, 0, 0, 70, 80};
};

TEST_F(LibuvLayout, ReadsMetricsThatCheckOut) {
  const LibuvMetrics metrics = Read().value_or(LibuvLoop{}).metrics.value_or(LibuvMetrics{});
  EXPECT_EQ(metrics.turns, 5U);
  EXPECT_EQ(metrics.waiting_since_ns, 70U);
  EXPECT_EQ(metrics.idle_ns, 80U);
}

TEST_F(LibuvLayout, RefusesTheOlderLayoutEvenAmongZeroes) {
  fields_ = {1, 123'456'789'000, 5'000'000};
  EXPECT_FALSE(HasMetrics());
  fields_ = {1, 0, 5'000'000};
  EXPECT_FALSE(HasMetrics());
  fields_ = {};
  EXPECT_FALSE(HasMetrics());
  EXPECT_TRUE(Read());
}

TEST_F(LibuvLayout, RefusesALayoutThatUsesTheReservedWords) {
  fields_[9] = 1;
  EXPECT_FALSE(HasMetrics());
}

TEST_F(LibuvLayout, RefusesWhatIsNoLoopOrIsClosed) {
  loop_.backend_fd = -1;
  EXPECT_FALSE(Read());
  loop_.backend_fd = 9;
  loop_.wq_async.loop = nullptr;
  EXPECT_FALSE(Read());
}

// A thread sleeps in a poll, and the loop's metrics then move on without it.
class LoopBesideASleeper : public LibuvLayout {
 protected:
  std::uint64_t TurnsSeenLater(bool sleeps_in_the_loop) {
    const UniqueFd poller(epoll_create1(0));
    const UniqueFd bell(eventfd(0, 0));
    epoll_event event{.events = EPOLLIN};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, bell.get(), &event);
    loop_.backend_fd = poller.get() + (sleeps_in_the_loop ? 0 : 1);
    std::promise<pid_t> started;
    std::thread sleeper([&] {
      started.set_value(gettid());
      epoll_wait(poller.get(), &event, 1, -1);
    });
    const auto tid = static_cast<std::uint32_t>(started.get_future().get());
    const auto process = std::make_shared<ProcDir>(UniqueFd(open("/proc/self", O_PATH)));
    const auto polls = [&] {
      const auto call = collect::ParseSyscall(ReadSyscall(*process, tid));
      return call && EpollWaitedOn(*call);
    };
    const Instant deadline = Now() + std::chrono::seconds(10);
    while (!polls() && Now() < deadline) std::this_thread::yield();

    const auto target = Target::Open(getpid(), process);
    LibuvSource source(*target, reinterpret_cast<Address>(&loop_), loop_.backend_fd, tid);
    const Duration threshold = std::chrono::milliseconds(100);
    for (int look = 0; look < 10; ++look) EXPECT_TRUE(source.Look(threshold));
    fields_[1] += 3;
    const std::uint64_t turns = source.Look(threshold).value_or(Progress{}).turns;
    eventfd_write(bell.get(), 1);
    sleeper.join();
    EXPECT_EQ(turns + source.Look(threshold).value_or(Progress{}).turns, 3U);
    return turns;
  }
};

TEST_F(LoopBesideASleeper, IsNotReadUntilItsThreadHasRun) { EXPECT_EQ(TurnsSeenLater(true), 0U); }

TEST_F(LoopBesideASleeper, IsStillReadIfThatThreadSleepsElsewhere) {
  EXPECT_EQ(TurnsSeenLater(false), 3U);
}

TEST(TaskStat, IsNotFooledByAThreadsName) {
  const auto stat =
      ParseTaskStat("7 (a) T 1 (b) S 4 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0 0 0 1 2 4096 0 0")
          .value_or(TaskStat{});
  EXPECT_EQ(stat.liveness, Liveness::kFree);
  EXPECT_EQ(stat.parent, 4U);
  EXPECT_EQ(stat.start_ticks, 99U);
  EXPECT_EQ(stat.stack_start, 4096U);
  EXPECT_FALSE(ParseTaskStat("7 (a) S 4"));
}

}  // namespace
}  // namespace loopwatch::attach
