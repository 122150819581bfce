// The input is any file of /proc or a cgroup; a NUL divides a cgroup list from a mount table.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "agent/base/access.h"
#include "agent/base/text.h"
#include "agent/collect/proc_text.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace loopwatch;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  collect::ParseThreadState(text);
  collect::ParseSchedstat(text);
  collect::ParseSyscall(text);
  collect::ParseCpuStat(text);
  collect::ParseMonotonicOffset(text);
  ParseCredentials(text);

  const std::string_view cgroup = text.substr(0, text.find('\0'));
  const auto place = collect::FindCpuCgroup(cgroup, text.substr(cgroup.size()));
  if (place && !place->below_mount.empty() && !place->below_mount.starts_with('/')) std::abort();

  const std::string clean = CleanText(text, 64);
  if (clean.size() > 64 || CleanText(clean, 64) != clean) std::abort();
  return 0;
}
