#include "agent/runtime/routes.h"

#include <limits>
#include <string>

#include "agent/base/gzip.h"
#include "agent/base/text.h"
#include "agent/export/json.h"
#include "agent/export/pprof.h"
#include "agent/export/prometheus.h"
#include "agent/http/page.h"
#include "agent/http/response.h"

namespace loopwatch::runtime {
namespace {

using http::Reply;
using http::Request;
using http::TextReply;

constexpr const char* kJsonType = "application/json";
constexpr const char* kMetricsType = "text/plain; version=0.0.4; charset=utf-8";
constexpr const char* kNoAnswer = "The agent's own loop does not answer.";
constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

template <typename Value, typename Render>
Reply Rendered(const std::optional<Value>& value, const char* content_type, Render render) {
  return value ? Reply{200, content_type, render(*value)} : TextReply(500, kNoAnswer);
}

Reply Metrics(Pipeline& pipeline, const Request& request) {
  const std::optional<Snapshot> snapshot = pipeline.TakeSnapshot(/*with_peaks=*/false);
  if (!snapshot || !request.accepts_gzip) {
    return Rendered(snapshot, kMetricsType, exporter::MetricsText);
  }
  // The text is twenty times the size, so it is never held whole.
  Gzipper body;
  exporter::WriteMetrics(*snapshot, [&body](std::string_view lines) { body.Add(lines); });
  return {.content_type = kMetricsType, .body = body.Finish(), .is_gzipped = true};
}

Reply Health(Pipeline& pipeline, const Request& /*request*/) {
  // After a pause of the whole process this thread may be the first to run, so ask before judging.
  const bool turns = pipeline.TimeSinceLastRound() < std::chrono::seconds(3) ||
                     pipeline.UnhealthyStalls().has_value();
  return turns ? TextReply(200, "ok") : TextReply(503, kNoAnswer);
}

Reply LoopHealth(Pipeline& pipeline, const Request& /*request*/) {
  const auto stalls = pipeline.UnhealthyStalls();
  if (!stalls) return TextReply(500, kNoAnswer);
  if (stalls->empty()) return TextReply(200, "ok");
  std::string text;
  for (const Stall& stall : *stalls) {
    if (!text.empty()) text += '\n';
    text += stall.process + '/' + stall.loop + " has been stalled for " +
            DescribeDuration(stall.duration) + ": " + std::string(NameOf(stall.cause));
  }
  return TextReply(503, text);
}

Reply Loops(Pipeline& pipeline, const Request& request) {
  const auto peaks = request.query.find("peaks");
  const bool with_peaks = peaks != request.query.end() && peaks->second != "0";
  return Rendered(pipeline.TakeSnapshot(with_peaks), kJsonType, exporter::LoopsJson);
}

Reply StallList(Pipeline& pipeline, const Request& request) {
  const auto given = request.query.find("limit");
  const auto limit =
      given == request.query.end() ? kNoLimit : ParseInteger<std::size_t>(given->second);
  if (!limit) return TextReply(400, "The limit must be a whole number, such as limit=20.");
  return Rendered(pipeline.Stalls(*limit), kJsonType, exporter::StallsJson);
}

Reply OneStall(Pipeline& pipeline, const Request& request) {
  // No stall has the id 0.
  const auto stall = pipeline.FindStall(ParseInteger<std::uint64_t>(request.rest).value_or(0));
  if (!stall) return TextReply(500, kNoAnswer);
  if (*stall == nullptr) return TextReply(404, "No stall with this id is kept.");
  return {200, kJsonType, exporter::StallJson(**stall)};
}

Reply CulpritList(Pipeline& pipeline, const Request& /*request*/) {
  return Rendered(pipeline.Culprits(), kJsonType, exporter::CulpritsJson);
}

Reply StallProfile(Pipeline& pipeline, const Request& /*request*/) {
  return Rendered(pipeline.TakeProfile(), "application/octet-stream", exporter::EncodePprof);
}

}  // namespace

std::vector<http::Route> AgentRoutes(Pipeline& pipeline) {
  const auto with = [&pipeline](Reply (*answer)(Pipeline&, const Request&)) {
    return [&pipeline, answer](const Request& request) { return answer(pipeline, request); };
  };
  std::vector<http::Route> routes = {
      {.path = "/metrics", .shows_code = false, .handler = with(Metrics)},
      {.path = "/healthz", .shows_code = false, .handler = with(Health)},
      {.path = "/healthz/loops", .shows_code = false, .handler = with(LoopHealth)},
      {.path = "/api/v1/loops", .handler = with(Loops)},
      {.path = "/api/v1/stalls", .handler = with(StallList)},
      {.path = "/api/v1/stalls/", .is_prefix = true, .handler = with(OneStall)},
      {.path = "/api/v1/culprits", .handler = with(CulpritList)},
      {.path = "/debug/pprof/stalls", .handler = with(StallProfile)}};
  for (http::Route& route : http::PageRoutes()) routes.push_back(std::move(route));
  return routes;
}

}  // namespace loopwatch::runtime
