"""The embedded agent's cost, and the time of each call of the C++ library and the npm package."""

import json
import subprocess
import time

import harness

import usage
from microbench import nanoseconds
from results import Results, Table, added, figure
from watching import NODE, NONE, SCRIPTS, program, watch


def idle_costs(mode: str) -> tuple[float, float, float]:
    with watch(NONE, [program("echo_server"), mode]) as watched:
        time.sleep(0.3)
        cpu = usage.core_percent(watched.pids, 1) * 1e4
        return cpu, usage.private_mib(watched.pids), watched.seconds_to_ready * 1000


def measure(quick: bool) -> Results:
    bare, embedded = (
        zip(*(idle_costs(mode) for _ in range(1 if quick else 3)), strict=True)
        for mode in ("bare", "embedded")
    )
    cost = Table("embedded", ["Added by", "Idle CPU, µs/s", "Private MiB", "Start-up, ms"])
    cost.rows["The embedded agent"] = [added(*pair) for pair in zip(embedded, bare, strict=True)]

    repetitions = 3 if quick else 9
    in_cpp = nanoseconds("library_bench", repetitions)
    script = [NODE, SCRIPTS / "api_calls.cjs", harness.BUILD / "npm", str(repetitions)]
    in_node = json.loads(subprocess.check_output(script))
    calls = Table("calls", ["Call", "ns"])
    for language, times in {"C++": in_cpp, "Node.js": in_node}.items():
        figures = {f"{language}: {name}": figure(values) for name, values in times.items()}
        for name in sorted(figures, key=lambda name: figures[name].median):
            calls.rows[name] = [figures[name]]
    return Results([cost, calls], [])
