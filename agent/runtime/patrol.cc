#include "agent/runtime/patrol.h"

#include <algorithm>
#include <utility>

#include "agent/base/clock.h"

namespace loopwatch::runtime {
namespace {

constexpr Duration kLongestSleep = std::chrono::seconds(1);
constexpr Duration kChoresEvery = std::chrono::seconds(2);
// When many loops stall at once, reporting them on time comes before evidence.
constexpr Duration kGatheringPerRound = std::chrono::milliseconds(2);
// One reading of the clock serves this many quiet loops.
constexpr std::size_t kLooksPerClockRead = 16;

}  // namespace

Patrol::Patrol(EventLoop& loop, Bureau& bureau, Roster& roster, Task chores)
    : loop_(loop),
      bureau_(bureau),
      roster_(roster),
      chores_(std::move(chores)),
      timer_(loop, [this] { OnTimer(); }),
      timer_due_(timer_.Set(Now())),
      last_round_(Now()) {}

template <typename Filter>
void Patrol::MakeRound(Filter is_wanted) {
  const Instant began = Now();
  last_round_.store(began, std::memory_order_relaxed);
  Instant now = began;
  Instant earliest = began + kLongestSleep;
  std::size_t looks = 0;
  for (std::size_t i = stops_.size(); i-- > 0;) {
    Stop& stop = stops_[i];
    if (is_wanted(stop, now)) {
      if (!stop.loop->Look(now, /*may_gather=*/now - began < kGatheringPerRound)) {
        Remove(i);
        now = Now();
        continue;
      }
      stop.useful_from = stop.loop->useful_from();
      stop.due = stop.loop->due();
      if (stop.loop->is_investigated() || ++looks % kLooksPerClockRead == 0) now = Now();
    }
    earliest = std::min(earliest, stop.due);
  }
  timer_due_ = timer_.Set(earliest);
}

void Patrol::OnTimer() {
  const Instant fired = Now();
  bureau_.host.TimerFired(timer_due_, fired);
  MakeRound([](const Stop& stop, Instant now) { return stop.useful_from <= now; });
  if (fired < chores_due_) return;
  chores_due_ = fired + kChoresEvery;
  chores_();
}

// An overdue timer goes first, since its lateness may be what explains a stall.
template <typename Filter>
void Patrol::MakeExtraRound(Filter is_wanted) {
  if (Now() >= timer_due_) OnTimer();
  MakeRound([is_wanted](const Stop& stop, Instant /*now*/) { return is_wanted(stop.loop); });
}

void Patrol::Refresh() {
  if (bureau_.investigations == 0 && Now() < timer_due_) return;
  MakeExtraRound([](const WatchedLoop* loop) { return loop->is_investigated(); });
}

void Patrol::LookAtAll() {
  MakeExtraRound([](const WatchedLoop* /*loop*/) { return true; });
}

void Patrol::Add(collect::Registration registration, UniqueFd connection,
                 const Settings& settings) {
  WatchedLoop& added = roster_.Add(std::move(registration), std::move(connection), settings);
  if (!added.Look(Now(), /*may_gather=*/true)) {
    roster_.Remove(added, Now());
    return;
  }
  const bool rings = added.series().identity.Has(abi::kRingsAgent);
  stops_.push_back({added.useful_from(), added.due(), &added,
                    FdWatch(loop_, added.connection(),
                            rings ? FdWatch::Event::kReadable : FdWatch::Event::kHangUp,
                            [this, &added] { OnConnection(added); })});
  index_of_[&added] = stops_.size() - 1;
  if (added.due() < timer_due_) timer_due_ = timer_.Set(added.due());
}

void Patrol::OnConnection(const WatchedLoop& loop) {
  if (collect::HasPeerLeft(loop.connection())) return Remove(index_of_.at(&loop));
  collect::ClearDoorbell(loop.connection());
  MakeExtraRound([rang = &loop](const WatchedLoop* other) { return other == rang; });
}

void Patrol::Remove(std::size_t index) {
  WatchedLoop& gone = *stops_[index].loop;
  std::swap(stops_[index], stops_.back());
  index_of_[stops_[index].loop] = index;
  index_of_.erase(&gone);
  stops_.pop_back();
  roster_.Remove(gone, Now());
}

void Patrol::Configure(const Settings& settings) {
  for (const Stop& stop : stops_) stop.loop->Configure(settings);
  LookAtAll();
}

}  // namespace loopwatch::runtime
