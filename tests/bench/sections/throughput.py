"""Throughput and p99 of saturated servers, with and without a monitor."""

import socket
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import harness

import usage
from results import Budget, Results, Table, figure, percent_of
from watching import (
    ATTACH,
    CLIENT_CPU,
    CONTROL,
    NONE,
    PEERS,
    RUN,
    SIDECAR,
    Watched,
    ask,
    pinned,
    program,
    rotated,
    steady_node_workload,
    watch,
)

EMBEDDED = "embedded agent"
# The kernel and libc do more for each call on a descriptor once a process has a second thread.
IDLE_THREAD = "no monitor, but an idle thread"
SLICE_MS = 20
TOGETHER_MS = 500

Serving = tuple[Watched, int]
Loaded = tuple[Watched, Any]


@contextmanager
def fastify(monitor: str) -> Iterator[Serving]:
    command = steady_node_workload("fastify", young_mib=16)
    with watch(monitor, command, on_server_cpu=True) as watched:
        yield watched, watched.target.event("port")


@contextmanager
def redis(monitor: str) -> Iterator[Serving]:
    port = harness.free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder]
        with watch(monitor, command, on_server_cpu=True, announces=False) as watched:
            yield watched, port


@contextmanager
def echo_server(monitor: str) -> Iterator[Serving]:
    mode = {SIDECAR: "probe", EMBEDDED: "embedded", IDLE_THREAD: "thread"}.get(monitor, "bare")
    with watch(monitor, [program("echo_server"), mode], on_server_cpu=True) as watched:
        yield watched, watched.target.event("port")


@dataclass(frozen=True)
class Service:
    name: str
    start: Callable[[str], AbstractContextManager[Serving]]
    request: str
    ours: tuple[str, ...]
    peers: tuple[str, ...] = ()
    floors: tuple[str, ...] = ()
    warm_up_ms: int = 50
    slices: int = 20
    repeats: int = 10
    # For a server whose garbage collections make the rate of a short slice a matter of luck.
    slices_together: int = 0


HTTP_REQUEST = "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
SERVICES = (
    Service(
        "Fastify",
        fastify,
        HTTP_REQUEST,
        (RUN, ATTACH),
        PEERS,
        warm_up_ms=1000,
        slices=5,
        slices_together=4,
    ),
    Service("Redis", redis, "SET key value\r\n", (RUN,)),
    Service(
        "C++ echo",
        echo_server,
        "x" * 64,
        (RUN, SIDECAR, EMBEDDED),
        floors=(IDLE_THREAD,),
        repeats=25,
    ),
)


@contextmanager
def under_load(service: Service, monitor: str) -> Iterator[Loaded]:
    with service.start(monitor) as (watched, port):
        with harness.wait_for("server", lambda: socket.create_connection(("127.0.0.1", port))) as s:
            s.sendall(service.request.encode())
            reply_bytes = len(s.recv(4096))
        command = [program("load"), port, service.request, reply_bytes]
        with harness.start_target(command, preexec_fn=pinned(CLIENT_CPU)) as load:
            ask(load, service.warm_up_ms)
            if watched.monitor_pids:
                watched.wait_until_listed()
            yield watched, load


def rates_together(running: dict[str, Loaded]) -> dict[str, float]:
    """Loads all at once, and returns the rate at which each would serve with the CPU to itself.

    A virtual CPU's speed changes by a third within a second, and only servers that share it at the
    same time see the same changes. The agent's work goes by the clock, so it takes the same share
    of the CPU however many servers there are.
    """

    def cpu_seconds(watched: Watched) -> tuple[float, float]:
        return usage.cpu_seconds([watched.pid]), usage.cpu_seconds(watched.monitor_pids)

    before = {monitor: cpu_seconds(watched) for monitor, (watched, _) in running.items()}
    for _, load in running.values():
        load.go(TOGETHER_MS)
    done = {monitor: load.event("done") for monitor, (_, load) in running.items()}
    time.sleep(0.002)  # The kernel adds up a thread's time when it stops running.
    rates = {}
    for monitor, (watched, _) in running.items():
        server, agent = (b - a for a, b in zip(before[monitor], cpu_seconds(watched), strict=True))
        rates[monitor] = done[monitor]["requests"] / server * (1 - agent / done[monitor]["seconds"])
    return rates


def run_round(service: Service, monitors: Sequence[str]) -> dict[tuple[str, str], list[float]]:
    """Starts a server for each monitor, and loads them for a moment at a time."""
    samples = defaultdict(list)
    with ExitStack() as stack:
        running = {x: stack.enter_context(under_load(service, x)) for x in monitors}
        for _ in range(service.slices_together):
            for monitor, rate in rates_together(running).items():
                samples[monitor, "rate"].append(rate)
        for slice_number in range(service.slices):
            for monitor in rotated(monitors, slice_number):
                done = ask(running[monitor][1], SLICE_MS)
                samples[monitor, "p99"].append(done["p99"])
                if not service.slices_together:
                    samples[monitor, "rate"].append(done["requests"] / done["seconds"])
    return samples


def plan_rounds(service: Service) -> list[tuple[str, ...]]:
    if not service.slices_together:
        return [(NONE, CONTROL, *service.ours, *service.floors)] * 3
    # In pairs: a timer in a server that has less of the CPU would weigh more than it does.
    return [(NONE, monitor) for monitor in (CONTROL, *service.ours * 2, RUN, RUN)]


def measure_service(service: Service, quick: bool, table: Table) -> list[Budget]:
    rounds = plan_rounds(service) * (1 if quick else service.repeats)
    # The peers have no budget to decide, so they get fewer rounds.
    rounds += [(NONE, peer) for peer in service.peers] * (1 if quick else 3)
    unwatched = defaultdict(list)
    percents = defaultdict(list)
    for round_number, monitors in enumerate(rounds):
        samples = run_round(service, rotated(monitors, round_number))
        for (monitor, name), values in samples.items():
            percents[monitor, name].append(percent_of(values, samples[NONE, name]).median)
            if monitor == NONE:
                unwatched[name].append(statistics.median(values))

    units = {"rate": (1, "/s"), "p99": (1e3, " ms")}
    table.rows[f"**{service.name}**, {NONE}"] = [
        f"{figure(unwatched[name], scale)}{unit}" for name, (scale, unit) in units.items()
    ]
    for monitor in (CONTROL, *service.ours, *service.floors, *service.peers):
        table.rows[f"{service.name}, {monitor}"] = [figure(percents[monitor, x]) for x in units]
    rates = {monitor: figure(percents[monitor, "rate"]) for monitor in service.ours}
    return [
        Budget.of(f"Throughput of {service.name}, {monitor}", rate, 99, "%", at_least=True)
        for monitor, rate in rates.items()
    ]


def measure(quick: bool) -> Results:
    table = Table("throughput", ["% of unwatched", "Requests", "p99"])
    budgets = [x for service in SERVICES for x in measure_service(service, quick, table)]
    return Results([table], budgets)
