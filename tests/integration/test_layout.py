"""Keeps what each source folder may depend on: other folders, libraries, clocks and the process."""

import graphlib
import posixpath
import re

import pytest
from harness import SOURCE

VALUES = {"probes/abi", "agent/model"}
BASICS = VALUES | {"agent/base"}
PIPELINE = {f"agent/{x}" for x in ("detect", "collect", "stack", "export", "http")}
MAY_INCLUDE = {
    "probes/abi": set(),
    "probes/include": set(),
    "probes/v8": {"probes/abi", "probes/core"},
    "probes/core": {"probes/abi"},
    "probes/preload": {"probes/abi", "probes/core"},
    "probes/node": {"probes/abi", "probes/core", "probes/v8"},
    "probes/library": {"probes/abi", "probes/core", "probes/include"},
    "agent/include": {"probes/include"},
    "agent/model": {"probes/abi"},
    "agent/detect": {"agent/model"},
    "agent/base": VALUES,
    "agent/collect": BASICS,
    "agent/config": BASICS,
    "agent/export": BASICS,
    "agent/http": BASICS,
    "agent/stack": BASICS,
    # It stands in for a probe, and writes the same records from outside.
    "agent/attach": BASICS | {"probes/core", "probes/v8", "agent/collect", "agent/stack"},
    "agent/runtime": BASICS | PIPELINE,
    "agent/embed": BASICS | {"agent/runtime", "agent/config", "agent/export", "agent/include"},
    "agent/cli": BASICS
    | PIPELINE - {"agent/stack"}
    | {"agent/runtime", "agent/config", "agent/attach", "probes/core"},
}
# By the start of a header's name.
USERS_OF_LIBRARY = {
    "CLI/": {"agent/cli"},
    "dwarf.h": {"agent/stack"},
    "elfutils/": {"agent/stack"},
    "libelf.h": {"agent/stack"},
    "microhttpd.h": {"agent/http"},
    "nlohmann/": {"agent/cli", "agent/export", "agent/stack"},
    "prometheus/": {"agent/export", "agent/include"},
    "protozero/": {"agent/export"},
    "spdlog/": {"agent/export"},
    "utf8cpp/": {"agent/base"},
    "uv.h": {"agent/runtime", "agent/attach", "probes/include", "probes/node"},
    "yaml-cpp/": {"agent/config"},
    "zlib.h": {"agent/base", "agent/stack"},
}
PURE_FOLDERS = {"agent/model", "agent/detect"}
IMPURE_HEADER = r"(?!fnmatch).*\.h|[fi]o?stream|filesystem|cstdio|cstdlib|ctime|thread|future"
COMMENT_OR_LITERAL = r"//.*|'\\?.'|" r'"(\\.|[^"\\\n])*"'
CLOCK_READ = r"::now\(|\b(clock_gettime|gettimeofday|uv_hrtime|uv_now|time)\("
PROCESS_WIDE_CHANGE = (
    r"(?<![\w.>])(sigaction|signal|setenv|unsetenv|putenv|setrlimit|f?chdir|umask|setlocale|mallopt"
    r"|fork|dup2|_?exit|abort|uv_default_loop|uv_signal_init)\(|PR_SET_|spdlog::(set|register)_"
)


def folder_of(header):
    """The source folder that an included name leads to, or None for anyone else's header."""
    if header.startswith("loopwatch/"):
        is_agents = (SOURCE / "agent" / "include" / header).exists()
        return "agent/include" if is_agents else "probes/include"
    parts = posixpath.normpath(header).split("/")
    return "/".join(parts[:2]) if parts[0] in ("agent", "probes", "tests", "..") else None


def may_include(folder, header):
    if source := folder_of(header):
        return source == folder or source in MAY_INCLUDE[folder]
    if folder in PURE_FOLDERS and re.fullmatch(IMPURE_HEADER, header):
        return False
    return all(folder in users for x, users in USERS_OF_LIBRARY.items() if header.startswith(x))


def breaches(folder, text):
    """What is wrong with `text` as a file of `folder`."""
    headers = re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE)
    found = [header for header in headers if not may_include(folder, header)]
    code = re.sub(COMMENT_OR_LITERAL, "", text)
    if folder.startswith("agent/") and folder != "agent/base":
        found += [match[0] for match in re.finditer(CLOCK_READ, code)]
    if folder.startswith("agent/") and folder != "agent/cli":
        found += [match[0] for match in re.finditer(PROCESS_WIDE_CHANGE, code)]
    return found


def test_every_source_folder_has_a_rule():
    folders = (x for top in ("agent", "probes") for x in (SOURCE / top).iterdir() if x.is_dir())
    assert {str(folder.relative_to(SOURCE)) for folder in folders} == set(MAY_INCLUDE)


def test_the_rules_allow_no_cycle_and_no_probe_that_knows_the_agent():
    graphlib.TopologicalSorter(MAY_INCLUDE).prepare()
    for folder, allowed in MAY_INCLUDE.items():
        assert folder.startswith("agent/") or all(x.startswith("probes/") for x in allowed)


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_folder_keeps_its_rules(folder):
    files = [x for x in (SOURCE / folder).rglob("*") if x.suffix in (".c", ".cc", ".h")]
    assert files
    assert [(x.name, breach) for x in files for breach in breaches(folder, x.read_text())] == []


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("probes/core", '#include "agent/model/time.h"'),
        ("probes/library", "#include <loopwatch/agent.h>"),
        ("probes/core", "#include <uv.h>"),
        ("agent/detect", '#  include "agent/base/text.h"'),
        ("agent/detect", '#include "../base/text.h"'),
        ("agent/detect", '#include "agent/detect/../base/text.h"'),
        ("agent/detect", "#include <sys/stat.h>"),
        ("agent/model", "#include <filesystem>"),
        ("agent/stack", '#include "agent/runtime/agent.h"'),
        ("agent/runtime", "#include <yaml-cpp/yaml.h>"),
        ("agent/collect", "auto at = std::chrono::steady_clock::now();"),
        ("agent/http", "std::signal(SIGPIPE, SIG_IGN);"),
        ("agent/embed", "prctl(PR_SET_DUMPABLE, 1);"),
    ],
)
def test_a_breach_is_found(folder, line):
    assert len(breaches(folder, line)) == 1
