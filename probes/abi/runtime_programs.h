// Which language runtime a program is. The probes name a process by it, and the agent tells the
// runtime's frames from the application's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace loopwatch::abi {

enum class Runtime : std::uint8_t { kNone, kNode, kPython, kJava, kOtherInterpreter };

// Neither sign is enough alone: any program may be called `node`, or embed a runtime. So it must
// have the name, with or without a version, and have or use the function that starts the runtime.
template <typename FunctionTest>
Runtime RuntimeOfProgram(std::string_view program, const FunctionTest& has_function) {
  std::string_view name(program.data(),
                        std::min(program.size(), program.find_first_of("0123456789.")));
  if (name.ends_with('-')) name.remove_suffix(1);
  const auto is = [&](std::string_view family, const char* start) {
    return name == family && has_function(start);
  };
  constexpr const char* kNodeStart = "_ZN4node5StartEiPPc";
  if (is("node", kNodeStart) || is("nodejs", kNodeStart)) return Runtime::kNode;
  if (is("python", "Py_BytesMain") || is("python", "Py_Main")) return Runtime::kPython;
  if (is("java", "JLI_Launch")) return Runtime::kJava;
  const bool interprets = is("pypy", "pypy_main_startup") || is("ruby", "ruby_run_node") ||
                          is("perl", "perl_run") || is("php", "php_module_startup") ||
                          is("lua", "luaL_newstate");
  return interprets ? Runtime::kOtherInterpreter : Runtime::kNone;
}

}  // namespace loopwatch::abi
