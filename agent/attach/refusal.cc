#include "agent/attach/refusal.h"

#include <elf.h>

#include <array>
#include <cerrno>
#include <utility>

#include "agent/attach/thread_files.h"
#include "agent/base/access.h"
#include "agent/base/files.h"
#include "agent/base/text.h"

namespace loopwatch::attach {
namespace {

constexpr std::size_t kChildrenNamed = 8;

bool Is32Bit(const ProcDir& process) {
  std::array<unsigned char, EI_NIDENT> ident{};
  return read(OpenAt(process.fd(), "exe").get(), ident.data(), ident.size()) == EI_NIDENT &&
         ident[EI_CLASS] == ELFCLASS32;
}

}  // namespace

std::shared_ptr<const ProcDir> OpenProcess(int pid, std::string& fault) {
  std::optional<ProcDir> directory = ProcDir::Open(pid);
  if (!directory) {
    fault = errno == ENOENT ? "there is no such process, or /proc hides it; in a container, share "
                              "the process's pid namespace"
                            : ErrorText(errno);
    return nullptr;
  }
  const std::string group = ReadStatusField(*directory, static_cast<std::uint32_t>(pid), "Tgid:");
  if (!IsAlive(*directory)) {
    fault = "it has exited";
    if (NumberedEntries(directory->fd(), "task").size() > 1) {
      fault += ", or its main thread has, after which only a probe can watch it";
    }
  } else if (group != std::to_string(pid)) {
    fault = "it is a thread; attach to its process, " + group;
  } else if (pid == getpid()) {
    fault = "it is loopwatch itself";
  } else {
    return std::make_shared<const ProcDir>(std::move(*directory));
  }
  return nullptr;
}

std::unique_ptr<Target> OpenTarget(int pid, std::shared_ptr<const ProcDir> directory,
                                   std::string& fault) {
  const std::shared_ptr<const ProcDir> process = directory;
  std::unique_ptr<Target> target = Target::Open(pid, std::move(directory));
  if (!target && (errno == EACCES || errno == EPERM)) {
    fault = ExplainAccessRefusal(*process);
  } else if (target ? target->IsGone() : errno == ESRCH) {
    fault = "it has no memory of its own: it is exiting, or is a kernel thread";
  } else if (!target) {
    fault = ErrorText(errno);
  } else if (ReadLinkAt(AT_FDCWD, "/proc/self") != std::to_string(getpid())) {
    // Its thread ids would mean other threads to ptrace and to perf events.
    fault = "/proc is that of another pid namespace; mount loopwatch's own";
  } else if (Is32Bit(*process)) {
    fault = "it is a 32-bit program";
  } else {
    return target;
  }
  return nullptr;
}

bool IsAlive(const ProcDir& process) {
  const std::optional<std::string> text = process.Read("stat");
  if (!text) return errno != ESRCH && errno != ENOENT;
  const std::optional<TaskStat> stat = ParseTaskStat(*text);
  return stat && stat->liveness != Liveness::kExited;
}

// A launcher such as npm or nginx's master is easily taken for the server that it started.
std::string ExplainNoLoop(int pid) {
  const std::string id = std::to_string(pid);
  const std::string list =
      ReadFileAt(AT_FDCWD, "/proc/" + id + "/task/" + id + "/children", 1 << 20).value_or("");
  std::string fault = "no libuv or epoll loop was found in it";
  const std::vector<std::string_view> children = Split(list, " \n");
  for (std::size_t i = 0; i < std::min(children.size(), kChildrenNamed); ++i) {
    fault += (i == 0 ? "; try its children: " : " ") + std::string(children[i]);
  }
  return fault;
}

std::string RefusalSentence(int pid, const std::string& fault) {
  return "Cannot attach to pid " + std::to_string(pid) + ": " + fault + '.';
}

}  // namespace loopwatch::attach
