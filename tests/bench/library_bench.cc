// The calls of the C++ library other than a turn, which adapter_turns.cc has.
#include <benchmark/benchmark.h>
#include <loopwatch/agent.h>
#include <loopwatch/histogram.h>

#include <stdexcept>

namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

loopwatch::AgentOptions QuietOptions() {
  return {.listen = "127.0.0.1:0", .log = [](loopwatch::Severity, const std::string&) {}};
}

struct Service {
  Service() {
    if (!agent.error().empty()) throw std::runtime_error(agent.error());
    if (loop.error()) throw std::system_error(loop.error());
    histogram.Enable();
    loop.Wait([] {});
  }

  loopwatch::Agent agent{QuietOptions()};
  loopwatch::ManualLoop loop{{.name = "bench", .agent = &agent}};
  loopwatch::LagHistogram histogram{loop};
};

template <typename Call>
void Add(const char* name, Call call) {
  benchmark::RegisterBenchmark(name, [call](State& state) {
    Service service;
    for ([[maybe_unused]] auto turn : state) call(service);
  })->UseRealTime();
}

}  // namespace

int main(int count, char** words) {
  Add("RecentLag", [](Service& service) { DoNotOptimize(service.loop.RecentLag()); });
  Add("LagHistogram::Percentile",
      [](Service& service) { DoNotOptimize(service.histogram.Percentile(99)); });
  Add("ExpectedBlock", [](Service& service) { const loopwatch::ExpectedBlock x(service.loop); });
  Add("QueueDrain of one job",
      [](Service& service) { loopwatch::QueueDrain(service.loop).JobDone(); });
  Add("A loop, opened and closed",
      [](Service& service) { const loopwatch::ManualLoop loop({.agent = &service.agent}); });
  Add("Metrics of one loop", [](Service& service) { service.agent.metrics_reader()(); });
  Add("An Agent, started and stopped", [](Service&) { const loopwatch::Agent x(QuietOptions()); });
  benchmark::Initialize(&count, words);
  benchmark::RunSpecifiedBenchmarks();
}
