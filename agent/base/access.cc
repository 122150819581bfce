#include "agent/base/access.h"

#include <linux/capability.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace loopwatch {
namespace {

constexpr std::size_t kMaxStatusBytes = 1 << 20;  // It lists up to 65,536 groups.

std::optional<int> ReadKernelSetting(const std::string& name) {
  const std::string text = ReadFileAt(AT_FDCWD, "/proc/sys/kernel/" + name, 64).value_or("");
  return ParseInteger<int>(std::string_view(text).substr(0, text.find('\n')));
}

Credentials OwnCredentials() {
  return ParseCredentials(ReadFileAt(AT_FDCWD, "/proc/self/status", kMaxStatusBytes).value_or(""));
}

bool HasCapability(const Credentials& credentials, unsigned capability) {
  return ((credentials.effective_capabilities >> capability) & 1U) != 0;
}

unsigned EffectiveId(const std::vector<unsigned>& ids) { return ids.size() < 2 ? 0 : ids[1]; }

bool HasOnlyId(const std::vector<unsigned>& ids, unsigned id) {
  return std::ranges::all_of(ids, [id](unsigned other) { return other == id; });
}

std::string IdentityText(const Credentials& credentials) {
  return "uid " + std::to_string(EffectiveId(credentials.uids)) + " and gid " +
         std::to_string(EffectiveId(credentials.gids));
}

// The checks that CAP_SYS_PTRACE would pass, in the kernel's order.
std::optional<std::string> ExplainWithoutPtraceCapability(const AccessFacts& facts) {
  if (!HasOnlyId(facts.target.uids, EffectiveId(facts.self.uids)) ||
      !HasOnlyId(facts.target.gids, EffectiveId(facts.self.gids))) {
    return "it runs as " + IdentityText(facts.target) + ", and loopwatch as " +
           IdentityText(facts.self) +
           "; run loopwatch with the same uid and gid, or with CAP_SYS_PTRACE and "
           "CAP_DAC_READ_SEARCH";
  }
  if (!facts.target_is_dumpable) {
    return "it is not dumpable, since it changed user, has file capabilities or called "
           "prctl(PR_SET_DUMPABLE, 0); give loopwatch CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
  }
  if ((facts.target.permitted_capabilities & ~facts.self.effective_capabilities) != 0) {
    return "it has capabilities that loopwatch lacks; give loopwatch those, or CAP_SYS_PTRACE";
  }
  return std::nullopt;
}

}  // namespace

Credentials ParseCredentials(std::string_view status) {
  Credentials credentials;
  for (const std::string_view line : Split(status, "\n")) {
    const std::vector<std::string_view> words = Split(line, " \t");
    if (words.size() < 2) continue;
    const auto mask = ParseInteger<std::uint64_t>(words[1], 16).value_or(0);
    if (words[0] == "CapPrm:") credentials.permitted_capabilities = mask;
    if (words[0] == "CapEff:") credentials.effective_capabilities = mask;
    if (words[0] == "Seccomp:") credentials.has_seccomp_filter = mask != 0;
    if (words[0] != "Uid:" && words[0] != "Gid:") continue;
    std::vector<unsigned>& ids = words[0] == "Uid:" ? credentials.uids : credentials.gids;
    for (std::size_t i = 1; i < std::min<std::size_t>(words.size(), 4); ++i) {
      ids.push_back(ParseInteger<unsigned>(words[i]).value_or(0));
    }
  }
  return credentials;
}

bool RunsAs(const ProcDir& process, uid_t uid) {
  const Credentials credentials =
      ParseCredentials(process.Read("status", kMaxStatusBytes).value_or(""));
  return credentials.uids.size() > 1 && EffectiveId(credentials.uids) == uid;
}

std::optional<int> ReadYamaScope() { return ReadKernelSetting("yama/ptrace_scope"); }

std::string YamaObstacle(int scope, const Credentials& self, bool is_named) {
  if (scope >= 3) {
    return "Yama forbids all tracing until the next boot (kernel.yama.ptrace_scope is 3); set it "
           "to 1 and reboot";
  }
  if (scope == 0 || (scope == 1 && is_named) || HasCapability(self, CAP_SYS_PTRACE)) return "";
  if (scope == 1) {
    return "Yama allows only a reader that the process names (kernel.yama.ptrace_scope is 1); give "
           "it a probe and let it see the agent's pid (shareProcessNamespace), or give loopwatch "
           "CAP_SYS_PTRACE";
  }
  return "Yama allows only privileged readers (kernel.yama.ptrace_scope is 2); give loopwatch "
         "CAP_SYS_PTRACE";
}

std::string YamaObstacle(bool is_named) {
  return YamaObstacle(ReadYamaScope().value_or(0), OwnCredentials(), is_named);
}

std::string ExplainAccessRefusal(const AccessFacts& facts) {
  if (!HasCapability(facts.self, CAP_SYS_PTRACE)) {
    if (const auto explanation = ExplainWithoutPtraceCapability(facts)) return *explanation;
  }
  std::string yama = YamaObstacle(facts.yama_scope, facts.self, /*is_named=*/false);
  if (!yama.empty()) return yama;
  const uid_t owner = facts.target_is_dumpable ? EffectiveId(facts.target.uids) : 0;
  if (owner != EffectiveId(facts.self.uids) && !HasCapability(facts.self, CAP_DAC_READ_SEARCH) &&
      !HasCapability(facts.self, CAP_DAC_OVERRIDE)) {
    return "its files in /proc belong to uid " + std::to_string(owner) +
           "; give loopwatch CAP_DAC_READ_SEARCH as well as CAP_SYS_PTRACE";
  }
  // Root owns the files of its processes in /proc either way.
  if (owner == 0 && !HasCapability(facts.self, CAP_SYS_PTRACE)) {
    return "it is not dumpable, or a security module or a user namespace stands between; give "
           "loopwatch CAP_SYS_PTRACE";
  }
  return "ids and capabilities allow it, so AppArmor, SELinux, seccomp or a user namespace stands "
         "between; run loopwatch under the same profile and in the same user namespace";
}

std::string ExplainAccessRefusal(const ProcDir& target) {
  const std::optional<std::string> status = target.Read("status", kMaxStatusBytes);
  struct stat file {};
  if (!status || fstatat(target.fd(), "status", &file, 0) != 0) {
    return "it has exited, or /proc hides it (hidepid); run loopwatch as its user";
  }
  AccessFacts facts{.self = OwnCredentials(), .target = ParseCredentials(*status)};
  // The kernel gives root the /proc files of a process that is not dumpable.
  facts.target_is_dumpable = file.st_uid == EffectiveId(facts.target.uids);
  facts.yama_scope = ReadYamaScope().value_or(0);
  return ExplainAccessRefusal(facts);
}

std::string ExplainPerfRefusal(int error, int paranoia, bool has_seccomp_filter) {
  // A seccomp profile answers EPERM or ENOSYS, and the kernel's own checks EACCES.
  if (has_seccomp_filter && (error == EPERM || error == ENOSYS)) {
    return "the seccomp profile refuses perf_event_open, as containers' default does; add "
           "CAP_PERFMON, or allow the call in the profile";
  }
  if (error != EACCES && error != EPERM) {
    return "perf_event_open failed (" + ErrorText(error) + "); it needs a kernel with perf events";
  }
  if (paranoia > 2) {
    return "kernel.perf_event_paranoid is " + std::to_string(paranoia) +
           "; set it to 2, or give loopwatch CAP_SYS_ADMIN";
  }
  return "loopwatch may not observe this process; run it with the same uid and gid, or with "
         "CAP_PERFMON";
}

std::string ExplainPerfRefusal(int error) {
  return ExplainPerfRefusal(error, ReadKernelSetting("perf_event_paranoid").value_or(0),
                            OwnCredentials().has_seccomp_filter);
}

}  // namespace loopwatch
