#include "agent/runtime/watched_loop.h"

#include <algorithm>
#include <utility>

#include "agent/base/clock.h"
#include "agent/detect/capture_routes.h"

namespace loopwatch::runtime {
namespace {

// A probe takes an agent for gone when its heartbeat is 1.5 s old.
constexpr Duration kLongestPause = std::chrono::milliseconds(600);
constexpr Duration kCountEvery = std::chrono::seconds(10);
// What an earlier agent has counted, or what is long past, would show as a burst that never was.
constexpr Duration kOldestHistory = std::chrono::seconds(10);

}  // namespace

WatchedLoop::WatchedLoop(Bureau& bureau, collect::Registration registration, UniqueFd connection,
                         WatchedProcess& process, std::shared_ptr<Series> series)
    : bureau_(bureau),
      memory_(std::move(registration.record)),
      record_(*memory_, registration.clock_offset),
      identity_(std::move(registration.identity)),
      connection_(std::move(connection)),
      process_(process),
      series_(std::move(series)) {
  series_->identity = identity_;
  series_->gone_at.reset();
  series_->startup.reset();
  const Instant now = Now();
  const auto startup = record_.ReadStartup(now);
  if (startup && (record_.was_watched() || now - startup->end > kOldestHistory)) {
    ledger_ = std::make_unique<detect::LagLedger>(record_.ReadTotals(now));
  }
}

void WatchedLoop::Configure(const Settings& settings) {
  policy_ = detect::PolicyFor(settings, identity_, series_->loop);
  record_.Configure(policy_.threshold, settings.sentinel_interval);
}

bool WatchedLoop::Look(Instant now, bool may_gather) {
  if (now >= beat_due_) {
    record_.Beat(now);
    beat_due_ = now + kLongestPause;
  }
  if (now >= count_due_ && may_gather) Count(now);
  const std::optional<Span> open = record_.OpenSpan(now);
  if (record_.closed()) return false;
  // The record of a process that is dying, or died while the agent was held up, looks like a stall.
  const bool is_news = open && open->length() >= policy_.threshold &&
                       !(investigation_ && investigation_->is_reported());
  std::optional<ThreadState> state;
  if (is_news) state = process_.reader.ReadThreadState(open->tid);
  if (is_news && (state == ThreadState::kGone || collect::HasPeerLeft(connection()))) {
    return FoundGone();
  }

  const auto events = tracker_.Step(now, open, TakeFinishedSpans(now), policy_.threshold);
  Apply(events, /*died=*/std::nullopt, now);
  if (events.follow) BeginInvestigation();
  if (investigation_) {
    const Span& span = *tracker_.followed();
    const bool is_current = open && open->start == span.start;
    if (may_gather && is_current && now >= investigation_->gather_from()) {
      if (!is_news) state = process_.reader.ReadThreadState(span.tid);
      if (state == ThreadState::kGone) return FoundGone();
      investigation_->Gather(span, state, now);
    }
    if (events.stalled || investigation_->is_reported()) investigation_->Report(span, now);
  }
  Schedule(open, now);
  alive_at_ = now;
  return true;
}

// It went at some time since the last look, so no more than that is known to have been stalled.
bool WatchedLoop::FoundGone() {
  due_ = alive_at_;
  return false;
}

std::vector<Span> WatchedLoop::TakeFinishedSpans(Instant now) {
  std::vector<Span> finished;
  if (record_.HasFinishedSpans()) {
    bureau_.drops.Count(Drop::kStalls, record_.TakeFinishedSpans(now, finished));
  }
  return finished;
}

void WatchedLoop::Apply(const detect::SpanTracker::Events& events, std::optional<Instant> died,
                        Instant now) {
  const auto state_of = [died](const Span& span) {
    return span.end == died ? StallState::kProcessExited : StallState::kEnded;
  };
  if (events.ended) investigation_->Conclude(*events.ended, state_of(*events.ended), now);
  if (events.ended || events.abandoned) investigation_.reset();
  for (const Span& span : events.unseen) {
    BeginInvestigation();
    investigation_->Conclude(span, state_of(span), now);
    investigation_.reset();
  }
}

void WatchedLoop::BeginInvestigation() {
  const bool has_queues =
      identity_.Has(abi::kMarksQueue) ||
      (identity_.Has(abi::kRunsScript) && !record_.Lacks(abi::kMissingQueueCounters));
  investigation_.emplace(bureau_, Witness{identity_, record_, process_.reader, connection()},
                         std::make_shared<Case>(Case{.series = series_,
                                                     .unhealthy_after = policy_.unhealthy_after,
                                                     .inquiry = {policy_.threshold, has_queues},
                                                     .stall = {.process = series_->process,
                                                               .loop = series_->loop,
                                                               .pid = identity_.pid,
                                                               .threshold = policy_.threshold}}));
}

void WatchedLoop::Schedule(const std::optional<Span>& open, Instant now) {
  due_ = now + kLongestPause;
  if (open || investigation_ || !identity_.Has(abi::kRingsAgent)) {
    due_ = std::min(due_, tracker_.NextLook(now, open, policy_.threshold));
  }
  if (investigation_) due_ = std::min(due_, investigation_->gather_due());
  due_ = std::max(due_, now);
  // Looking early costs nothing and lets all quiet loops share one wake-up.
  useful_from_ =
      investigation_ ? std::min(due_, investigation_->gather_from()) : now + (due_ - now) / 2;
}

std::optional<LoopTotals> WatchedLoop::Count(Instant now) {
  count_due_ = now + kCountEvery;
  const auto startup = record_.ReadStartup(now);
  if (!startup) return std::nullopt;
  series_->startup = startup->length;
  if (!ledger_) ledger_ = std::make_unique<detect::LagLedger>(record_.TotalsAtStart(*startup));
  const LoopTotals totals = record_.ReadTotals(now);
  ledger_->Advance(totals, series_->totals);
  ledger_->Remember(totals.lag);
  return totals;
}

void WatchedLoop::Finish(Instant now) {
  // Had the loop lived past the look that was due, an agent that was on time would have seen it.
  const Instant end = std::min(now, due_);
  std::optional<Span> open = record_.OpenSpan(end);
  // A dying process misses its poll's deadline while the kernel takes it apart.
  const bool is_reported = investigation_ && investigation_->is_reported();
  if (open && open->overdue_poll && !is_reported) open.reset();
  Apply(tracker_.Finish(open, TakeFinishedSpans(now), policy_.threshold),
        record_.closed() ? std::nullopt : std::optional(end), now);
  Count(end);
  series_->gone_at = now;
  series_->KeepPeak(record_.Peak(end), now);
}

LoopReport WatchedLoop::Report(Instant now, bool with_peaks) {
  const std::optional<LoopTotals> totals = Count(now);
  LoopReport report = series_->Report(now);
  report.alive = true;
  report.tid = record_.tid();
  report.threshold = policy_.threshold;
  report.unavailable = detect::UnavailableRoutes(process_.access, record_.missing());
  report.pool_wait_age = record_.PoolJobAge(now);
  if (investigation_ && investigation_->is_reported()) {
    const Stall& stall = investigation_->stall();
    if (!stall.expected) report.stall_age = stall.duration;
    if (stall.counts()) report.stall_cause = stall.cause;
  }
  if (totals) {
    const abi::LagWindow window = ledger_->Recent(totals->lag);
    if (report.busy) report.utilization = window.Utilization();
    report.recent_lag = detect::Summarize(window, record_.Peak(now));
    report.recent_lag.max = std::max(report.recent_lag.max, Seconds(series_->EarlierPeak(now)));
  }
  if (with_peaks && report.lag && totals) report.peaks = record_.PeaksBySecond(now);
  return report;
}

}  // namespace loopwatch::runtime
