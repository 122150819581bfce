#include "agent/export/prometheus.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <sstream>

#include "agent/export/metric_builder.h"

namespace loopwatch::exporter {
namespace {

using namespace std::chrono_literals;

constexpr auto kCounter = prometheus::MetricType::Counter;
constexpr auto kGauge = prometheus::MetricType::Gauge;
constexpr auto kHistogram = prometheus::MetricType::Histogram;

constexpr std::array<Duration, 22> kLagBounds = {
    1ms,   2ms,   5ms,   10ms, 20ms,   30ms, 50ms, 75ms, 100ms, 150ms, 200ms,
    300ms, 500ms, 750ms, 1s,   1500ms, 2s,   3s,   5s,   10s,   30s,   100s};
constexpr std::array<Duration, 11> kDelayBounds = {1ms,   5ms,   10ms, 20ms, 50ms, 100ms,
                                                   200ms, 500ms, 1s,   5s,   30s};

constexpr std::size_t kSeriesPerPart = 32;

using Reading = std::optional<double>;

Reading InSeconds(const std::optional<Duration>& duration) {
  return duration ? Reading(Seconds(*duration)) : std::nullopt;
}

Reading When(bool condition, double value) { return condition ? Reading(value) : std::nullopt; }

Labels LoopLabels(const LoopReport& loop,
                  std::initializer_list<prometheus::ClientMetric::Label> more = {}) {
  Labels labels;
  labels.reserve(2 + more.size());
  labels.push_back({"process", loop.process});
  labels.push_back({"loop", loop.loop});
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

// Makes a few series at a time, since as objects they take several times the room of their text.
class Scrape {
 public:
  Scrape(const Snapshot& snapshot, FamilySink sink) : snapshot_(snapshot), sink_(std::move(sink)) {}

  void Run() const {
    Lag();
    Stalls();
    Compatible();
    Agent();
  }

 private:
  using AddLoop = std::function<void(const LoopReport&, MetricBuilder&)>;

  void ForLoops(MetricBuilder family, const AddLoop& add) const {
    for (const LoopReport& loop : snapshot_.loops) {
      add(loop, family);
      if (family.size() >= kSeriesPerPart) family.SendTo(sink_);
    }
    family.SendTo(sink_);
  }

  void PerLoop(MetricBuilder family, const std::function<Reading(const LoopReport&)>& read) const {
    ForLoops(std::move(family), [&read](const LoopReport& loop, MetricBuilder& builder) {
      if (const Reading value = read(loop)) builder.Add(LoopLabels(loop), *value);
    });
  }

  void PerLoop(MetricBuilder family, std::optional<Histogram> LoopReport::*histogram,
               std::span<const Duration> bounds) const {
    ForLoops(std::move(family), [&](const LoopReport& loop, MetricBuilder& builder) {
      if (loop.*histogram) builder.Add(LoopLabels(loop), *(loop.*histogram), bounds);
    });
  }

  void PerLoopAndCause(MetricBuilder family, double (*read)(const LoopReport&, std::size_t)) const {
    ForLoops(std::move(family), [read](const LoopReport& loop, MetricBuilder& builder) {
      for (std::size_t i = 0; i < kCauseNames.size(); ++i) {
        builder.Add(LoopLabels(loop, {{"cause", std::string(kCauseNames[i])}}), read(loop, i));
      }
    });
  }

  void Single(MetricBuilder family, double value, Labels labels = {}) const {
    family.Add(std::move(labels), value);
    family.SendTo(sink_);
  }

  void Lag() const;
  void Stalls() const;
  void Compatible() const;
  void Agent() const;

  const Snapshot& snapshot_;
  FamilySink sink_;
};

void Scrape::Lag() const {
  PerLoop({kHistogram, "loopwatch_lag_seconds",
           "How long an event would have waited for the loop's next poll; one observation per "
           "millisecond."},
          &LoopReport::lag, kLagBounds);
  PerLoop({kGauge, "loopwatch_lag_max_seconds", "The longest wait in the last minute."},
          [](const LoopReport& loop) { return When(loop.lag.has_value(), loop.recent_lag.max); });
  PerLoop(
      {kHistogram, "loopwatch_sentinel_delay_seconds", "How late the loop's sentinel timer fired."},
      &LoopReport::sentinel_delay, kDelayBounds);
  PerLoop({kCounter, "loopwatch_busy_seconds_total", "Time outside the loop's poll."},
          [](const LoopReport& loop) { return InSeconds(loop.busy); });
  PerLoop({kCounter, "loopwatch_turns_total", "Turns of the loop."}, [](const LoopReport& loop) {
    return When(loop.turns.has_value(), static_cast<double>(loop.turns.value_or(0)));
  });
  PerLoop({kHistogram, "loopwatch_threadpool_wait_seconds",
           "How long work waited for libuv's thread pool."},
          &LoopReport::pool_wait, kDelayBounds);
  PerLoop({kGauge, "loopwatch_threadpool_wait_age_seconds",
           "How long work has been waiting for the thread pool right now."},
          [](const LoopReport& loop) {
            return When(loop.pool_wait.has_value(), Seconds(loop.pool_wait_age));
          });
  PerLoop({kGauge, "loopwatch_startup_seconds", "The length of start-up, once it has ended."},
          [](const LoopReport& loop) { return InSeconds(loop.startup); });
  ForLoops({kGauge, "loopwatch_loop_info", "1 while the loop is watched."},
           [](const LoopReport& loop, MetricBuilder& builder) {
             if (!loop.alive) return;
             builder.Add(LoopLabels(loop, {{"pid", std::to_string(loop.pid)},
                                           {"runtime", loop.runtime},
                                           {"source", loop.source}}),
                         1);
           });
}

void Scrape::Stalls() const {
  PerLoop({kGauge, "loopwatch_stall_age_seconds", "The age of the stall in progress, else 0."},
          [](const LoopReport& loop) { return Seconds(loop.stall_age); });
  ForLoops({kGauge, "loopwatch_stall_in_progress",
            "1 during a stall after start-up, with the verdict of the moment."},
           [](const LoopReport& loop, MetricBuilder& builder) {
             if (!loop.stall_cause) return;
             builder.Add(LoopLabels(loop, {{"cause", std::string(NameOf(*loop.stall_cause))}}), 1);
           });
  PerLoopAndCause(
      {kCounter, "loopwatch_stalls_total", "Stalls that have ended."},
      [](const LoopReport& loop, std::size_t i) { return static_cast<double>(loop.stalls[i]); });
  PerLoopAndCause({kCounter, "loopwatch_stall_seconds_total", "Time stalled."},
                  [](const LoopReport& loop, std::size_t i) { return Seconds(loop.stalled[i]); });

  MetricBuilder culprits(kCounter, "loopwatch_culprit_seconds_total",
                         "Time stalled, by the code to blame.");
  for (const Culprit& culprit : snapshot_.culprits) {
    culprits.Add({{"function", culprit.function}, {"location", culprit.location}},
                 Seconds(culprit.total));
  }
  culprits.SendTo(sink_);
}

void Scrape::Compatible() const {
  if (snapshot_.compatible_metrics == CompatibleMetrics::kNone) return;
  const auto recent = [this](const std::string& name, double LagSummary::*figure) {
    PerLoop({kGauge, name, "Time-weighted event-loop lag over the last minute, from loopwatch."},
            [figure](const LoopReport& loop) {
              return When(loop.alive && loop.lag, loop.recent_lag.*figure);
            });
  };
  const bool is_prom_client = snapshot_.compatible_metrics == CompatibleMetrics::kPromClient;
  const std::string stem = is_prom_client ? "nodejs_eventloop_lag_" : "nodejs_eventloop_delay_";
  recent(stem + "min_seconds", &LagSummary::min);
  recent(stem + "max_seconds", &LagSummary::max);
  recent(stem + "mean_seconds", &LagSummary::mean);
  recent(stem + "stddev_seconds", &LagSummary::stddev);
  recent(stem + "p50_seconds", &LagSummary::p50);
  recent(stem + "p90_seconds", &LagSummary::p90);
  recent(stem + "p99_seconds", &LagSummary::p99);
  if (is_prom_client) {
    recent(stem + "seconds", &LagSummary::mean);
    return;
  }
  PerLoop({kGauge, "nodejs_eventloop_utilization_ratio",
           "The share of the last minute that the loop was busy."},
          [](const LoopReport& loop) { return loop.utilization; });
  ForLoops(
      {kCounter, "nodejs_eventloop_time_seconds_total", "Time that the loop was in each state."},
      [](const LoopReport& loop, MetricBuilder& builder) {
        if (!loop.busy || !loop.idle) return;
        const std::string state = "nodejs_eventloop_state";
        builder.Add(LoopLabels(loop, {{state, "active"}}), Seconds(*loop.busy));
        builder.Add(LoopLabels(loop, {{state, "idle"}}), Seconds(*loop.idle));
      });
}

void Scrape::Agent() const {
  const AgentReport& agent = snapshot_.agent;
  const auto single = [this](prometheus::MetricType type, const std::string& name, auto value,
                             const char* help) {
    Single({type, "loopwatch_agent_" + name, help}, static_cast<double>(value));
  };
  Single({kGauge, "loopwatch_agent_build_info", "1, with the agent's version."}, 1,
         {{"version", LOOPWATCH_VERSION_TEXT}});
  single(kGauge, "loops", agent.loops, "Loops being watched.");
  single(kGauge, "accepting_probes", agent.accepting_probes, "1 while probes can register.");
  single(kCounter, "wakeups_total", agent.wakeups, "Times that the agent's timer fired.");
  single(kCounter, "samples_total", agent.samples, "Stacks sampled.");
  single(kCounter, "cpu_seconds_total", Seconds(agent.cpu), "CPU time of the agent's process.");
  single(kGauge, "resident_bytes", agent.resident_bytes, "Resident memory of the agent's process.");
  single(kCounter, "config_reloads_total", agent.config_reloads, "Configurations applied anew.");
  single(kCounter, "config_reload_failures_total", agent.config_reload_failures,
         "Configurations refused on a reload.");
  single(kGauge, "config_last_reload_successful", agent.last_reload_succeeded,
         "0 while the configuration file differs from the one in force and is not valid.");

  MetricBuilder sentinel(kHistogram, "loopwatch_agent_sentinel_delay_seconds",
                         "How late the agent's own timer fired: the host's baseline.");
  sentinel.Add({}, agent.sentinel_delay, kDelayBounds);
  sentinel.SendTo(sink_);

  MetricBuilder routes(kGauge, "loopwatch_agent_capture_unavailable",
                       "Loops for which a kind of evidence cannot be captured.");
  for (const std::string_view route : kCaptureRoutes) {
    std::ptrdiff_t loops = 0;
    for (const LoopReport& loop : snapshot_.loops) {
      loops += std::ranges::count(loop.unavailable, route, &UnavailableRoute::route);
    }
    routes.Add({{"route", std::string(route)}}, static_cast<double>(loops));
  }
  routes.SendTo(sink_);

  MetricBuilder drops(kCounter, "loopwatch_agent_dropped_total",
                      "What did not fit within a limit.");
  for (const DropCount& drop : agent.drops) {
    drops.Add({{"what", drop.what}}, static_cast<double>(drop.count));
  }
  drops.SendTo(sink_);
}

}  // namespace

std::vector<prometheus::MetricFamily> MetricFamilies(const Snapshot& snapshot) {
  std::vector<prometheus::MetricFamily> families;
  Scrape(snapshot, [&](prometheus::MetricFamily part) {
    if (families.empty() || families.back().name != part.name) {
      families.push_back(std::move(part));
    } else {
      std::ranges::move(part.metric, std::back_inserter(families.back().metric));
    }
  }).Run();
  return families;
}

void WriteMetrics(const Snapshot& snapshot, const std::function<void(std::string_view)>& write) {
  std::ostringstream text;
  std::vector<prometheus::MetricFamily> latest(1);
  Scrape(snapshot, [&](prometheus::MetricFamily part) {
    const bool continues_family = part.name == latest.front().name;
    latest.front() = std::move(part);
    text.str("");
    prometheus::TextSerializer().Serialize(text, latest);
    std::string_view lines = text.view();
    // A family may have its HELP and TYPE only once.
    while (continues_family && lines.starts_with('#')) lines.remove_prefix(lines.find('\n') + 1);
    write(lines);
  }).Run();
}

std::string MetricsText(const Snapshot& snapshot) {
  // Room that stays unused is never touched, whereas growing would copy megabytes.
  constexpr std::size_t kBytesPerLoop = 8192;
  std::string text;
  text.reserve((snapshot.loops.size() + 2) * kBytesPerLoop);
  WriteMetrics(snapshot, [&text](std::string_view lines) { text += lines; });
  return text;
}

}  // namespace loopwatch::exporter
