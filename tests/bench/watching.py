"""Starts a program under one of the monitors that are compared."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import harness

import usage

NONE = "no monitor"
# A second unwatched run. Its difference from the first is the noise of a comparison.
CONTROL = "no monitor, again"
RUN = "loopwatch run"
ATTACH = "loopwatch attach"
SIDECAR = "loopwatch agent"
TIMER = "monitorEventLoopDelay"
PER_ITERATION = "samplePerIteration"
SENTRY = "Sentry"
PEERS = (TIMER, PER_ITERATION, "prom-client", "OpenTelemetry", "Datadog", SENTRY)

THRESHOLD_SECONDS = 0.1
SCRIPTS = Path(__file__).resolve().parent / "node"
# The only version that has samplePerIteration.
NODE = harness.node_binary(26)
CLIENT_CPU, SERVER_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

Command = Sequence[object]


def program(name: str) -> Path:
    return Path(harness.BUILD, "tests", "bench", name)


def node_workload(*arguments: str) -> Command:
    return [NODE, SCRIPTS / "workload.cjs", *arguments]


def steady_node_workload(*arguments: str, young_mib: int) -> Command:
    """What V8 compiles in the background, and how it sizes its heap, otherwise differ from process
    to process by more than a monitor costs."""
    sizes = (f"--{bound}-semi-space-size={young_mib}" for bound in ("min", "max"))
    return [NODE, "--single-threaded", *sizes, *node_workload(*arguments)[1:]]


def pinned(cpu: int) -> Callable[[], None]:
    return lambda: os.sched_setaffinity(0, {cpu})


def ask(target: Any, line: object) -> Any:
    target.go(line)
    return target.event("done", seconds=60)


@dataclass
class Watched:
    target: Any
    pid: int
    seconds_to_ready: float
    api: Any
    # The agent, then the other processes of `loopwatch run`.
    monitor_pids: list[int] = field(default_factory=list)

    @property
    def pids(self) -> list[int]:
        return [self.pid, *self.monitor_pids]

    def ask(self, line: str) -> Any:
        return ask(self.target, line)

    def wait_until_listed(self) -> None:
        harness.wait_for("listed loop", self.api.loops)

    def next_stall(self, known: int, having: str = "id") -> Any:
        """The stall that follows `known` others, once it has ended and has that field."""

        def find() -> Any:
            stalls = self.api.stalls()[known : known + 1]
            return stalls and stalls[0]["state"] == "ended" and stalls[0][having] and stalls[0]

        return harness.wait_for(f"ended stall with its {having}", find)


@contextmanager
def watch(
    monitor: str,
    command: Command,
    *,
    peers: Sequence[str] = (),
    flags: Sequence[str] = (),
    log: int = subprocess.DEVNULL,
    on_server_cpu: bool = False,
    announces: bool = True,
) -> Iterator[Watched]:
    """Runs a command, which prints {"ready": pid} if it `announces`.

    `peers` go into the process beside the monitor. With `on_server_cpu` the program and the agent
    share one CPU, so that the agent's work costs the program throughput.
    """
    api = harness.Api()
    peers = [monitor] if monitor in PEERS else peers
    environment = os.environ | ({"BENCH_PEERS": ",".join(peers)} if peers else {})
    placement = {"preexec_fn": pinned(SERVER_CPU)} if on_server_cpu else {}
    listen = ["--listen", api.address, *flags]
    monitor_pids = []
    with ExitStack() as stack:
        if monitor == RUN:
            command = [harness.LOOPWATCH, "run", *listen, "--", *command]
        elif monitor == SIDECAR:
            directory = stack.enter_context(tempfile.TemporaryDirectory())
            environment["LOOPWATCH_RUNTIME_DIR"] = directory
            agent = harness.run_agent(directory, *flags, api=api, stderr=log, **placement)
            monitor_pids = [stack.enter_context(agent)[0].pid]

        began = time.monotonic()
        errors = log if monitor == RUN else None
        target = stack.enter_context(
            harness.start_target(command, env=environment, stderr=errors, **placement)
        )
        pid = target.event("ready") if announces else target.process.pid
        seconds_to_ready = time.monotonic() - began

        if monitor == ATTACH:
            attach = harness.spawn(
                [harness.LOOPWATCH, "attach", *listen, pid], stdout=log, stderr=log, **placement
            )
            monitor_pids = [stack.enter_context(attach).pid]
        if monitor in (RUN, ATTACH):
            harness.wait_for("healthy agent", lambda: api.get("/healthz"))
        if monitor == RUN:
            if not announces:
                pid = harness.wait_for("listed loop", api.loops)[0]["pid"]
            supervisor = target.process.pid
            (agent_pid,) = usage.children(supervisor, named="loopwatch-agent")
            others = set(usage.children(supervisor)) - {pid, agent_pid}
            monitor_pids = [agent_pid, supervisor, *others]
        yield Watched(target, pid, seconds_to_ready, api, monitor_pids)


def rotated(items: Sequence[str], round_number: int) -> list[str]:
    """Another order for each round, so that none always runs first or after the same one."""
    shift = round_number // 2 % len(items)
    order = [*items[shift:], *items[:shift]]
    return order[::-1] if round_number % 2 else order
