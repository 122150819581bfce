#include "agent/attach/process_name.h"

#include <sys/stat.h>

#include <algorithm>
#include <string_view>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/stack/symbol_table.h"
#include "probes/core/process_name.h"

namespace loopwatch::attach {
namespace {

constexpr std::size_t kMaxCommandLineBytes = 32 << 10;
constexpr std::size_t kMaxLabelBytes = 127;

// The probes' rules take plain functions, which can learn of the process only this way.
thread_local const ProcDir* named_process = nullptr;

bool IsFileOfNamedProcess(const char* path) {
  const std::string seen_from_here = (*path == '/' ? "root" : "cwd/") + std::string(path);
  // Cached attributes only, or a hung network file system would hold the agent too.
  struct statx status {};
  return statx(named_process->fd(), seen_from_here.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE,
               &status) == 0 &&
         S_ISREG(status.stx_mode);
}

bool IsFunctionOfNamedProcess(const char* name) {
  const auto program = stack::ElfFile::From(OpenAt(named_process->fd(), "exe"));
  return program && stack::MayLinkSymbol(*program, name);
}

std::string LastComponent(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string ReadCommandLine(const ProcDir& process) {
  std::string words(kMaxCommandLineBytes, '\0');
  const ssize_t size = read(OpenAt(process.fd(), "cmdline").get(), words.data(), words.size());
  words.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
  return words;
}

std::string TitleOn(const std::string& words) {
  return LastComponent(probe::WithoutTitle(words.c_str()));
}

std::string LabelOf(const ProcDir& process, const std::string& words,
                    bool (*has_function)(const char*)) {
  const std::string title = TitleOn(words);
  named_process = &process;
  const std::string_view script =
      probe::IsInterpreter(title, has_function) ? probe::ScriptOn(words, IsFileOfNamedProcess) : "";
  named_process = nullptr;
  return CleanText(script.empty() ? title : script, kMaxLabelBytes);
}

}  // namespace

ProcessNames ReadProcessNames(const ProcDir& process) {
  std::string words = ReadCommandLine(process);
  std::string executable = process.ReadLink("exe").value_or("");
  executable = LastComponent(executable.substr(0, executable.rfind(" (deleted)")));
  std::string comm = process.Read("comm").value_or("");
  if (!comm.empty()) comm.pop_back();

  const std::string label = LabelOf(process, words, [](const char* /*name*/) { return true; });
  ProcessNames names{.programs = {label, TitleOn(words), executable, comm}};
  std::erase(names.programs, "");
  words.erase(words.find_last_not_of('\0') + 1);
  std::ranges::replace(words, '\0', ' ');
  names.command_line = std::move(words);
  return names;
}

std::string ReadProcessLabel(const ProcDir& process) {
  return LabelOf(process, ReadCommandLine(process), IsFunctionOfNamedProcess);
}

}  // namespace loopwatch::attach
