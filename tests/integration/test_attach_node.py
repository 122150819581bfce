"""`loopwatch attach` on Node.js processes that have no probe."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from attaching import STUCK, attached, explained, once, own_stalls, running, status_of, unprivileged
from harness import NODE_VERSIONS, marked_line, node_binary, wait_for
from node_cases import NODE_TARGETS, Cases, place_of

BLOCKS = NODE_TARGETS / "blocks.cjs"
MICROTASKS, TICKS = "microtask_starvation", "next_tick_starvation"
PERF = pytest.mark.parametrize("refused", [(), ("perf", "readv")], ids=["perf", "no_perf"])


@contextlib.contextmanager
def attached_cases(version, *flags, **options):
    with (
        running([node_binary(version), BLOCKS]) as target,
        attached(target.pid, *flags, **options) as api,
    ):
        yield Cases(target, api, BLOCKS)


@pytest.fixture(scope="module", params=NODE_VERSIONS, ids=lambda version: f"node{version}")
def every_version(request):
    with attached_cases(request.param) as cases:
        yield cases


@pytest.fixture(scope="module")
def one_version():
    with attached_cases(24) as cases:
        yield cases


@PERF
@pytest.mark.parametrize(
    ("case", "cause", "function"),
    [("loop", "cpu", "reconcile"), ("promises", MICROTASKS, "retry")],
)
def test_an_ordinary_user_finds_what_is_already_stuck(every_node, refused, case, cause, function):
    with (
        unprivileged() as wrap,
        running([every_node, STUCK, case], wrap) as target,
        attached(target.pid, refused=refused, wrap=wrap) as api,
    ):
        assert status_of(api.agent.pid, "Uid") != "0"
        line = marked_line(STUCK, function) if case == "loop" else None
        stall = explained(api, cause, function, line)
        assert (stall["state"], stall["lower_bound"]) == ("ongoing", True)
        assert stall["culprit"]["file"].endswith("/stuck.cjs")


def test_the_age_counts_from_before_the_attach(node):
    with running([node, STUCK, "loop"]) as target:
        began = time.monotonic()
        schedstat = Path(f"/proc/{target.pid}/schedstat")
        spent = int(schedstat.read_text().split()[0])
        wait_for("old stall", lambda: int(schedstat.read_text().split()[0]) - spent > 3e8)
        age = time.monotonic() - began
        with attached(target.pid) as api:
            assert api.wait_for_stall("ongoing")["duration_seconds"] > age - 0.002


@pytest.mark.parametrize(
    ("case", "cause", "function", "loop"),
    [
        ("topLevel", "cpu", "reconcile", "main"),
        ("timers", "cpu", "postpone", "main"),
        ("worker", "cpu", "reconcile", "worker-1"),
        ("collecting", "gc", "collectForEver", "main"),
        ("sockets", "backlog", "settle", "main"),
    ],
)
def test_other_ways_of_being_stuck(node, case, cause, function, loop):
    with running([node, STUCK, case]) as target, attached(target.pid) as api:
        stall = explained(api, cause, function)
        assert (stall["loop"], stall["startup"]) == (loop, case == "topLevel")
        assert len(api.loops()) == (2 if case == "worker" else 1)


def test_a_stripped_binary_gives_the_same_frames(tmp_path):
    original = node_binary(20).resolve()
    libraries = original.parents[1] / "lib"
    for file in [original, *libraries.glob("libnode.so.*")]:
        shutil.copy(file, tmp_path)
        subprocess.run(["strip", tmp_path / file.name], check=True)
    environment = os.environ | {"LD_LIBRARY_PATH": f"{tmp_path}:{libraries}"}
    with (
        running([tmp_path / original.name, STUCK, "loop"], env=environment) as target,
        attached(target.pid) as api,
    ):
        explained(api, "cpu", "reconcile", marked_line(STUCK, "reconcile"))


@pytest.mark.parametrize(
    ("case", "causes", "function"),
    [
        ("tickChain", {TICKS}, "requeue"),
        ("manyTimersWithJobs", {"backlog"}, "spin"),
        ("spinAfterAwait", {"cpu"}, "spin"),
        ("runChild", {"syscall"}, "runChild"),
    ],
)
def test_chains_are_told_from_batches_and_long_calls(every_version, case, causes, function):
    stall = every_version.stall_of(case)
    assert stall["cause"] in causes
    assert function in [frame["function"] for frame in stall["stack"][:8]]


@pytest.mark.parametrize(
    ("case", "causes"),
    [
        ("spinInTick", {"cpu"}),
        ("slowTickChain", {TICKS}),
        ("mixedChain", {MICROTASKS, TICKS}),
        ("manyImmediates", {"backlog"}),
        ("shortLivedGarbage", {"cpu"}),
    ],
)
def test_further_causes(one_version, case, causes):
    assert one_version.stall_of(case)["cause"] in causes


@pytest.mark.parametrize("case", ["idle", "immediateChain", "chunkedWork", "yieldingAwaitLoop"])
def test_a_loop_that_turns_is_silent(one_version, case):
    assert own_stalls(one_version.stalls_of(case)) == []


def test_a_native_call_needs_neither_perf_nor_ptrace():
    with attached_cases(24, "--no-ptrace", refused=["perf"]) as cases:
        assert place_of(cases.stall_of("deriveKey")["culprit"]) == cases.place("deriveKey")
        missing = cases.api.total("loopwatch_agent_capture_unavailable", route="running_stacks")
        assert missing == 1


@pytest.mark.parametrize(("case", "hidden"), [("topLevel", 1), ("loop", 1), ("topLevel", 0)])
def test_queue_counters_that_cannot_be_found_are_reported(case, hidden, tmp_path):
    command = [node_binary(20), STUCK, case]
    if hidden:
        heap = tmp_path / "heap.so"
        source = NODE_TARGETS / "file_heap.c"
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", heap], check=True)
        command = ["env", f"LD_PRELOAD={heap}", *command]
    with running(command) as target, attached(target.pid) as api:
        explained(api, "cpu", "reconcile")
        assert api.total("loopwatch_agent_capture_unavailable", route="queue_counters") == hidden
        assert api.total("loopwatch_agent_capture_unavailable", route="gc_time") == 0


def test_a_stop_while_idle_is_a_pause(node):
    with running([node, BLOCKS]) as target, attached(target.pid) as api:
        os.kill(target.pid, signal.SIGSTOP)
        wait_for("pause", lambda: any(x["cause"] == "paused" for x in api.stalls()))
        os.kill(target.pid, signal.SIGCONT)
        assert api.wait_for_stall()["culprit"] is None


@pytest.mark.sanitize
def test_attach_ends_with_its_process(node):
    with running([node, STUCK, "loop"]) as target:
        options = {"stderr": subprocess.PIPE}
        with attached(target.pid, "--log-format", "json", **options) as api:
            explained(api, "cpu", "reconcile")
            target.process.kill()
            entries = [
                json.loads(line) for line in api.agent.communicate(timeout=15)[1].splitlines()
            ]
    assert api.agent.returncode == 0
    assert [x["state"] for x in entries if x["event"] == "stall_ended"] == ["process_exited"]


@pytest.mark.sanitize
def test_once_prints_a_verdict_with_the_stack():
    with running([node_binary(22), STUCK, "worker"]) as target:
        result = once(target.pid)
    assert result.returncode == 0, result.stderr
    assert "stuck.cjs/main did not stall" in result.stdout
    assert "stuck.cjs/worker-1 is still stalled, at least" in result.stdout
    assert f"at reconcile ({STUCK}:{marked_line(STUCK, 'reconcile')})" in result.stdout
