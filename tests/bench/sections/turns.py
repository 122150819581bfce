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
    program,
    rotated,
    steady_node_workload,
    watch,
)

TURNS_PER_SLICE = 4000
SLICES = 23
WARM_UP_TURNS = 60_000
ADAPTERS = {
    "`ManualLoop`": "manual",
    "`UvLoop`": "libuv",
    "`LibeventLoop`": "libevent",
    "`AsioLoop`": "asio",
}
COUNTER_HOOK = "(a hook that reads the counter)"
FLOORS = {COUNTER_HOOK: "counter", "(a hook that reads the clock)": "clock"}
# Two Node.js processes differ by as much as loopwatch adds, so its budget takes more rounds.
NODE_ROUNDS = [(NONE, CONTROL, RUN, *PEERS), *[(NONE, RUN, PER_ITERATION, COUNTER_HOOK)] * 4]

Start = Callable[[str], AbstractContextManager[Watched]]


def nanoseconds_per_turn(watched: Watched) -> float:
    before = usage.cpu_seconds(watched.pids)
    watched.ask(f"turns {TURNS_PER_SLICE}")
    # The kernel adds up a thread's time when it stops running, which is just after it answers.
    time.sleep(0.001)
    return (usage.cpu_seconds(watched.pids) - before) / TURNS_PER_SLICE * 1e9


def run_round(start: Start, monitors: Sequence[str]) -> dict[str, float]:
    """The time of an unwatched turn, and what each monitor adds to it, in new processes."""
    with ExitStack() as stack:
        running = {monitor: stack.enter_context(start(monitor)) for monitor in monitors}
        for watched in running.values():
            watched.ask(f"turns {WARM_UP_TURNS}")
            if watched.monitor_pids:
                watched.wait_until_listed()
        slices = defaultdict(list)
        for slice_number in range(SLICES):
            for monitor in rotated(monitors, slice_number):
                slices[monitor].append(nanoseconds_per_turn(running[monitor]))
    return {
        monitor: (figure(times) if monitor == NONE else added(times, slices[NONE])).median
        for monitor, times in slices.items()
    }


def starting(command: Command) -> Start:
    return partial(watch, command=command, on_server_cpu=True)


def start_node(monitor: str) -> AbstractContextManager[Watched]:
    floor = ["env", f"LD_PRELOAD={program('libpoll_floor.so')}"] if monitor == COUNTER_HOOK else []
    return starting([*floor, *steady_node_workload(young_mib=1)])(monitor)


def starting_adapter(kind: str) -> Start:
    def start(monitor: str) -> AbstractContextManager[Watched]:
        mode = "bare" if monitor == NONE else "watched"
        return starting([program("adapter_turns"), kind, mode])(monitor)

    return start


def measure(quick: bool) -> Results:
    natives = {
        "Preload probe": (starting([program("native_workload")]), RUN),
        **{name: (starting_adapter(kind), SIDECAR) for name, kind in ADAPTERS.items()},
        **{name: (starting_adapter(kind), name) for name, kind in FLOORS.items()},
    }
    cases: list[tuple[str, Start, Sequence[str]]]
    cases = [("Node.js", start_node, monitors) for monitors in NODE_ROUNDS]
    cases += [(name, start, (NONE, monitor)) for name, (start, monitor) in natives.items()]
    times = defaultdict(list)
    # The cases take turns, so that a change in the machine's speed hits all alike.
    for repeat in range(2 if quick else 17):
        for number, (name, start, monitors) in enumerate(cases, repeat):
            for monitor, cost in run_round(start, rotated(monitors, number)).items():
                times[name, monitor].append(cost)

    node = Table("turns", ["Added by", "ns a turn"])
    node.rows = {x: [figure(times["Node.js", x])] for x in (CONTROL, RUN, *PEERS, COUNTER_HOOK)}
    node.rows["(an unwatched turn itself)"] = [figure(times["Node.js", NONE])]
    native = Table("adapters", ["Added by", "ns a turn", "An unwatched turn, ns"])
    for name, (_, monitor) in natives.items():
        native.rows[name] = [figure(times[name, monitor]), figure(times[name, NONE])]

    peer = figure(times["Node.js", PER_ITERATION])
    budgets = [
        Budget.share(f"Time per turn, against {PER_ITERATION}'s: {name}", figure(x), peer, 50)
        for (name, monitor), x in times.items()
        if monitor in (RUN, SIDECAR)
    ]
    return Results([node, native], budgets)
