// A snapshot as Prometheus metrics; docs/metrics.md describes them.
#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model/snapshot.h"

namespace loopwatch::exporter {

std::vector<prometheus::MetricFamily> MetricFamilies(const Snapshot& snapshot);

// The same in the text format: a few lines at a time, or whole.
void WriteMetrics(const Snapshot& snapshot, const std::function<void(std::string_view)>& write);
std::string MetricsText(const Snapshot& snapshot);

}  // namespace loopwatch::exporter
