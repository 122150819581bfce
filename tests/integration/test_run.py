"""`loopwatch run` as an entry point: the command behaves as it does alone."""

import json
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from commands import (
    BLOCKER,
    NEW_PID_NAMESPACE,
    QUIET_RUN,
    child_named,
    finished,
    hold,
    logged,
    state_of,
)
from harness import (
    LOOPWATCH,
    PROBES,
    TARGETS,
    Api,
    node_binary,
    run_watched,
    spawn,
    start_target,
    wait_for,
)

REPORTER = [sys.executable, TARGETS / "reports_signals.py"]


def signals_until_last(target, supervisor):
    """Signals come lowest first, so any second copy of an earlier one is in the result."""
    os.kill(supervisor, signal.SIGRTMAX)
    return list(iter(lambda: target.event("signal"), signal.SIGRTMAX))


@pytest.mark.parametrize(
    "script",
    [
        "cat; echo out; echo err >&2; exit 3",
        "kill -TERM $$",
        "kill -KILL $$",
        "ulimit -c 0; kill -SEGV $$",
        "yes | head -1",
        "grep -E '^(Sig(Blk|Ign)|Umask)' /proc/self/status; ulimit -n; ls /proc/self/fd; pwd",
        "cat /proc/self/oom_score_adj",
    ],
)
def test_output_status_and_inherited_state_are_the_commands_own(script):
    inherited = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"]
    command = ["bash", "-c", script]
    alone, watched = (finished([*inherited, *x, *command], input="in") for x in ([], QUIET_RUN))
    assert (watched.returncode, watched.stdout) == (alone.returncode, alone.stdout)
    assert watched.stderr == alone.stderr


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), (__file__, 126)])
def test_a_command_that_cannot_start_ends_as_in_a_shell(program, status):
    result = finished([*QUIET_RUN, program])
    assert result.returncode == status
    assert result.stderr.startswith("loopwatch: cannot run '")


def test_closed_descriptors_stay_closed():
    script = "for fd in 0 1 2; do test -e /proc/$$/fd/$fd && exit 1; done; exit 7"
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    assert finished([*closing, *QUIET_RUN, "sh", "-c", script]).returncode == 7


def test_a_pipe_ends_when_the_command_closes_it():
    command = [*QUIET_RUN, "sh", "-c", "exec >&-; read line"]
    with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert select.select([process.stdout], [], [], 15)[0]
        assert (process.stdout.read(), process.poll()) == ("", None)


def test_socket_activation_names_the_command():
    activating = ["sh", "-c", 'LISTEN_PID=$$ exec "$@"', "sh"]
    assert finished([*activating, *QUIET_RUN, "sh", "-c", "test $LISTEN_PID = $$"]).returncode == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "group"])
def test_each_signal_arrives_once(send):
    with start_target([*QUIET_RUN, *REPORTER]) as target:
        target.event("ready")
        supervisor = target.process.pid
        child_named(supervisor, "signal-witness")
        for name in ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR2", "SIGWINCH", "SIGRTMIN"]:
            send(supervisor, getattr(signal, name))
            assert target.event("signal") == getattr(signal, name)
        assert signals_until_last(target, supervisor) == []
        assert target.process.wait(15) == 0


def test_signals_arrive_without_the_agent_and_the_witness():
    with start_target([*QUIET_RUN, *REPORTER]) as target:
        target.event("ready")
        supervisor = target.process.pid
        os.kill(child_named(supervisor, "loopwatch-agent"), signal.SIGSTOP)
        os.kill(child_named(supervisor, "signal-witness"), signal.SIGKILL)
        os.kill(supervisor, signal.SIGTERM)
        assert signals_until_last(target, supervisor) == [signal.SIGTERM]
        assert target.process.wait(15) == 0


def test_killing_run_leaves_nothing_behind():
    with start_target([*QUIET_RUN, *REPORTER]) as target:
        command = target.event("ready")
        helpers = [
            child_named(target.process.pid, x) for x in ("loopwatch-agent", "signal-witness")
        ]
        variables = Path(f"/proc/{command}/environ").read_text().split("\0")
        (directory,) = [x.split("=")[1] for x in variables if x.startswith("LOOPWATCH_RUNTIME_DIR")]
        hidden_in = Path(directory).parent
        assert hidden_in.stat().st_mode & 0o777 == 0o711
        target.process.kill()
        wait_for("end", lambda: all(state_of(x) in (None, "Z") for x in [command, *helpers]))
        assert not hidden_in.exists()


class Terminal:
    def __init__(self, master):
        self.master = master
        self.unread = ""

    def type(self, keys, expect):
        """Returns what was shown before `expect`."""
        os.write(self.master, keys.encode())
        while expect not in self.unread:
            assert select.select([self.master], [], [], 15)[0], self.unread
            self.unread += os.read(self.master, 4096).decode()
        shown, _, self.unread = self.unread.partition(expect)
        return shown


@pytest.fixture
def terminal():
    """An interactive shell, with job control."""
    master, slave = os.openpty()
    shell = ["bash", "-c", f"exec bash --norc --noediting -i <>{os.ttyname(slave)} >&0 2>&0"]
    with spawn(shell, env=os.environ | {"HISTFILE": "/dev/null"}) as process:
        session = Terminal(master)
        session.shell = process.pid
        session.type("PS1='prompt''> '\n", expect="prompt> ")
        yield session
        os.close(master)
        process.wait(15)
    os.close(slave)


def test_the_command_reads_the_terminal(terminal):
    command = [*QUIET_RUN, "sh", "-c", 'echo ask$((0)); read x </dev/tty; echo "got $x"; exit 4']
    terminal.type(shlex.join(map(str, command)) + "\n", expect="ask0")
    terminal.type("this\n", expect="got this")
    terminal.type("echo status $?\n", expect="status 4")


def test_interrupt_suspend_and_resume_from_the_terminal(terminal):
    terminal.type(shlex.join(map(str, [*QUIET_RUN, *REPORTER])) + "\n", expect='{"ready": ')
    command = int(terminal.type("", expect="}"))
    supervisor = child_named(terminal.shell, "loopwatch")
    child_named(supervisor, "signal-witness")
    terminal.type("\x03", expect='{"signal": 2}')
    shown = terminal.type("\x1a", expect="prompt> ")
    assert "Stopped" in shown
    assert state_of(command) == "T"
    os.write(terminal.master, b"fg\n")
    wait_for("resumed command", lambda: state_of(command) == "S")
    os.kill(supervisor, signal.SIGRTMAX)
    shown += terminal.type("", expect=f'{{"signal": {signal.SIGRTMAX:d}}}')
    assert '{"signal"' not in shown
    terminal.type("echo status $?\n", expect="status 0")


@pytest.mark.pid_namespace
def test_as_pid_1_it_reaps_orphans_and_passes_on_signals():
    script = """
        orphan=$(sh -c 'sleep 0.05 >/dev/null & echo $!')
        while test -e /proc/$orphan; do sleep 0.01; done
        echo "{\\"parent\\": $PPID}"; exec sleep 60"""
    with start_target([*NEW_PID_NAMESPACE, *QUIET_RUN, "sh", "-c", script]) as target:
        assert target.event("parent") == 1
        os.kill(child_named(target.process.pid, "loopwatch"), signal.SIGTERM)
        assert target.process.wait(15) == 128 + signal.SIGTERM


def test_watches_through_a_shell_and_npm_start(node, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"start": f"node {BLOCKER}"}}))
    environment = os.environ | {
        "PATH": f"{node.parent}:{os.environ['PATH']}",
        "npm_config_update_notifier": "false",
        "npm_config_cache": str(tmp_path),
    }
    command = ["sh", "-c", "npm start; exit 5"]
    with run_watched(command, cwd=tmp_path, env=environment) as (target, api):
        hold(target, 200)
        wait_for("stall", lambda: any(x["process"] == BLOCKER.name for x in api.stalls()))
        target.process.stdin.close()
        assert target.process.wait(15) == 5


def test_keeps_node_options_and_preloads(node, tmp_path):
    (tmp_path / "own.cjs").write_text("globalThis.own = 'loaded';")
    own = {"NODE_OPTIONS": f"--require {tmp_path}/own.cjs", "LD_PRELOAD": "libresolv.so.2"}
    script = """const maps = fs.readFileSync('/proc/self/maps', 'utf8');
        [own, ...['libresolv', 'loopwatch-preload', 'loopwatch.node'].map((x) => maps.includes(x))]
        .join()"""
    result = finished([*QUIET_RUN, *QUIET_RUN, node, "-p", script], env=os.environ | own)
    assert (result.stdout, result.stderr) == ("loaded,true,true,true\n", "")


@pytest.mark.parametrize(
    ("version", "flag"), [(20, "--experimental-permission"), (24, "--permission")]
)
def test_node_starts_under_its_permission_model(version, flag):
    script = f"{node_binary(version)} {flag} -p 1"
    result = finished([LOOPWATCH, "run", "--listen", "off", "sh", "-c", script])
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert "Running without the Node.js probe" in result.stderr


def test_works_from_an_awkward_prefix_and_without_its_probes(node, tmp_path):
    prefix = tmp_path / 'my "tools": new'
    (prefix / "bin").mkdir(parents=True)
    run = [shutil.copy(LOOPWATCH, prefix / "bin"), "run", "--listen", "off", "--"]
    script = """fs.readFileSync('/proc/self/maps', 'utf8')
        .match(/loopwatch(-preload|[.]node)/g)?.join()"""
    without = finished([*run, node, "-p", script])
    assert without.stdout == "undefined\n"
    assert "Running without the probe" in without.stderr
    shutil.copytree(PROBES, prefix / "lib" / "loopwatch")
    loaded = finished([*run, node, "-p", script]).stdout.strip().split(",")
    assert set(loaded) == {"loopwatch-preload", "loopwatch.node"}


def test_a_killed_agent_is_restarted_and_watches_again(node, tmp_path):
    log = tmp_path / "log"
    watching = run_watched([node, BLOCKER], "--log-format", "json", stderr=log.open("w"))
    with watching as (target, api):
        agent = None
        for fatal in (signal.SIGKILL, signal.SIGTERM):
            agent = child_named(target.process.pid, "loopwatch-agent", other_than=agent)
            wait_for("healthy agent", lambda: api.get("/healthz"))
            os.kill(agent, fatal)
        wait_for("two restarts", lambda: len(logged(log, "agent_restarted")) == 2)
        assert "died of signal 9" in logged(log, "agent_restarted")[0]["message"]
        wait_for("listed loop", api.loops)
        hold(target, 200)
        assert api.wait_for_stall()["pid"] == target.pid


@pytest.mark.stress
def test_an_agent_that_stops_answering_is_replaced(node):
    with run_watched([node, BLOCKER]) as (target, api):
        frozen = child_named(target.process.pid, "loopwatch-agent")
        os.kill(frozen, signal.SIGSTOP)
        wait_for("end of the frozen agent", lambda: state_of(frozen) is None, seconds=60)
        wait_for("listed loop", api.loops)


@pytest.mark.stress
def test_says_so_if_the_command_has_no_loop(tmp_path):
    log = tmp_path / "log"
    with spawn([LOOPWATCH, "run", "--listen", "off", "sleep", 60], stderr=log.open("w")):
        wait_for("warning", lambda: "No event loop is watched" in log.read_text(), seconds=40)


def test_a_busy_port_is_taken_once_it_is_free(node, tmp_path):
    log = tmp_path / "log"
    with socket.create_server(("127.0.0.1", 0)) as holder:
        api = Api(holder.getsockname()[1])
        command = [LOOPWATCH, "run", "--listen", api.address, "--", node, BLOCKER]
        with start_target(command, stderr=log.open("w")) as target:
            target.event("ready")
            wait_for("complaint", lambda: "Address already in use" in log.read_text())
            holder.close()
            wait_for("listed loop", api.loops)


def test_an_unusable_runtime_directory_does_not_stop_the_command(node):
    command = [LOOPWATCH, "run", "--listen=off", "--runtime-dir", f"{__file__}/x", node, "-p", "1"]
    result = finished(command)
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert "cannot use the runtime directory" in result.stderr


@pytest.mark.parametrize("fault", ["full", "closed"])
def test_a_log_pipe_that_takes_nothing_stops_nothing(node, fault):
    reading, writing = os.pipe()
    with open(reading) as reader, open(writing, "w") as writer:
        if fault == "closed":
            reader.close()
        while fault == "full" and select.select([], [writing], [], 0)[1]:
            os.write(writing, bytes(4096))
        with run_watched([node, BLOCKER], stderr=writer) as (target, api):
            hold(target, 200)
            api.wait_for_stall()
            target.process.stdin.close()
            assert target.process.wait(15) == 0


@pytest.mark.parametrize(("threshold", "summaries"), [("100ms", 1), ("1h", 0)])
def test_ends_with_a_summary_if_anything_stalled(node, tmp_path, threshold, summaries):
    log = tmp_path / "log"
    flags = ["--log-format", "json", "--threshold", threshold]
    with run_watched([node, BLOCKER], *flags, stderr=log.open("w")) as (target, _):
        hold(target, 300)
        target.process.stdin.close()
        assert target.process.wait(15) == 0
    assert len(logged(log, "summary")) == summaries
