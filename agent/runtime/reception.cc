#include "agent/runtime/reception.h"

#include <cerrno>
#include <utility>
#include <variant>

#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace loopwatch::runtime {
namespace {

constexpr std::size_t kMaxSilent = 1024;
constexpr Duration kLongestSilence = std::chrono::seconds(10);
// A crowd of new loops must not hold up the detection of a stall.
constexpr Duration kAcceptingPerTurn = std::chrono::milliseconds(2);

}  // namespace

Reception::Reception(EventLoop& loop, Log log, Drops& drops, Admit admit)
    : loop_(loop), log_(std::move(log)), drops_(drops), admit_(std::move(admit)) {}

bool Reception::Listen(const std::string& runtime_dir, std::string& error) {
  runtime_dir_ = runtime_dir;
  accept_watch_.reset();
  listener_.reset();
  std::optional<collect::ProbeListener> opened = collect::ProbeListener::Open(runtime_dir, error);
  if (!opened) return false;
  listener_.emplace(std::move(*opened));
  WatchListener();
  return true;
}

void Reception::WatchListener() {
  accept_watch_.emplace(loop_, listener_->fd(), FdWatch::Event::kReadable,
                        [this] { AcceptSome(); });
}

void Reception::AcceptSome() {
  for (const Instant deadline = Now() + kAcceptingPerTurn; Now() < deadline;) {
    UniqueFd connection = listener_->Accept();
    if (connection) {
      Take(std::move(connection));
      continue;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
    // The probe stays in the queue, and would wake this loop without end.
    Refuse("its connection cannot be taken: " + ErrorText(errno));
    accept_watch_.reset();
    return;
  }
}

void Reception::Take(UniqueFd connection) {
  auto received = collect::ReceiveRegistration(connection.get());
  if (auto* const registration = std::get_if<collect::Registration>(&received)) {
    if (const auto reason = admit_(std::move(*registration), std::move(connection)))
      Refuse(*reason);
  } else if (const auto* const refusal = std::get_if<collect::Refusal>(&received)) {
    Refuse(refusal->reason);
  } else if (std::holds_alternative<collect::NothingYet>(received)) {
    if (silent_.size() >= kMaxSilent) return Refuse("too many connections have yet to register");
    const int fd = connection.get();
    FdWatch watch(loop_, fd, FdWatch::Event::kReadable, [this, fd] { OnHello(fd); });
    silent_.emplace(fd, Silent{std::move(connection), std::move(watch), Now()});
  }
}

void Reception::OnHello(int fd) {
  UniqueFd connection = std::move(silent_.at(fd).connection);
  silent_.erase(fd);
  Take(std::move(connection));
}

void Reception::Refuse(const std::string& reason) {
  drops_.Count(Drop::kRegistrations);
  if (!refusals_.Admit(reason, Now())) return;
  log_({LogLevel::kWarning, "loop_refused", "A loop is not watched, since " + reason + '.'});
}

void Reception::Maintain(Instant now) {
  std::erase_if(silent_, [this, now](const auto& entry) {
    const bool is_overdue = now - entry.second.since > kLongestSilence;
    if (is_overdue) Refuse("it did not register within " + DescribeDuration(kLongestSilence));
    return is_overdue;
  });
  if (!runtime_dir_) return;
  if (listener_ && listener_->IsReachable()) {
    if (!accept_watch_) WatchListener();
    return;
  }
  const bool was_listening = listener_.has_value();
  std::string error;
  if (Listen(std::string(*runtime_dir_), error)) {
    log_({LogLevel::kInfo, "runtime_dir_restored", "Probes can register again."});
  } else if (was_listening) {
    log_({LogLevel::kError, "runtime_dir_lost", "No new loop can register: " + error + '.'});
  }
}

}  // namespace loopwatch::runtime
