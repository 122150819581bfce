#include "agent/stack/origin.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "probes/abi/runtime_programs.h"

namespace loopwatch::stack {
namespace {

using namespace std::string_view_literals;
using Patterns = std::span<const std::string_view>;

constexpr std::array kRuntimeModules = {"[vdso]"sv,           "ld-linux"sv,
                                        "ld-musl"sv,          "ld-2."sv,
                                        "libc.so"sv,          "libc-2."sv,
                                        "libm.so"sv,          "libm-2."sv,
                                        "libpthread"sv,       "libdl."sv,
                                        "librt."sv,           "libstdc++."sv,
                                        "libc++."sv,          "libc++abi."sv,
                                        "libgcc_s."sv,        "libnode."sv,
                                        "libuv."sv,           "libevent."sv,
                                        "libevent-"sv,        "libevent_core"sv,
                                        "libevent_extra"sv,   "libevent_pthreads"sv,
                                        "libevent_openssl"sv, "libev."sv,
                                        "liburing."sv,        "libasan."sv,
                                        "libtsan."sv,         "libubsan."sv,
                                        "libjvm."sv,          "libjava."sv,
                                        "libjli."sv,          "libnio."sv,
                                        "libpython"sv};

constexpr std::array kSystemLibraryRoots = {"/lib/"sv,           "/lib64/"sv,
                                            "/usr/lib/"sv,       "/usr/lib64/"sv,
                                            "/usr/local/lib/"sv, "/usr/local/lib64/"sv};

// Directories that hold other people's sources or builds, wherever they are.
constexpr std::array kForeignDirectories = {"/usr/include/"sv,     "/usr/local/include/"sv,
                                            "/include/c++/"sv,     "/lib/gcc/"sv,
                                            "/lib/clang/"sv,       "/sysdeps/"sv,
                                            "/node_modules/"sv,    "/_deps/"sv,
                                            "/third_party/"sv,     "/third-party/"sv,
                                            "/thirdparty/"sv,      "/3rdparty/"sv,
                                            "/vendor/"sv,          "/.conan/"sv,
                                            "/.conan2/"sv,         "/vcpkg/"sv,
                                            "/vcpkg_installed/"sv, "/site-packages/"sv,
                                            "/.cargo/registry/"sv, "/rustc/"sv};

constexpr std::array kWebpackDirectories = {"/webpack/bootstrap"sv, "/webpack/runtime/"sv};

// Names with two underscores, or with one and a capital, are reserved for the implementation.
constexpr std::array kRuntimeFunctions = {
    "__"sv,       "_IO_"sv,         "_Unwind_"sv,        "_dl_"sv,
    "_int_"sv,    "operator new"sv, "operator delete"sv, "uv_"sv,
    "v8::"sv,     "node::"sv,       "Builtins_"sv,       "event_base_"sv,
    "io_uring_"sv};

constexpr std::array kLibraryFunctions = {"std::"sv,   "__gnu_cxx::"sv, "asio::"sv,
                                          "boost::"sv, "absl::"sv,      "folly::"sv,
                                          "fmt::"sv,   "spdlog::"sv,    "google::protobuf::"sv,
                                          "grpc::"sv,  "grpc_core::"sv, "nlohmann::"sv,
                                          "tokio::"sv, "evbuffer_"sv,   "bufferevent_"sv};

bool StartsWithAny(std::string_view text, Patterns prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool IsBelowAny(std::string_view path, Patterns directories) {
  const std::string rooted = std::string("/").append(path);
  return std::ranges::any_of(directories,
                             [&](auto name) { return rooted.find(name) != std::string::npos; });
}

bool IsRuntimeProgram(std::string_view name, const SymbolTest& links) {
  const abi::Runtime runtime = abi::RuntimeOfProgram(name, links);
  return runtime != abi::Runtime::kNone && runtime != abi::Runtime::kOtherInterpreter;
}

}  // namespace

Origin OriginOfScript(std::string_view file) {
  if (file.empty() || file.starts_with("node:")) return Origin::kRuntime;
  const bool installed = IsBelowAny(file, std::array{"/node_modules/"sv});
  const bool bundler = file.starts_with("webpack://") && IsBelowAny(file, kWebpackDirectories);
  return installed || bundler || file.starts_with("wasm:") ? Origin::kLibrary
                                                           : Origin::kApplication;
}

ModuleKind KindOfModule(std::string_view path, bool is_program, const SymbolTest& links) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("libloopwatch") || name == "loopwatch.node") return ModuleKind::kProbe;
  if (IsRuntimeProgram(name, links) || StartsWithAny(name, kRuntimeModules))
    return ModuleKind::kRuntime;
  if (is_program) return ModuleKind::kOwn;
  if (StartsWithAny(path, kSystemLibraryRoots) || IsBelowAny(path, kForeignDirectories))
    return ModuleKind::kInstalled;
  return name.find(".so.") != std::string_view::npos ? ModuleKind::kVersioned : ModuleKind::kOwn;
}

Origin OriginOfNative(const NativeCode& code) {
  if (code.module == ModuleKind::kRuntime) return Origin::kRuntime;
  if (StartsWithAny(code.function, kLibraryFunctions) ||
      IsBelowAny(code.file, kForeignDirectories)) {
    return Origin::kLibrary;
  }
  if (code.function == "_start" || StartsWithAny(code.function, kRuntimeFunctions))
    return Origin::kRuntime;
  const bool packaged = code.module == ModuleKind::kInstalled ||
                        (code.module == ModuleKind::kVersioned && !code.has_lines);
  return packaged || code.built_apart ? Origin::kLibrary : Origin::kApplication;
}

bool IsProbeScript(std::string_view file) {
  return file.ends_with("/loopwatch/register.cjs") ||
         file.ends_with("/loopwatch/probes/register.cjs") ||
         IsBelowAny(file, std::array{"/node_modules/loopwatch/"sv});
}

bool IsProbeFunction(std::string_view function) {
  return function.starts_with("loopwatch::") || function.starts_with("loopwatch_");
}

}  // namespace loopwatch::stack
