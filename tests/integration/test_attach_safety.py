"""Attach leaves its target as it was, and says why when it is refused."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from attaching import (
    NOBODY,
    STUCK,
    UNPROBED,
    attached,
    confined,
    once,
    running,
    status_of,
    unprivileged,
)
from commands import logged, state_of
from harness import LOOPWATCH, TARGETS, spawn, wait_for
from node_cases import Cases


def freeze_during_capture(agent, pid):
    """Stops the agent at a moment when it holds the target."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        if status_of(pid, "TracerPid") == "0":
            continue
        agent.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, agent.pid, os.WSTOPPED)
        if status_of(pid, "TracerPid") != "0":
            return
        agent.send_signal(signal.SIGCONT)
    raise AssertionError("no capture was seen")


def cpu_time_of(pid):
    return Path(f"/proc/{pid}/schedstat").read_text().split()[0]


@pytest.mark.parametrize("kills", [5, pytest.param(200, marks=pytest.mark.stress)])
def test_killing_the_agent_during_a_capture_leaves_the_target_running(node, kills):
    with running([node, STUCK, "loop"]) as target:
        command = confined([LOOPWATCH, "attach", "--listen", "off", target.pid], "perf")
        for _ in range(kills):
            with spawn(command, stderr=subprocess.DEVNULL) as agent:
                freeze_during_capture(agent, target.pid)
                agent.kill()
                agent.wait()
            assert status_of(target.pid, "TracerPid") == "0"
            assert state_of(target.pid) in "RS"
            spent = cpu_time_of(target.pid)
            wait_for("progress", lambda spent=spent: cpu_time_of(target.pid) != spent, every=0.002)


def test_a_sleeping_thread_is_never_stopped():
    with running([UNPROBED, "epoll"]) as target, attached(target.pid, refused=["perf"]) as api:
        assert Cases(target, api, None).stall_of("innerLoop")["cause"] == "syscall"
        assert target.process.poll() is None


@pytest.mark.parametrize(
    ("flags", "refused"), [([], []), (["--no-ptrace"], ["perf"])], ids=["perf", "no_ptrace"]
)
def test_a_running_thread_is_not_stopped_unless_it_must_be(flags, refused, node):
    with (
        running([node, STUCK, "loop"]) as target,
        attached(target.pid, *flags, refused=refused) as api,
    ):
        api.wait_for_stall("ongoing")
        # Each stop is a voluntary switch; the compiler and the collector cause a few too.
        before = int(status_of(target.pid, "voluntary_ctxt_switches"))
        age = api.stalls()[0]["duration_seconds"]
        wait_for("samples", lambda: api.stalls()[0]["duration_seconds"] > age + 0.4)
        assert int(status_of(target.pid, "voluntary_ctxt_switches")) - before < 10


def test_seccomp_is_named_when_it_refuses_ptrace_too(node, tmp_path):
    log = tmp_path / "log"
    with running([node, STUCK, "loop"]) as target, log.open("w") as stderr:
        options = {"refused": ["perf", "ptrace"], "stderr": stderr}
        with attached(target.pid, "--log-format", "json", **options) as api:
            api.wait_for_stall("ongoing")
            wait_for("reason", lambda: "refuses ptrace" in str(logged(log, "attach_degraded")))


SEIZE = (
    "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0)); input()"
)


def test_another_tracer_is_named(node, tmp_path):
    log = tmp_path / "log"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        running([node, STUCK, "loop"]) as target,
        spawn([sys.executable, "-u", "-c", SEIZE, target.pid], **pipes) as tracer,
        log.open("w") as stderr,
    ):
        assert tracer.stdout.readline() == "0\n"
        with attached(target.pid, "--log-format", "json", refused=["perf"], stderr=stderr):
            reason = f"process {tracer.pid} already traces it"
            wait_for("reason", lambda: reason in str(logged(log, "attach_degraded")))


@pytest.mark.root
def test_another_user_is_named():
    with unprivileged() as wrap, running([UNPROBED, "epoll"], wrap) as target:
        result = once(target.pid, wrap=lambda command: wrap(command, NOBODY - 1))
    assert (result.returncode, result.stdout) == (1, "")
    assert f"it runs as uid {NOBODY}" in result.stderr
    assert "CAP_SYS_PTRACE" in result.stderr


def test_a_process_that_is_not_dumpable_is_named():
    hidden = [sys.executable, TARGETS / "sleeps_on_request.py", "hidden"]
    with unprivileged() as wrap, running(hidden, wrap) as target:
        result = once(target.pid, wrap=wrap)
    assert result.returncode == 1
    assert "it is not dumpable" in result.stderr


def test_a_launcher_is_refused_with_its_children():
    with running(["sh", "-c", '"$0" epoll; :', UNPROBED]) as target:
        result = once(target.process.pid)
    assert result.returncode == 1
    assert (
        f"no libuv or epoll loop was found in it; try its children: {target.pid}" in result.stderr
    )


def test_a_thread_and_a_process_that_has_exited_are_refused(node):
    with running([node, STUCK, "loop"]) as target:
        thread = max(set(map(int, os.listdir(f"/proc/{target.pid}/task"))) - {target.pid})
        assert f"attach to its process, {target.pid}" in once(thread).stderr
        target.process.kill()
        wait_for("zombie", lambda: state_of(target.pid) == "Z")
        assert "it has exited" in once(target.pid).stderr


def test_a_process_that_outlives_its_main_thread_is_not_called_gone():
    script = "import ctypes, threading; threading.Thread(target=input).start()\n"
    script += "ctypes.CDLL(None).pthread_exit(0)"
    with spawn([sys.executable, "-c", script], stdin=subprocess.PIPE) as target:
        wait_for("end of the main thread", lambda: state_of(target.pid) == "Z")
        assert "or its main thread has" in once(target.pid).stderr
