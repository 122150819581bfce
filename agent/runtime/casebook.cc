#include "agent/runtime/casebook.h"

#include <algorithm>
#include <utility>

#include "agent/base/clock.h"
#include "agent/detect/cause_rules.h"
#include "agent/export/stall_text.h"

namespace loopwatch::runtime {
namespace {

// A long stall is blamed piece by piece, each on the code that ran in it.
constexpr Duration kBlameEvery = std::chrono::seconds(1);

bool HasEnded(const Case& open) { return open.stall.state != StallState::kOngoing; }

// Adds `total` to what has been `counted` of it, and returns the difference.
Duration CountUpTo(Duration total, Duration& counted) {
  const Duration more = std::max(total - counted, Duration::zero());
  counted += more;
  return more;
}

Stall WithStacks(const Case& open) {
  Stall stall = open.stall;
  open.inquiry.Blame(stall);
  return stall;
}

}  // namespace

Casebook::Casebook(Log log, std::function<void(const Stall&)> on_stall, Drops& drops)
    : log_(std::move(log)), on_stall_(std::move(on_stall)), drops_(drops) {}

void Casebook::Enter(const std::shared_ptr<Case>& entered, Instant started, Instant now) {
  Stall& stall = entered->stall;
  if (stall.id == 0) {
    stall.id = ++last_id_;
    stall.reported_after = Now() - started;
    stall.started = WallNow() - stall.reported_after;
    open_.emplace(stall.id, entered);
  }
  const bool is_settled = detect::IsSettled(stall);
  if (is_settled) Charge(*entered);
  if (HasEnded(*entered)) {
    entered->ended_at = now;
    if (entered->pending_stacks == 0) Close(*entered, now);
    return;
  }
  // Electing a culprit at each look would cost more than sampling does.
  if (!stall.culprit || !is_settled || LiesOutsideProcess(stall.cause)) {
    entered->inquiry.NameCulprit(stall);
  }
  if (is_settled && stall.duration - entered->blamed >= kBlameEvery) BlameCulprit(*entered, now);
  Announce(*entered, now);
  if (entered->was_passed_on || !(stall.culprit || is_settled)) return;
  entered->was_passed_on = true;
  if (on_stall_) on_stall_(WithStacks(*entered));
}

void Casebook::Charge(Case& open) {
  const Stall& stall = open.stall;
  if (!stall.counts()) return;
  const std::size_t cause = IndexOf(stall.cause);
  const Duration time = CountUpTo(stall.duration, open.charged);
  open.series->stalled[cause] += time;
  stalled_[cause] += time;
  if (!HasEnded(open)) return;
  ++open.series->stalls[cause];
  ++stalls_[cause];
}

void Casebook::BlameCulprit(Case& open, Instant now) {
  Stall& stall = open.stall;
  open.inquiry.NameCulprit(stall);
  if (LiesOutsideProcess(stall.cause)) open.blamed = stall.duration;
  if (!stall.culprit || !stall.counts()) return;
  const Frame frame = open.inquiry.stacks().TakeRecentCulprit().value_or(*stall.culprit);
  const bool fits = culprits_.Add(stall, frame, CountUpTo(stall.duration, open.blamed), now);
  if (!fits && HasEnded(open)) drops_.Count(Drop::kCulprits);
}

void Casebook::Announce(Case& open, Instant now) {
  if (const auto notice = announcer_.Step(open.stall, open.announced, now)) {
    log_(exporter::StallEntry(WithStacks(open), *notice));
  }
}

void Casebook::Close(Case& ended, Instant now) {
  // Keeps the case alive to the end of this call.
  const auto taken = open_.extract(ended.stall.id);
  if (taken.empty()) return;
  BlameCulprit(ended, now);
  Announce(ended, now);
  Stall stall = WithStacks(ended);
  for (const WeightedStack& stack : stall.stacks) {
    profile_.Add({stall.process, stall.loop, stall.cause, stack});
  }
  if (on_stall_) on_stall_(stall);
  history_.Add(std::move(stall));
}

void Casebook::Adjourn(Instant now) {
  StopWaiting(Instant::max(), now);
  for (const auto& [id, open] : open_) {
    Charge(*open);
    BlameCulprit(*open, now);
    open->announced.next_reminder = Duration::zero();
    Announce(*open, now);
  }
}

void Casebook::AddStack(Case& sampled, SharedStack stack, Duration weight, Instant now) {
  if (!stack.empty()) ++samples_;
  sampled.inquiry.stacks().Add(std::move(stack), weight);
  if (HasEnded(sampled) && sampled.pending_stacks == 0) Close(sampled, now);
}

void Casebook::StopWaiting(Instant deadline, Instant now) {
  for (auto entry = open_.begin(); entry != open_.end();) {
    Case& open = *(entry++)->second;
    if (!HasEnded(open) || open.ended_at > deadline) continue;
    drops_.Count(Drop::kStacks, open.pending_stacks);
    Close(open, now);
  }
}

bool Casebook::IsWaiting() const {
  return std::any_of(open_.begin(), open_.end(), [](const auto& entry) {
    const Case& open = *entry.second;
    return open.pending_stacks > 0 && (HasEnded(open) || !open.stall.culprit);
  });
}

std::vector<std::shared_ptr<const Stall>> Casebook::Stalls() const {
  std::vector<std::shared_ptr<const Stall>> stalls;
  history_.AppendTo(stalls);
  for (const auto& [id, open] : open_) stalls.push_back(std::make_shared<Stall>(WithStacks(*open)));
  return stalls;
}

std::shared_ptr<const Stall> Casebook::Find(std::uint64_t id) const {
  const auto open = open_.find(id);
  if (open == open_.end()) return history_.Find(id);
  return std::make_shared<Stall>(WithStacks(*open->second));
}

std::vector<Stall> Casebook::Unhealthy() const {
  std::vector<Stall> stalls;
  for (const auto& [id, open] : open_) {
    if (detect::IsUnhealthy(open->stall, open->unhealthy_after)) stalls.push_back(open->stall);
  }
  return stalls;
}

std::vector<ProfileEntry> Casebook::ProfileEntries() const {
  std::vector<ProfileEntry> entries = profile_.Entries();
  for (const auto& [id, open] : open_) {
    const Stall stall = WithStacks(*open);
    for (const WeightedStack& stack : stall.stacks) {
      entries.push_back({stall.process, stall.loop, stall.cause, stack});
    }
  }
  return entries;
}

void Casebook::Report(AgentReport& report) const {
  report.samples = samples_;
  report.stalls = stalls_;
  report.stalled = stalled_;
}

}  // namespace loopwatch::runtime
