"""The CPU time that each monitor adds to a turn of a loop that does nothing else."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial

import usage
from results import Budget, Results, Table, added, figure
from watching import (
    CONTROL,
    NONE,
    PEERS,
    PER_ITERATION,
    RUN,
    SIDECAR,
    Command,
    Watched,
    node_workload,
    program,
    rotated,
    watch,
)

TURNS_PER_SLICE = 4000
SLICES = 11
WARM_UP_TURNS = 60_000
ADAPTERS = {"manual": "ManualLoop", "libuv": "UvLoop", "libevent": "LibeventLoop", "asio": "AsioLoop"}
CLOCK_READS = "(two calls of `clock_gettime` alone)"

Start = Callable[[str], AbstractContextManager[Watched]]


def nanoseconds_per_turn(watched: Watched) -> float:
    before = usage.cpu_seconds(watched.pids)
    watched.ask(f"turns {TURNS_PER_SLICE}")
    # The kernel adds up a thread's time when it stops running, which is just after it answers.
    time.sleep(0.001)
    return (usage.cpu_seconds(watched.pids) - before) / TURNS_PER_SLICE * 1e9


def compare(start: Start, rounds: Sequence[Sequence[str]]) -> dict[str, list[float]]:
    """For each round of monitors, the time of an unwatched turn and what each adds to it.

    Each round starts new processes, since two of them differ by more than two slices of one.
    """
    medians = defaultdict(list)
    for round_number, monitors in enumerate(rounds):
        with ExitStack() as stack:
            running = {x: stack.enter_context(start(x)) for x in rotated(monitors, round_number)}
            for watched in running.values():
                watched.ask(f"turns {WARM_UP_TURNS}")
                if watched.monitor_pids:
                    watched.wait_until_listed()
            slices = defaultdict(list)
            for slice_number in range(SLICES):
                for monitor in rotated(monitors, slice_number):
                    slices[monitor].append(nanoseconds_per_turn(running[monitor]))
        for monitor, times in slices.items():
            cost = figure(times) if monitor == NONE else added(times, slices[NONE])
            medians[monitor].append(cost.median)
    return medians


def starting(command: Command) -> Start:
    return partial(watch, command=command, on_server_cpu=True)


def starting_adapter(kind: str) -> Start:
    def start(monitor: str) -> AbstractContextManager[Watched]:
        mode = "bare" if monitor == NONE else "watched"
        return starting([program("adapter_turns"), kind, mode])(monitor)

    return start


def measure(quick: bool) -> Results:
    rounds = 3 if quick else 11
    everyone = (NONE, CONTROL, RUN, *PEERS)
    deciding = (NONE, CONTROL, RUN, PER_ITERATION)
    node = compare(starting(node_workload()), [everyone, deciding, deciding, deciding] * rounds)
    script = Table("turns", ["Added by", "ns a turn"])
    script.rows = {monitor: [figure(node[monitor])] for monitor in everyone[1:]}
    script.rows["(an unwatched turn itself)"] = [figure(node[NONE])]

    cases = {
        "Preload probe": (starting([program("native_workload")]), RUN),
        **{name: (starting_adapter(kind), SIDECAR) for kind, name in ADAPTERS.items()},
        CLOCK_READS: (starting_adapter("clock"), CLOCK_READS),
    }
    native = Table("adapters", ["Added by", "ns a turn", "An unwatched turn, ns"])
    ours = {"Node.js": node[RUN]}
    for name, (start, monitor) in cases.items():
        times = compare(start, [(NONE, monitor)] * rounds)
        native.rows[name] = [figure(times[monitor]), figure(times[NONE])]
        if name != CLOCK_READS:
            ours[name] = times[monitor]

    scale = 100 / figure(node[PER_ITERATION]).median
    budgets = [
        Budget.of(f"Time per turn, against {PER_ITERATION}'s: {name}", figure(x, scale), 50, "%")
        for name, x in ours.items()
    ]
    return Results([script, native], budgets)
