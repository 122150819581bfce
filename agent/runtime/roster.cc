#include "agent/runtime/roster.h"

#include "agent/base/clock.h"

namespace loopwatch::runtime {

Roster::ProcessKey Roster::KeyOf(const LoopIdentity& identity) {
  return {identity.pid_namespace, identity.pid, identity.uid, identity.process_name};
}

WatchedProcess& Roster::ProcessFor(collect::Registration& registration, const Settings& settings) {
  const ProcessKey key = KeyOf(registration.identity);
  if (const auto known = processes_.find(key); known != processes_.end()) return known->second;

  collect::ProcessReader reader(
      registration.process ? std::make_shared<ProcDir>(std::move(*registration.process)) : nullptr);
  WatchedProcess process{
      .label = process_labels_.Take(detect::ProcessNameFor(settings, registration.identity)),
      .reader = std::move(reader)};
  process.reader.LookThrough(collect::RecordReader(*registration.record, Duration::zero()).tid());
  process.access = process.reader.CheckAccess(Now());
  return processes_.emplace(key, std::move(process)).first->second;
}

WatchedLoop& Roster::Add(collect::Registration registration, UniqueFd connection,
                         const Settings& settings) {
  WatchedProcess& process = ProcessFor(registration, settings);
  const LoopIdentity& identity = registration.identity;
  std::string name = identity.loop_name;
  if (name.empty() && identity.Has(abi::kMainThread)) name = "main";
  const Labels labels(process.label, name.empty() ? process.loop_labels.TakeNumbered("worker")
                                                  : process.loop_labels.Take(name));

  if (entries_.size() >= kMaxSeries && !entries_.contains(labels)) {
    ForgetOldestSeries();
    bureau_.drops.Count(Drop::kSeries);
  }
  Entry& entry = entries_[labels];
  if (entry.series) {
    gone_.erase(entry.place_in_gone);
  } else {
    entry.series = std::make_shared<Series>(Series{labels.first, labels.second});
  }
  entry.loop = std::make_unique<WatchedLoop>(bureau_, std::move(registration),
                                             std::move(connection), process, entry.series);
  ++process.loops;
  entry.loop->Configure(settings);
  return *entry.loop;
}

void Roster::Remove(WatchedLoop& loop, Instant now) {
  loop.Finish(now);
  const Series& series = loop.series();
  const auto process = processes_.find(KeyOf(series.identity));
  const auto entry = entries_.find({series.process, series.loop});
  entry->second.loop.reset();
  entry->second.place_in_gone = gone_.insert(gone_.end(), entry->first);

  process->second.loop_labels.Release(series.loop);
  if (--process->second.loops > 0) return;
  process_labels_.Release(series.process);
  processes_.erase(process);
}

void Roster::ForgetOldestSeries() {
  entries_.erase(gone_.front());
  gone_.pop_front();
}

void Roster::ForgetOldSeries(Instant now) {
  while (!gone_.empty() && now - *entries_.at(gone_.front()).series->gone_at > kSeriesLinger) {
    ForgetOldestSeries();
  }
}

std::optional<Roster::Labels> Roster::Report(const Labels& after, bool with_peaks, Instant deadline,
                                             std::vector<LoopReport>& reports) {
  for (auto entry = entries_.upper_bound(after); entry != entries_.end(); ++entry) {
    const Instant now = Now();
    const Entry& found = entry->second;
    reports.push_back(found.loop ? found.loop->Report(now, with_peaks) : found.series->Report(now));
    if (now >= deadline) return entry->first;
  }
  return std::nullopt;
}

}  // namespace loopwatch::runtime
