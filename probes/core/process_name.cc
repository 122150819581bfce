#include "probes/core/process_name.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <initializer_list>

#include "probes/abi/registration.h"
#include "probes/abi/runtime_programs.h"
#include "probes/core/environment.h"
#include "probes/core/loaded_object.h"
#include "probes/core/raw_file.h"
#include "probes/core/saved_errno.h"
#include "probes/core/text_field.h"

namespace loopwatch::probe {
namespace {

// string_view's own substr can throw, which would need libstdc++.
std::string_view Head(std::string_view text, std::size_t size) {
  return {text.data(), std::min(size, text.size())};
}

// Empty at the end, and for a last word that was cut short.
std::string_view TakeWord(std::string_view& words) {
  const std::size_t end = words.find('\0');
  if (end == std::string_view::npos) return {};
  const std::string_view word = Head(words, end);
  words.remove_prefix(end + 1);
  return word;
}

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

bool IsRegularFile(const char* path) {
  struct stat status {};
  return syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode);
}

bool IsLoadedFunction(const char* name) { return FindFunction(name) != nullptr; }

}  // namespace

// A title may hold addresses or names of users.
std::string_view WithoutTitle(std::string_view program) {
  return Head(program, program.find_first_of(" :"));
}

bool IsInterpreter(std::string_view program, bool (*has_function)(const char*)) {
  const abi::Runtime runtime = abi::RuntimeOfProgram(program, has_function);
  return runtime != abi::Runtime::kNone && runtime != abi::Runtime::kJava;
}

std::string_view ScriptOn(std::string_view command_line, bool (*is_file)(const char*)) {
  TakeWord(command_line);
  std::string_view option;
  std::string_view word = TakeWord(command_line);
  for (; word.size() > 1 && word[0] == '-'; word = TakeWord(command_line)) {
    if (word == "-m") return TakeWord(command_line);
    // Node.js then only supervises a child that runs the script.
    if (word == "--watch" || word.starts_with("--watch-path")) return {};
    const bool has_value = IsOneOf(word, {"-X", "-W", "-r", "--require", "--import"});
    if (has_value) TakeWord(command_line);
    option = has_value ? std::string_view() : word;
  }
  // After any other option the word may be its value, unless it is named like a script.
  std::string_view extension = word;
  extension.remove_prefix(word.rfind('.') + 1);
  const bool certain = option.empty() || IsOneOf(option, {"-u", "-B", "-E", "-I", "-O", "-s"}) ||
                       IsOneOf(extension, {"py", "rb", "pl", "php", "js", "mjs", "cjs", "ts"});
  if (word.empty() || !certain || !is_file(word.data())) return {};
  word.remove_prefix(word.rfind('/') + 1);
  return word;
}

ProcessName FindProcessName() {
  const SavedErrno saved;
  ProcessName name{};
  if (const std::string_view configured = Variable(abi::kProcessNameVariable);
      !configured.empty()) {
    SetText(name, configured);
    return name;
  }
  const std::string_view program = WithoutTitle(program_invocation_short_name);
  std::array<char, 2048> buffer{};
  const std::string_view script =
      IsInterpreter(program, IsLoadedFunction)
          ? ScriptOn(ReadRaw("/proc/self/cmdline", buffer), IsRegularFile)
          : "";
  SetText(name, script.empty() ? program : script);
  return name;
}

}  // namespace loopwatch::probe
