"""Runs a Google Benchmark program, with an agent for its loops to report to."""

import json
import os
import subprocess
import tempfile
from collections import defaultdict

import harness

from watching import SERVER_CPU, pinned, program


def nanoseconds(name: str, repetitions: int) -> dict[str, list[float]]:
    """Each benchmark's wall times."""
    command = [
        str(program(name)),
        "--benchmark_format=json",
        "--benchmark_min_time=0.01",
        "--benchmark_enable_random_interleaving=true",
        f"--benchmark_repetitions={repetitions}",
    ]
    with (
        tempfile.TemporaryDirectory() as directory,
        harness.run_agent(directory, stderr=subprocess.DEVNULL),
    ):
        environment = os.environ | {"LOOPWATCH_RUNTIME_DIR": directory}
        output = subprocess.check_output(command, env=environment, preexec_fn=pinned(SERVER_CPU))
    times = defaultdict(list)
    for run in json.loads(output)["benchmarks"]:
        if run.get("error_occurred"):
            raise RuntimeError(f"{run['name']}: {run['error_message']}")
        if run["run_type"] == "iteration":
            times[run["name"].removesuffix("/real_time")].append(run["real_time"])
    return times
