#include "agent/embed/host_link.h"

#include <new>
#include <utility>

#include "agent/embed/public_reports.h"

namespace loopwatch::embed {

HostLink::HostLink(AgentOptions host, Settings settings)
    : host_(std::make_shared<const AgentOptions>(std::move(host))), settings_(std::move(settings)) {
  if (!host_->log) stderr_log_.emplace(settings_.log_format, settings_.log_level);
  if (host_->log || host_->on_stall) callbacks_.emplace();
}

runtime::AgentOptions HostLink::PipelineOptions() {
  runtime::AgentOptions options{.settings = settings_, .use_runtime_dir = false};
  if (stderr_log_) {
    options.log = stderr_log_->log();
    options.dropped_log_lines = [this] { return stderr_log_->dropped_lines(); };
  } else {
    options.log = [this](const LogEntry& entry) { PassOn(entry); };
    options.dropped_log_lines = [this] { return dropped_lines_.load(); };
  }
  if (host_->on_stall) options.on_stall = [this](const Stall& stall) { PassOn(stall); };
  return options;
}

void HostLink::StartCallbacks() {
  if (callbacks_) callbacks_->Open();
}

void HostLink::PassOn(const LogEntry& entry) {
  if (entry.level < settings_.log_level) return;
  try {
    if (callbacks_->Post(
            [host = host_, entry] { host->log(SeverityOf(entry.level), MessageOf(entry)); }))
      return;
  } catch (const std::bad_alloc&) {  // A log must not throw.
  }
  ++dropped_lines_;
}

void HostLink::PassOn(const Stall& stall) {
  StallReport report = ReportOf(stall);
  report.dropped_reports = dropped_reports_;
  if (!callbacks_->Post([host = host_, report = std::move(report)] { host->on_stall(report); })) {
    ++dropped_reports_;
  }
}

}  // namespace loopwatch::embed
