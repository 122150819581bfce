#pragma once

#include <loopwatch/agent.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "agent/embed/callback_thread.h"
#include "agent/export/log_writer.h"
#include "agent/runtime/agent.h"

namespace loopwatch::embed {

// Carries logs and stalls from the pipeline to the host. It must outlive the pipeline.
class HostLink {
 public:
  HostLink(AgentOptions host, Settings settings);

  [[nodiscard]] runtime::AgentOptions PipelineOptions();
  void StartCallbacks();

 private:
  void PassOn(const LogEntry& entry);
  void PassOn(const Stall& stall);

  // Shared with each queued callback, since one of them may destroy the agent.
  std::shared_ptr<const AgentOptions> host_;
  Settings settings_;
  std::atomic<std::uint64_t> dropped_lines_ = 0;
  std::uint64_t dropped_reports_ = 0;  // Only the pipeline's loop uses it.
  std::optional<exporter::LogWriter> stderr_log_;
  std::optional<CallbackThread> callbacks_;
};

}  // namespace loopwatch::embed
