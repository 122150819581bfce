#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <memory>
#include <string>
#include <string_view>

#include "agent/base/text.h"
#include "agent/export/prometheus.h"
#include "agent/export/stall_text.h"

namespace loopwatch::exporter {
namespace {

using namespace std::chrono_literals;

// "BOUND=COUNT" for each bucket of a histogram.
std::string BucketsOf(const std::string& scrape, const std::string& name) {
  std::string buckets;
  for (const std::string_view line : Split(scrape, "\n")) {
    if (!line.starts_with(name + "_bucket")) continue;
    const auto parts = Split(line, "\"} ");
    buckets += std::string(parts[parts.size() - 2]) + '=' + std::string(parts.back()) + ' ';
  }
  return buckets;
}

// Users' queries name these bounds as text.
TEST(Metrics, BucketBoundsAreFixedAndInclusive) {
  Histogram histogram;
  for (const Duration length : {1ms, 100ms, 101ms, 200'000ms}) histogram.Observe(length);
  const std::string scrape = MetricsText({.loops = {{.lag = histogram, .pool_wait = histogram}}});
  EXPECT_EQ(BucketsOf(scrape, "loopwatch_lag_seconds"),
            "0.001=1 0.002=1 0.005=1 0.01=1 0.02=1 0.03=1 0.05=1 0.075=1 0.1=2 0.15=3 0.2=3 0.3=3 "
            "0.5=3 0.75=3 1=3 1.5=3 2=3 3=3 5=3 10=3 30=3 100=3 +Inf=4 ");
  EXPECT_EQ(BucketsOf(scrape, "loopwatch_threadpool_wait_seconds"),
            "0.001=1 0.005=1 0.01=1 0.02=1 0.05=1 0.1=2 0.2=3 0.5=3 1=3 5=3 30=3 +Inf=4 ");
}

TEST(Metrics, WhatIsNotMeasuredHasNoSeries) {
  const std::string scrape = MetricsText({.loops = {{.process = "a", .loop = "main"}}});
  for (const char* absent : {"lag", "busy", "turns", "threadpool", "startup", "loop_info"}) {
    EXPECT_EQ(scrape.find(std::string("loopwatch_") + absent), std::string::npos) << absent;
  }
  EXPECT_NE(scrape.find(R"(loopwatch_stalls_total{process="a",loop="main",cause="gc"} 0)"),
            std::string::npos);
}

TEST(Metrics, AHistogramsLastBucketHoldsEveryObservation) {
  Histogram histogram;
  histogram.Observe(1h);
  const auto families = MetricFamilies({.loops = {{.lag = histogram}}});
  const auto& last = families.at(0).metric.at(0).histogram.bucket.back();
  EXPECT_TRUE(std::isinf(last.upper_bound));
  EXPECT_EQ(last.cumulative_count, 1);
}

TEST(Metrics, ALargeScrapeComesInSmallPiecesThatJoinIntoWholeFamilies) {
  Snapshot snapshot;
  for (int i = 0; i < 300; ++i) {
    snapshot.loops.push_back({.loop = std::to_string(i), .lag = Histogram()});
  }
  std::string text;
  WriteMetrics(snapshot, [&text](std::string_view piece) {
    EXPECT_LT(piece.size(), 100'000);
    text += piece;
  });
  const auto families = MetricFamilies(snapshot);
  EXPECT_EQ(families.at(0).metric.size(), snapshot.loops.size());
  EXPECT_TRUE(text == prometheus::TextSerializer().Serialize(families));
}

TEST(StallText, ShowsTheLineToBlameBelowADeepLibrary) {
  const Frame own{.function = "render", .file = "/app/view.js", .line = 20};
  SharedStack frames(40, std::make_shared<Frame>(Frame{"walk", "lib.js", 0, Origin::kLibrary}));
  frames.push_back(std::make_shared<Frame>(own));
  const Stall stall{.process = "server.js",
                    .loop = "main",
                    .duration = 461ms,
                    .state = StallState::kEnded,
                    .cause = Cause::kCpu,
                    .evidence = {.thread = {.observed = 400ms, .on_cpu = 396ms}},
                    .culprit = own,
                    .stacks = {{std::make_shared<const SharedStack>(frames), 1, 461ms}}};
  const LogEntry entry = StallEntry(stall, {Notice::Kind::kEnded});
  EXPECT_EQ(entry.message, "server.js/main stalled for 461 ms: cpu in render (/app/view.js:20)");
  ASSERT_EQ(entry.details.size(), 11);
  EXPECT_EQ(entry.details[6], "... 33 frames");
  EXPECT_EQ(entry.details[8], "at render (/app/view.js:20)");
  EXPECT_EQ(entry.details[9], "Evidence: 99% on a CPU.");
}

TEST(StallText, AShortStartUpIsNoWarningAndNoStallNoSummary) {
  EXPECT_EQ(StallEntry({.duration = 300ms, .startup = true}, {}).level, LogLevel::kDebug);
  EXPECT_EQ(StallEntry({.duration = 300ms}, {}).level, LogLevel::kWarning);
  EXPECT_FALSE(SummaryEntry({}));
}

}  // namespace
}  // namespace loopwatch::exporter
