#include "agent/stack/process_scripts.h"

#include <unistd.h>

#include <filesystem>

#include "agent/base/clock.h"
#include "agent/base/files.h"
#include "agent/base/proc_stat.h"
#include "agent/base/text.h"
#include "agent/stack/inline_map.h"
#include "agent/stack/url.h"

namespace loopwatch::stack {
namespace {

constexpr std::size_t kMaxScriptsPerProcess = 4096;
// Each reload of a module has another address, and so another name.
constexpr std::uint64_t kMaxBytesFromMemory = 32 << 20;
// Covers the coarse clocks of /proc and of file systems.
constexpr Duration kStartTimeError = std::chrono::milliseconds(50);

// A process is older than its program when a shell builds and then execs. Node.js starts its second
// thread before it loads any script, and threads are listed by age.
std::string SecondThreadOf(const ProcDir& process) {
  std::error_code error;
  const std::string tasks = PathOfDescriptor(process.fd()) + "/task";
  std::filesystem::directory_iterator thread(tasks, error);
  if (thread != end(thread)) thread.increment(error);
  return thread == end(thread) ? "." : "task/" + thread->path().filename().string();
}

std::optional<WallTime> StartTimeOf(const ProcDir& process) {
  const std::string stat = process.Read(SecondThreadOf(process) + "/stat").value_or("");
  const auto fields = Split(StatAfterName(stat), " ");
  const auto ticks = fields.size() > kStatStartTime
                         ? ParseInteger<std::int64_t>(fields[kStatStartTime])
                         : std::nullopt;
  // Seconds with two decimals, which read as hundredths without their point.
  std::string uptime = ReadFileAt(AT_FDCWD, "/proc/uptime", 256).value_or("");
  std::erase(uptime, '.');
  const auto hundredths = ParseInteger<std::int64_t>(uptime.substr(0, uptime.find(' ')));
  if (!ticks || !hundredths) return std::nullopt;
  const Duration tick = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  return WallNow() - std::chrono::milliseconds(*hundredths * 10) + *ticks * tick;
}

}  // namespace

ProcessScripts::ProcessScripts(const ProcDir& process, SharedFiles<Script>& shared,
                               OnUnusedMap on_unused_map)
    : process_(process),
      shared_(shared),
      on_unused_map_(std::move(on_unused_map)),
      started_(StartTimeOf(process)) {}

ProcessScripts::Known& ProcessScripts::Find(const std::string& name) {
  const auto known = scripts_.find(name);
  return (known != scripts_.end() ? known : scripts_.emplace(name, Load(name)).first)->second;
}

ProcessScripts::Known ProcessScripts::Load(const std::string& name) {
  const std::string path = PathOfScript(name);
  if (!path.starts_with('/')) return {};
  std::shared_ptr<Script> script;
  if (const auto file = StableFile::From(process_.OpenFileInRoot(path)); file && started_) {
    script = shared_.Get(file->identity(),
                         [&] { return std::make_shared<Script>(*file, path, process_); });
  }
  // A later build may have replaced what the process loaded. A time to come is another clock's.
  const bool is_newer = script && started_ && script->written() > *started_ + kStartTimeError &&
                        script->written() <= WallNow();

  // The file is the better source where it is what V8 has, since its text gives names too.
  const auto inline_map = InlineMapOf(name);
  const bool differs = inline_map && script && script->LacksInlineMap(inline_map->url_bytes());
  if (inline_map && (differs || is_newer || !script)) {
    if (auto compiled = LoadFromMemory(*inline_map, path)) return {.script = std::move(compiled)};
  }
  if (differs) {
    on_unused_map_(path, "it is only in the process's memory, and cannot be read from there");
    return {.has_unknown_lines = true};
  }

  if (!script) return {};
  if (!script->problem().empty()) {
    on_unused_map_(path, script->problem());
  } else if (!is_newer) {
    return {.script = std::move(script)};
  } else if (script->has_map()) {
    on_unused_map_(path, "it or the script was written after the process started");
  }
  return {};
}

// No other process shares it, but it counts towards the cache's size like a file.
std::shared_ptr<Script> ProcessScripts::LoadFromMemory(const abi::InlineMap& map,
                                                       const std::string& path) {
  auto script = shared_.Get({.inode = map.address, .size = map.head, .written = WallNow()}, [&] {
    return std::make_shared<Script>(ReadInlineMap(process_, map), path);
  });
  if (!script->has_map()) return nullptr;
  bytes_from_memory_ += map.url_bytes();
  return script;
}

Stack ProcessScripts::Describe(std::span<const ScriptFrame> frames) {
  if (scripts_.size() >= kMaxScriptsPerProcess || bytes_from_memory_ > kMaxBytesFromMemory) {
    scripts_.clear();
    bytes_from_memory_ = 0;
  }
  for (const ScriptFrame& frame : frames) {
    Known& known = Find(frame.file);
    if (known.script && known.script->Contradicts(frame)) known.has_unknown_lines = true;
  }
  Stack stack;
  for (const ScriptFrame& frame : frames) {
    const Known& known = Find(frame.file);
    stack.push_back(known.script ? known.script->Describe(frame) : UnmappedFrame(frame));
    if (known.has_unknown_lines) stack.back().line = 0;
  }
  return stack;
}

}  // namespace loopwatch::stack
