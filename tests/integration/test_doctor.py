"""`doctor` says what each set-up really yields."""

import http.server
import os
import re
import shutil
import sys
import threading

import pytest
from commands import BLOCKER, NEW_PID_NAMESPACE, child_named, finished, hold
from harness import (
    LOOPWATCH,
    TARGETS,
    Api,
    probe_environment,
    run_agent,
    run_watched,
    spawn,
    start_target,
    wait_for,
)

SLEEPER = [sys.executable, TARGETS / "sleeps_on_request.py"]


def doctor(*arguments, listen="off", program=LOOPWATCH):
    """From each ability to its obstacle, which is empty if there is none."""
    result = finished([program, "doctor", "--listen", listen, *arguments])
    assert (result.returncode, result.stderr) == (0, "")
    return dict(re.findall(r"^  (.+?): (?:yes|no - (.+))$", result.stdout, re.MULTILINE))


def test_the_machine_and_an_agent_with_nothing_to_watch(tmp_path):
    with run_agent(tmp_path) as (_, api):
        findings = doctor(listen=f"0.0.0.0:{api.port}")
    assert (findings["probes are installed"], findings["answers"]) == ("", "")
    assert "loopwatch run" in findings["watches a loop"]
    assert "Connection refused" in doctor(listen=api.address)["answers"]


def test_a_binary_without_its_probes(tmp_path):
    (tmp_path / "bin").mkdir()
    findings = doctor(program=shutil.copy(LOOPWATCH, tmp_path / "bin"))
    assert "No such file" in findings["probes are installed"]


def test_another_program_on_the_port():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert "another program" in doctor(listen=Api(server.server_port).address)["answers"]


def test_a_node_process_with_its_agents_word_and_without(node):
    with run_watched([node, BLOCKER]) as (target, api):
        told = doctor(target.pid, listen=api.address)
        assert told.items() <= doctor(listen=api.address).items()
        assert doctor(target.pid) == told | {"an agent watches it": ""}
        assert [told[x] for x in ("lag and stalls", "starvation", "JavaScript stack")] == [""] * 3
        target.go(60_000)
        assert api.wait_for_stall("ongoing", culprit=True)["culprit"]["function"] == "holdLoop"


def test_a_probe_that_has_no_agent(node, tmp_path):
    with start_target([node, BLOCKER], env=probe_environment(tmp_path)) as target:
        assert "loopwatch agent" in doctor(target.event("ready"))["an agent watches it"]


@pytest.mark.parametrize("choice", ["auto", "off"])
def test_a_probe_that_may_not_sample(choice):
    with run_watched(SLEEPER, env=os.environ | {"LOOPWATCH_SIGNAL": choice}) as (target, api):
        hold(target, 0)
        for listen in (api.address, "off"):
            obstacle = doctor(target.pid, listen=listen)["native stack, running"]
            assert ("real-time signal" in obstacle) == (choice == "off")


@pytest.mark.parametrize("dumpable", [True, False])
def test_agrees_with_an_agent_that_has_no_capabilities(dumpable):
    unprivileged = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    api = Api()
    run = [*unprivileged, LOOPWATCH, "run", "--listen", api.address, "--"]
    with start_target([*run, *SLEEPER, *([] if dumpable else ["hidden"])]) as target:
        pid = target.event("ready")
        wait_for("listed loop", api.loops)
        findings = doctor(pid, listen=api.address)
        target.go(60_000)
        wait_for("cause", lambda: any(x["cause"] == "syscall" for x in api.stalls()))
        assert findings["lag and stalls"] == findings["cpu or syscall"] == ""
        if dumpable:
            assert findings["native stack, asleep"] == ""
            wait_for("stack", lambda: api.stalls()[-1]["stack"])
        else:
            assert "not dumpable" in findings["native stack, asleep"]
            assert not api.stalls()[-1]["stack"]


def test_a_process_with_no_probe_and_then_attached(node):
    with start_target([node, BLOCKER]) as target:
        pid = target.event("ready")
        findings = doctor(pid)
        assert "loopwatch run" in findings["a probe is seen on a loop"]
        assert findings["attach finds a loop"] == findings["attach sees lag and stalls"] == ""
        api = Api()
        with spawn([LOOPWATCH, "attach", "--listen", api.address, pid]) as attached:
            wait_for("listed loop", api.loops)
            assert doctor(pid, listen=api.address)["lag and stalls"] == ""
            target.go(60_000)
            api.wait_for_stall("ongoing")
            target.process.kill()
            target.process.wait()
            assert attached.wait(15) == 0


@pytest.mark.pid_namespace
def test_a_process_is_not_taken_for_one_with_the_same_id_in_another_container(node, tmp_path):
    environment = probe_environment(tmp_path)
    shell = ["sh", "-c", """echo '{"ready": 1}'; read line"""]
    with (
        run_agent(tmp_path) as (_, api),
        start_target([*NEW_PID_NAMESPACE, node, BLOCKER], env=environment) as probed,
        start_target([*NEW_PID_NAMESPACE, *shell]) as other,
    ):
        assert probed.event("ready") == other.event("ready") == 1
        wait_for("listed loop", api.loops)
        findings = doctor(child_named(other.process.pid, "sh"), listen=api.address)
        assert "loopwatch run" in findings["a probe is seen on a loop"]


@pytest.mark.pid_namespace
def test_a_sidecar_takes_an_id_as_its_agent_lists_it(node, tmp_path):
    with (
        run_agent(tmp_path) as (_, api),
        start_target([*NEW_PID_NAMESPACE, node, BLOCKER], env=probe_environment(tmp_path)),
    ):
        wait_for("listed loop", api.loops)
        # In its own container, process 1 is doctor itself.
        command = [*NEW_PID_NAMESPACE, LOOPWATCH, "doctor", "--listen", api.address, 1]
        assert "as its agent sees it" in finished(command).stdout


def test_a_process_with_no_loop():
    with start_target(["sh", "-c", """echo '{"ready": 1}'; read line"""]) as target:
        target.event("ready")
        assert doctor(target.process.pid)["attach finds a loop"] != ""


def test_a_process_that_does_not_exist():
    result = finished([LOOPWATCH, "doctor", "--listen", "off", 2**22 + 1])
    assert result.returncode == 1
    assert "no process 4194305 is visible" in result.stderr
