"""What `loopwatch attach` costs, and how far off a stall's length is, on each kind of loop."""

import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

import harness

import usage
from results import Budget, Results, Table, figure
from sections.throughput import Service, echo_server, redis, under_load
from watching import ATTACH, NONE, Watched, node_workload, program, watch

SAMPLING_PERIOD_MS = 46
CPU_BUDGET = 0.3, "% of a core"
FOR_GOOD_MS = 600_000

# Holds the loop for about that many milliseconds, and returns for how many seconds it did.
Block = Callable[[float], float]
Case = tuple[Watched, Block | None]


@contextmanager
def node_loop(load: str = "") -> Iterator[Case]:
    def block(milliseconds: float) -> float:
        times = watched.ask(f"block {milliseconds}")
        return float(times["ended"] - times["began"])

    with watch(ATTACH, node_workload("echo")) as watched:
        watched.wait_until_listed()
        if load:
            watched.ask(load)
        yield watched, block


@contextmanager
def native_server(service: Service, saturated: bool) -> Iterator[Watched]:
    with under_load(service, ATTACH) as (watched, load):
        # As in real use, the agent may run on any CPU.
        for thread in Path(f"/proc/{watched.monitor_pids[0]}/task").iterdir():
            os.sched_setaffinity(int(thread.name), os.sched_getaffinity(0))
        if saturated:
            load.go(FOR_GOOD_MS)
        yield watched


def counting_to(steps: int) -> str:
    return f'EVAL "for i = 1, {steps} do end" 0\r\n'


@contextmanager
def redis_loop(saturated: bool) -> Iterator[Case]:
    """Each request is a script, so that the server is busy rather than its client."""
    clients = []

    @contextmanager
    def start(monitor: str) -> Iterator[tuple[Watched, int]]:
        with redis(monitor) as (watched, port):
            connect = partial(socket.create_connection, ("127.0.0.1", port))
            with harness.wait_for("Redis", connect) as client:
                clients.append(client)
                yield watched, port

    def seconds_for(steps: int) -> float:
        began = time.monotonic()
        clients[0].sendall(counting_to(steps).encode())
        clients[0].recv(64)
        return time.monotonic() - began

    with native_server(Service("Redis", start, counting_to(2000), ()), saturated) as watched:
        steps_per_ms = 5000 / min(seconds_for(5_000_000) for _ in range(3))
        yield watched, lambda milliseconds: seconds_for(round(steps_per_ms * milliseconds))


@contextmanager
def echo_loop() -> Iterator[Case]:
    with native_server(Service("echo", echo_server, "x" * 64, ()), saturated=True) as watched:
        yield watched, None


CASES: dict[str, Callable[[], AbstractContextManager[Case]]] = {
    "Node.js, idle": node_loop,
    "Node.js, 100 turns a second": partial(node_loop, "block_every 10 0.1"),
    "Node.js, saturated": partial(node_loop, "saturate"),
    "Redis, idle": partial(redis_loop, saturated=False),
    "Redis, saturated": partial(redis_loop, saturated=True),
    "C++ echo, saturated": echo_loop,
}


def length_errors(watched: Watched, block: Block, count: int) -> list[float]:
    """Stalls begin and end at random, so that they do not keep step with the agent's samples."""
    chance = random.Random(1)
    errors = []
    for _ in range(count):
        time.sleep(chance.uniform(0.05, 0.1))
        known = len(watched.api.stalls())
        seconds = block(chance.uniform(200, 300))
        # A request to the agent could make it look sooner than it would by itself.
        time.sleep(0.1)
        errors.append(abs(watched.next_stall(known)["duration_seconds"] - seconds))
    return errors


def steady_cpu(agent: list[int], rounds: int) -> Iterator[float]:
    # Attach searches the threads of a new process for loops, at doubling intervals.
    time.sleep(13 if rounds > 1 else 1)
    return (usage.core_percent(agent, 1.5) for _ in range(rounds))


def floors_beside(pid: int) -> list[float]:
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    libc = next(x for x in mappings if "/libc.so" in x).partition("-")[0]
    output = subprocess.check_output([str(program("attach_floor")), str(pid), libc])
    return [float(word) for word in output.split()]


def measure_loops(rounds: int, budgets: list[Budget]) -> list[Table]:
    columns = ["Loop", "Agent, % of a core", "Agent, MiB", "Error in a stall's length, ms"]
    table = Table("attach", columns)
    floors = Table("attach-floor", ["A bare program, % of a core", "Waking up", "And looking"])
    for name, start in CASES.items():
        with start() as (watched, block):
            shares, bare = [], []
            # In turn, since what a wake-up costs changes from minute to minute.
            for share in steady_cpu(watched.monitor_pids, rounds):
                shares.append(share)
                if not name.startswith("Node.js"):
                    bare.append(floors_beside(watched.pid))
            if bare:
                floors.rows[name] = [figure(column) for column in zip(*bare, strict=True)]
            cpu = figure(shares)
            memory = figure([usage.resident_mib(watched.monitor_pids)])
            errors = length_errors(watched, block, 2 * rounds + 1) if block else []
        table.rows[name] = [cpu, memory, figure(errors, 1000) if errors else ""]
        budgets.append(Budget.of(f"Attach: CPU, {name}", cpu, *CPU_BUDGET))
        if errors:
            limit = 2 * SAMPLING_PERIOD_MS
            budgets.append(
                Budget(
                    f"Attach: error in length at worst, {name}", max(errors) * 1000, limit, " ms"
                )
            )
    return [table, floors]


@contextmanager
def attached_to_many(count: int) -> Iterator[list[int]]:
    """Yields the pid of one agent that watches that many idle Node.js processes."""
    api = harness.Api()
    with ExitStack() as stack:
        targets = [stack.enter_context(harness.start_target(node_workload())) for _ in range(count)]
        pids = [target.event("ready") for target in targets]
        command = [harness.LOOPWATCH, "attach", "--listen", api.address, *pids]
        agent = stack.enter_context(harness.spawn(command, stderr=subprocess.DEVNULL))
        harness.wait_for(f"{count} loops", lambda: len(api.loops()) == count, 30, 0.2)
        yield [agent.pid]


def measure_many(rounds: int, budgets: list[Budget]) -> Table:
    columns = ["Idle Node.js processes", "Agent, % of a core", "Agent, MiB", "At its peak, MiB"]
    table = Table("attach-many", columns)
    for count in (10, 100):
        with attached_to_many(count) as agent:
            cpu = figure(steady_cpu(agent, rounds))
            memory = usage.resident_mib(agent), usage.peak_resident_mib(agent)
        table.rows[str(count)] = [cpu, *(figure([x]) for x in memory)]
        limit, unit = CPU_BUDGET
        budgets.append(
            Budget.of(f"Attach: CPU, {count} processes", cpu, round(limit * count), unit)
        )
    return table


def seconds_to_verdict() -> float:
    """`attach --once` on a loop that is stuck."""
    with watch(NONE, node_workload()) as watched:
        watched.target.go("block 60000")
        time.sleep(0.2)
        began = time.monotonic()
        command = [harness.LOOPWATCH, "attach", "--once", str(watched.pid)]
        verdict = subprocess.run(command, capture_output=True, text=True).stdout
        if "spin" not in verdict:
            raise RuntimeError(f"the verdict does not name the function: {verdict}")
        return time.monotonic() - began


def measure(quick: bool) -> Results:
    rounds = 1 if quick else 7
    budgets: list[Budget] = []
    tables = [*measure_loops(rounds, budgets), measure_many(rounds, budgets)]
    once = Table("attach-once", ["Command", "Until the verdict, ms"])
    verdicts = (seconds_to_verdict() for _ in range(1 if quick else 3))
    once.rows["`loopwatch attach --once` on a stuck loop"] = [figure(verdicts, 1000)]
    return Results([*tables, once], budgets)
