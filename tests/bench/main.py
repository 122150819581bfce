"""Measures loopwatch beside other monitors. `make bench` builds what it needs and runs it."""

import argparse
import importlib
import os
import platform
import re
import subprocess
import time
from pathlib import Path

import harness

from results import Results, budget_table
from watching import NODE

SECTIONS = (
    "accuracy",
    "detection",
    "idle",
    "turns",
    "library",
    "throughput",
    "stacks",
    "attach",
    "scale",
    "interfaces",
)
RESULTS = Path(harness.SOURCE, "build", "bench")


def describe_machine() -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.+)", processor, re.M)
    kernel = platform.release().partition("-")[0]
    node = subprocess.check_output([NODE, "--version"], text=True).strip().removeprefix("v")
    return (
        f"{len(os.sched_getaffinity(0))} {'virtual ' * ('hypervisor' in processor)}CPUs"
        f" ({model[1] if model else platform.machine()}), Linux {kernel},"
        f" {platform.freedesktop_os_release()['PRETTY_NAME']}, Node.js {node}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a rough look, in few short rounds")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")

    RESULTS.mkdir(parents=True, exist_ok=True)
    machine = describe_machine()
    print(f"{machine}. Each figure is a median, with its quartiles.", flush=True)
    budgets = []
    for name in arguments.sections or SECTIONS:
        began = time.monotonic()
        path = RESULTS / f"{name}.json"
        path.unlink(missing_ok=True)
        results: Results = importlib.import_module(f"sections.{name}").measure(arguments.quick)
        results.quick, results.machine = arguments.quick, machine
        results.save(path)
        budgets += results.budgets
        print(f"\n{name} ({time.monotonic() - began:.0f} s)\n")
        print("\n".join(table.markdown() for table in results.tables), end="", flush=True)
    if budgets:
        print(f"\n{budget_table(budgets).markdown()}", end="")


if __name__ == "__main__":
    main()
