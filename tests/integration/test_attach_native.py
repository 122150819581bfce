"""`loopwatch attach` on loops that are not Node's: only what can be proven is reported."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys

import pytest
from attaching import NEW_LIBUV, UNPROBED, attached, confined, explained, once, own_stalls, running
from harness import TARGETS, free_port, spawn, wait_for
from node_cases import Cases

PERF = pytest.mark.parametrize("refused", [(), ("perf",)], ids=["perf", "no_perf"])
# Node.js comes with a libuv that counts its turns; the system's may be older.
WITH_NEW_LIBUV = os.environ | {"LD_PRELOAD": str(NEW_LIBUV)}


@contextlib.contextmanager
def attached_loop(kind, refused=(), program=UNPROBED, **options):
    with (
        running([program, kind], **options) as target,
        attached(target.pid, refused=refused) as api,
    ):
        yield Cases(target, api, None)


@PERF
def test_short_turns_are_silent_and_a_sleep_is_a_stall(refused):
    with attached_loop("epoll", refused) as cases:
        for case in ("shortTurns", "handOver", "handOverShortTurns"):
            assert own_stalls(cases.stalls_of(case)) == [], case
        assert cases.api.loops()[0]["utilization"] > 0.1
        stall = cases.stall_of("innerLoop")
        assert stall["cause"] == "syscall"
        assert any("WaitOnInnerLoop" in frame["function"] for frame in stall["stack"])


@pytest.mark.parametrize("kind", ["epoll", "libuv", "polling"])
def test_a_breakpoint_proves_a_stall_on_the_cpu(kind):
    with attached_loop(kind) as cases:
        cases.target.go("stuck")
        stall = explained(cases.api, "cpu", "Spin")
        assert any("CompressForEver" in frame["function"] for frame in stall["stack"])
        assert cases.api.loops()[0]["runtime"] == ("libuv" if kind == "libuv" else "epoll")


@pytest.mark.new_libuv
def test_libuvs_turn_counter_is_proof_enough():
    with attached_loop("libuv", ["perf"], env=WITH_NEW_LIBUV) as cases:
        cases.target.go("stuck")
        explained(cases.api, "cpu", "Spin")


@pytest.mark.parametrize(
    "environment",
    [os.environ, pytest.param(WITH_NEW_LIBUV, marks=pytest.mark.new_libuv)],
    ids=["system", "new"],
)
def test_a_stripped_program_that_is_already_stuck(tmp_path, environment):
    program = shutil.copy(UNPROBED, tmp_path)
    subprocess.run(["strip", program], check=True)
    with running([program, "libuv"], env=environment) as target:
        target.go("stuck")
        target.event("stuck")
        with attached(target.pid) as api:
            stall = api.wait_for_stall("ongoing", culprit=True)
            assert stall["lower_bound"]


def test_without_proof_it_says_what_is_missing():
    with running([UNPROBED, "epoll"]) as target:
        target.go("stuck")
        target.event("stuck")
        result = once(target.pid, refused=["perf"])
    assert "whether it turns meanwhile cannot be seen" in result.stdout
    assert "stalled" not in result.stdout
    assert "the seccomp profile refuses perf_event_open" in result.stderr


def test_a_loop_that_never_sleeps_is_busy_and_not_stalled():
    with attached_loop("polling") as cases:
        busy = "loopwatch_busy_seconds_total"
        wait_for("busy time", lambda: cases.api.total(busy) > 0.5)
        assert own_stalls(cases.api.stalls()) == []
        assert cases.api.series("loopwatch_turns_total") == []


def test_a_python_loop_is_named_after_its_script():
    with (
        running([sys.executable, TARGETS / "sleeps_on_request.py"]) as target,
        attached(target.pid) as api,
    ):
        target.go(30_000)
        wait_for("sleep", lambda: any(x["cause"] == "syscall" for x in api.stalls()))
        assert api.loops()[0]["process"] == "sleeps_on_request.py"


def test_a_script_in_redis_is_found_while_it_runs(tmp_path):
    port = free_port()
    redis = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""]
    # Past this limit Redis would poll from inside the script.
    redis += ["--busy-reply-threshold", 600_000]
    with (
        spawn(confined(redis), cwd=tmp_path, stdout=subprocess.DEVNULL) as server,
        wait_for("Redis", lambda: socket.create_connection(("127.0.0.1", port))) as client,
        attached(server.pid) as api,
    ):
        client.sendall(b'EVAL "while true do end" 0\r\n')
        wait_for("stack", lambda: "evalGenericCommand" in api.get("/api/v1/stalls"))
        assert [x["process"] for x in api.loops()] == ["redis-server"]


def test_once_watches_more_processes_than_the_soft_limit_on_descriptors_allows():
    with contextlib.ExitStack() as stack:
        pids = [stack.enter_context(running([UNPROBED, "epoll"])).pid for _ in range(8)]
        result = once(*pids, wrap=lambda command: ["prlimit", "--nofile=40:", *command])
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("/main ") == len(pids)
