// Whose code a frame is, judged by its names and symbols.
#pragma once

#include <functional>
#include <string_view>

#include "agent/model/stack.h"

namespace loopwatch::stack {

Origin OriginOfScript(std::string_view file);

enum class ModuleKind {
  kOwn,        // The program, or a shared object outside the system's directories.
  kVersioned,  // Outside them too, but named like a packaged library: libssl.so.3.
  kInstalled,  // In the system's directories, a package manager's, or node_modules.
  kRuntime,
  kProbe,
};

// Whether the module exports or imports a symbol.
using SymbolTest = std::function<bool(std::string_view)>;

ModuleKind KindOfModule(std::string_view path, bool is_program, const SymbolTest& links);

struct NativeCode {
  ModuleKind module = ModuleKind::kOwn;
  std::string_view function;  // Demangled.
  std::string_view file;      // Where the function was written, if that is known.
  bool has_lines = false;
  bool built_apart = false;  // Its module has debug information, but none for this code.
};

Origin OriginOfNative(const NativeCode& code);

// Our probe's and adapters' code, where it is linked or inlined into the program.
bool IsProbeFunction(std::string_view function);
bool IsProbeScript(std::string_view file);

}  // namespace loopwatch::stack
