#include "probes/node/helper_thread.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <tuple>

#include "probes/core/blocked_signals.h"
#include "probes/core/clock.h"
#include "probes/core/guest_fd.h"
#include "probes/core/scoped_lock.h"

namespace loopwatch::nodejs {
namespace {

// glibc takes the process's thread-local storage out of this too.
constexpr std::size_t kHelperStackBytes = std::size_t{256} * 1024;

struct Client {
  probe::AgentLink* link;
  Sampler* sampler;
  int socket;  // -1 while there is no agent.
  std::uint64_t next_connect_ns;
};

class HelperThread {
 public:
  bool Add(probe::AgentLink& link, Sampler& sampler) {
    const probe::ScopedLock lock(mutex_);
    if (client_count_ == clients_.size()) return false;
    if (!running_ && !Start()) return false;
    clients_[client_count_++] = {&link, &sampler, link.socket(), probe::NowNs() + probe::kSecondNs};
    AnnounceChange();
    return true;
  }

  void Remove(const probe::AgentLink& link) {
    const probe::ScopedLock lock(mutex_);
    for (std::size_t i = 0; i < client_count_; ++i) {
      if (clients_[i].link == &link) clients_[i] = clients_[--client_count_];
    }
    AnnounceChange();
  }

 private:
  bool Start() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kHelperStackBytes);
    const probe::BlockedSignals blocked;
    pthread_t thread{};
    running_ = pthread_create(&thread, &attributes, Run, this) == 0;
    pthread_attr_destroy(&attributes);
    return running_;
  }

  // Also repairs a pipe that the program has closed, which a write would answer with SIGPIPE.
  void AnnounceChange() {
    changed_ = true;
    if (wake_reader_.get() < 0 || wake_writer_.get() < 0) {
      std::array<int, 2> ends = {-1, -1};
      std::ignore = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK);
      wake_reader_.Adopt(ends[0]);
      wake_writer_.Adopt(ends[1]);
    }
    if (wake_reader_.get() >= 0) std::ignore = write(wake_writer_.get(), "", 1);
  }

  [[noreturn]] static void* Run(void* self) {
    prctl(PR_SET_NAME, "loopwatch", 0, 0, 0);
    for (;;) static_cast<HelperThread*>(self)->ServeAndSleep();
  }

  void ServeAndSleep() {
    std::uint64_t wake_ns = abi::kNever;
    std::size_t polled = 0;
    {
      const probe::ScopedLock lock(mutex_);
      const int wake_fd = wake_reader_.get();
      std::array<char, 256> discarded{};
      if (changed_) std::ignore = read(wake_fd, discarded.data(), discarded.size());
      for (; polled < client_count_; ++polled) {
        // After a change the events belong to other clients; the next poll reports them again.
        const int events = changed_ ? 0 : polls_[polled].revents;
        wake_ns = std::min(wake_ns, Serve(clients_[polled], events));
        polls_[polled] = {.fd = clients_[polled].socket, .events = POLLIN};
      }
      changed_ = false;
      polls_[polled++] = {.fd = wake_fd, .events = POLLIN};
    }
    const std::uint64_t sleep_ns = wake_ns - std::min(wake_ns, probe::NowNs());
    const timespec timeout = {.tv_sec = static_cast<time_t>(sleep_ns / probe::kSecondNs),
                              .tv_nsec = static_cast<long>(sleep_ns % probe::kSecondNs)};
    // Even with all signals blocked, another thread's setuid interrupts the call.
    if (ppoll(polls_.data(), polled, wake_ns == abi::kNever ? nullptr : &timeout, nullptr) < 0 &&
        errno != EINTR) {
      sleep(1);
    }
    if (polls_[polled - 1].revents != 0) {
      const probe::ScopedLock lock(mutex_);
      changed_ = true;
      if ((polls_[polled - 1].revents & POLLHUP) != 0) wake_reader_.Close();
    }
  }

  // Returns when the client next needs the thread.
  static std::uint64_t Serve(Client& client, int events) {
    const std::uint64_t now_ns = probe::NowNs();
    // Reconnecting waits its turn, in case an agent hangs up on every connection.
    if ((events & ~POLLIN) != 0) client.socket = -1;
    const bool due = client.socket < 0 && now_ns >= client.next_connect_ns;
    if (due) client.next_connect_ns = now_ns + probe::kSecondNs;
    if (due || events == POLLIN) {
      client.socket = client.link->Reconnect() ? client.link->socket() : -1;
    }
    return client.socket < 0 ? client.next_connect_ns : client.sampler->Serve(now_ns);
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  bool running_ = false;
  bool changed_ = false;
  probe::GuestFd wake_reader_;
  probe::GuestFd wake_writer_;
  std::size_t client_count_ = 0;
  std::array<Client, kMostLoops> clients_{};
  std::array<pollfd, kMostLoops + 1> polls_{};  // The helper thread's own.
};

constinit HelperThread helper_thread;

}  // namespace

bool JoinHelperThread(probe::AgentLink& link, Sampler& sampler) {
  return helper_thread.Add(link, sampler);
}

void LeaveHelperThread(const probe::AgentLink& link) { helper_thread.Remove(link); }

}  // namespace loopwatch::nodejs
