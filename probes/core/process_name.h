// What a native process is called. No argument but a script's or module's name is ever used.
#pragma once

#include <array>
#include <string_view>

namespace loopwatch::probe {

using ProcessName = std::array<char, 128>;

// The configured name, else the script's, else the program's. Call it early: servers overwrite
// their arguments and environment. Makes system calls only in an interpreter.
ProcessName FindProcessName();

// The program's name without any title that it has given itself.
std::string_view WithoutTitle(std::string_view program);

// Whether a program runs scripts, by its name and the functions that it has or uses.
bool IsInterpreter(std::string_view program, bool (*has_function)(const char*));

// The script or module on an interpreter's command line, each word of which ends in a NUL. Empty
// when in doubt. `is_file` gets a word with its NUL.
std::string_view ScriptOn(std::string_view command_line, bool (*is_file)(const char*));

}  // namespace loopwatch::probe
