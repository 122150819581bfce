#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agent/model/histogram.h"

namespace loopwatch::exporter {

using Labels = std::vector<prometheus::ClientMetric::Label>;
// A family may come in several parts, one after the other.
using FamilySink = std::function<void(prometheus::MetricFamily)>;

// Fills one metric family.
class MetricBuilder {
 public:
  MetricBuilder(prometheus::MetricType type, std::string name, std::string help)
      : family_{std::move(name), std::move(help), type, {}} {}

  void Add(Labels labels, double value) {
    prometheus::ClientMetric& metric = family_.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
  }

  // `bounds` rise, and each is an edge of the histogram's own buckets.
  void Add(Labels labels, const Histogram& histogram, std::span<const Duration> bounds) {
    prometheus::ClientMetric& metric = family_.metric.emplace_back();
    metric.label = std::move(labels);
    prometheus::ClientMetric::Histogram& exported = metric.histogram;
    exported.bucket.reserve(bounds.size() + 1);
    for (std::size_t i = 0; i < kBucketCount; ++i) {
      exported.sample_count += histogram.counts[i];
      const std::size_t next = exported.bucket.size();
      if (next < bounds.size() && i < kEdgeCount && EdgeOf(i) == bounds[next]) {
        exported.bucket.push_back({exported.sample_count, Seconds(bounds[next])});
      }
    }
    exported.bucket.push_back({exported.sample_count, std::numeric_limits<double>::infinity()});
    exported.sample_sum = histogram.sum_seconds;
  }

  [[nodiscard]] std::size_t size() const { return family_.metric.size(); }

  // Hands over the series added since the last call, if there are any.
  void SendTo(const FamilySink& sink) {
    if (family_.metric.empty()) return;
    sink({family_.name, family_.help, family_.type, std::exchange(family_.metric, {})});
  }

 private:
  prometheus::MetricFamily family_;
};

}  // namespace loopwatch::exporter
