#include "agent/cli/probe_traces.h"

#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>

#include "agent/base/files.h"
#include "probes/abi/loop_record.h"

namespace loopwatch::cli {
namespace {

constexpr Duration kRecentHeartbeat = std::chrono::seconds(3);
constexpr const char* kRecordPath = "/memfd:loopwatch (deleted)";

std::string MappingsOf(const ProcDir& process) {
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20;
  return process.Read("maps", kMaxBytes).value_or("");
}

template <typename Word>
Word WordAt(const UniqueFd& record, std::size_t offset) {
  Word word = 0;
  return pread(record.get(), &word, sizeof(word), static_cast<off_t>(offset)) > 0 ? word : 0;
}

}  // namespace

std::optional<ProbeTraces> FindProbeTraces(const ProcDir& process, Instant now) {
  using abi::LoopRecord;
  std::optional<ProbeTraces> traces;
  std::error_code gone;
  const std::string descriptors = PathOfDescriptor(process.fd()) + "/fd";
  for (std::filesystem::directory_iterator entry(descriptors, gone), end; entry != end;
       entry.increment(gone)) {
    if (ReadLinkAt(AT_FDCWD, entry->path()) != kRecordPath) continue;
    const UniqueFd record = OpenAt(AT_FDCWD, entry->path());
    if (WordAt<std::uint64_t>(record, offsetof(LoopRecord, header.magic)) != abi::kRecordMagic) {
      continue;
    }
    if (!traces) traces.emplace();
    const Instant beat{
        Duration(WordAt<Duration::rep>(record, offsetof(LoopRecord, control.heartbeat_ns)))};
    traces->is_watched = traces->is_watched || beat > now - kRecentHeartbeat;
    traces->missing |= WordAt<std::uint32_t>(record, offsetof(LoopRecord, pulse.missing));
  }
  if (traces) traces->is_node = MappingsOf(process).find("/loopwatch.node") != std::string::npos;
  return traces;
}

bool SurelyLacksProbe(const ProcDir& process) {
  const std::string mappings = MappingsOf(process);
  return !mappings.empty() && mappings.find(kRecordPath) == std::string::npos;
}

}  // namespace loopwatch::cli
