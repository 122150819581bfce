// Why the kernel refuses to show another process, and what would change that.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/proc_dir.h"

namespace loopwatch {

struct Credentials {
  std::vector<uid_t> uids;  // Real, effective and saved.
  std::vector<gid_t> gids;
  std::uint64_t permitted_capabilities = 0;
  std::uint64_t effective_capabilities = 0;
  bool has_seccomp_filter = false;
};

struct AccessFacts {
  Credentials self;
  Credentials target;
  bool target_is_dumpable = true;
  int yama_scope = 0;
};

// From the text of /proc/PID/status.
Credentials ParseCredentials(std::string_view status);

// By its effective user id.
bool RunsAs(const ProcDir& process, uid_t uid);

// Empty on a kernel without Yama.
std::optional<int> ReadYamaScope();

// Empty if Yama lets us read the memory of a process that has named us as its reader, or has not.
std::string YamaObstacle(int scope, const Credentials& self, bool is_named);
std::string YamaObstacle(bool is_named);

// Each of these is a clause that gives the cause and then the remedy. Call them after a refusal.
std::string ExplainAccessRefusal(const AccessFacts& facts);
std::string ExplainAccessRefusal(const ProcDir& target);
std::string ExplainPerfRefusal(int error, int paranoia, bool has_seccomp_filter);
std::string ExplainPerfRefusal(int error);

}  // namespace loopwatch
