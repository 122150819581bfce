"""`loopwatch agent` attaches to what its selectors match, and to nothing else.

Each test has a pid namespace of its own, so that a selector sees no other process.
"""

import contextlib
import json
import shlex
import subprocess

import pytest
from attaching import STUCK, UNPROBED, confined, explained
from commands import NEW_PID_NAMESPACE, logged
from harness import LOOPWATCH, PROBES, Api, start_target, wait_for
from node_cases import NODE_TARGETS

pytestmark = pytest.mark.pid_namespace

IDLE = NODE_TARGETS / "blocks.cjs"


class Namespace:
    """A shell as process 1. Pids are those inside."""

    def __init__(self, shell, directory):
        self.shell, self.directory, self.api = shell, directory, Api()
        self.config, self.log = directory / "loopwatch.yaml", directory / "log"

    def start(self, *command, before=""):
        """Starts a target whose input stays open, and returns the pid that it prints."""
        words = shlex.join(map(str, confined(command)))
        self.shell.go(f"{before} {words} 0<>{self.directory}/input &")
        return self.shell.event("ready")

    def kill(self, pid):
        self.shell.go(f"""kill -9 {pid}; wait {pid}; echo '{{"killed": 1}}'""")
        self.shell.event("killed")

    def select(self, *selectors, **settings):
        draft = self.config.with_suffix(".new")
        draft.write_text(json.dumps({"attach": selectors, **settings}))
        draft.replace(self.config)

    def start_agent(self, *refused):
        flags = ["--config", self.config, "--listen", self.api.address, "--log-format", "json"]
        command = [LOOPWATCH, "agent", *flags, "--runtime-dir", self.directory / "run"]
        self.shell.go(f"{shlex.join(map(str, confined(command, *refused)))} 2>{self.log} &")
        wait_for("agent", lambda: self.api.get("/healthz"))

    def expect(self, *loops):
        """Waits until exactly these (pid, process, source) are listed."""

        def listed():
            return sorted((x["pid"], x["process"], x["source"]) for x in self.api.loops())

        with contextlib.suppress(AssertionError):
            wait_for("loops", lambda: listed() == sorted(loops))
        assert listed() == sorted(loops)


@pytest.fixture
def namespace(tmp_path):
    subprocess.run(["mkfifo", tmp_path / "input"], check=True)
    with start_target([*NEW_PID_NAMESPACE, "sh"]) as shell:
        yield Namespace(shell, tmp_path)


def test_selectors_follow_children_restarts_and_reloads(namespace, node):
    script = namespace.start(node, IDLE, "billing")
    namespace.start(node, IDLE, "shipping")
    child = namespace.start("sh", "-c", '"$0" epoll; :', UNPROBED, "launcher")
    namespace.select()
    namespace.start_agent()
    assert namespace.api.loops() == []

    launcher = {"program": "sh", "command_line": "* launcher"}
    namespace.select({"program": "node", "command_line": "*billing*"}, launcher)
    namespace.expect((script, "blocks.cjs", "attach"), (child, "unprobed_loop", "attach"))

    namespace.kill(script)
    script = namespace.start(node, IDLE, "billing")
    namespace.expect((script, "blocks.cjs", "attach"), (child, "unprobed_loop", "attach"))

    namespace.select(launcher)
    namespace.expect((child, "unprobed_loop", "attach"))


def test_a_reused_pid_is_judged_afresh(namespace, node):
    namespace.select({"command_line": "*unprobed_loop epoll"})
    namespace.start_agent()
    pid = namespace.start(UNPROBED, "epoll")
    namespace.expect((pid, "unprobed_loop", "attach"))
    reuse = f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid;"

    namespace.kill(pid)
    assert namespace.start(UNPROBED, "libuv", before=reuse) == pid
    # A later process shows that the agent has since looked at every pid.
    witness = namespace.start(UNPROBED, "epoll")
    namespace.expect((witness, "unprobed_loop", "attach"))


def test_a_process_is_followed_through_exec(namespace, node):
    namespace.select({"command_line": "*entrypoint"})
    namespace.start_agent()
    first = "require('fs').writeSync(1, `{\"ready\": ${process.pid}}\\n`);"
    then = f"process.stdin.on('data', () => process.execve('{UNPROBED}', ['next', 'polling']))"
    pid = namespace.start(node, "-e", first + then, "entrypoint")
    namespace.expect((pid, "node", "attach"))
    (namespace.directory / "input").write_text("go\n")
    namespace.expect((pid, "next", "attach"))


def test_a_loop_with_a_probe_is_left_alone(namespace, node):
    namespace.select({"program": "blocks.cjs"})
    namespace.start_agent()
    variable = f"LOOPWATCH_RUNTIME_DIR={namespace.directory}/run"
    pid = namespace.start("env", variable, node, "--require", PROBES / "register.cjs", IDLE)
    wait_for("note", lambda: logged(namespace.log, "attach_left_to_probe"))
    namespace.expect((pid, "blocks.cjs", "node_probe"))


def test_a_selected_process_is_stopped_only_once_the_setting_allows_it(namespace, node):
    namespace.select({"program": "stuck.cjs"})
    namespace.start_agent("perf")
    namespace.start(node, STUCK, "loop")
    wait_for("old stall", lambda: any(x["duration_seconds"] > 1 for x in namespace.api.stalls()))
    assert namespace.api.stalls()[0]["culprit"] is None
    assert "attach_ptrace" in str(logged(namespace.log, "attach_degraded"))

    namespace.select({"program": "stuck.cjs"}, attach_ptrace=True)
    explained(namespace.api, "cpu", "reconcile")
