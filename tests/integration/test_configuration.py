"""The command line, the configuration file and its reloading."""

import contextlib
import os
import re
import signal
import socket

import pytest
import yaml
from commands import BLOCKER, child_named, finished, hold, logged
from harness import LOOPWATCH, SOURCE, Api, run_agent, run_watched, spawn, wait_for

EXAMPLE = SOURCE / "config" / "loopwatch.yaml"


def test_version_and_help():
    assert re.fullmatch(r"loopwatch \d+\.\d+\.\d+\n", finished([LOOPWATCH, "--version"]).stdout)
    overview = finished([LOOPWATCH, "--help"]).stdout
    commands = re.findall(r"^  loopwatch (\S+)", overview, re.MULTILINE)
    assert commands == ["run", "agent", "attach", "check-config", "doctor"]
    for command in commands:
        result = finished([LOOPWATCH, command, "--help"])
        assert result.returncode == 0
        assert finished([LOOPWATCH, "help", command]).stdout == result.stdout
        assert re.search(r"--threshold DURATION .*\(100ms\)", result.stdout)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ("", "no command given"),
        ("rnu", "did you mean 'run'?"),
        ("--threshold 1s run", "a command must come before '--threshold'"),
        ("node server.js", "To watch a program: loopwatch run"),
        ("run --listen off --remote-stacks false touch started", "write '--remote-stacks=false'"),
        ("run --listen off --remote-stacks= touch started", "'--remote-stacks=' has no value"),
        ("run --listen off --runtime-dir= env touch started", "'--runtime-dir=' has no value"),
        ("run --listen off --runtime-dir -- touch started", "--runtime-dir needs a value before"),
        ("run --listen off", "usage: loopwatch run"),
        ("run --listen off --treshold 1s -- touch started", "did you mean '--threshold'?"),
        ("run --listen off --threshold 100 -- touch started", "--threshold: '100' is ambiguous"),
        ("run --listen off --config none.yaml -- touch started", "none.yaml: cannot be read: No"),
        ("run --listen off --config bad.yaml -- touch started", "bad.yaml:2: unknown key 'lsten'"),
        ("agent --listen off --runtime-dir started --config bad.yaml", "did you mean 'listen'?"),
        ("check-config bad.yaml", "bad.yaml:2: unknown key 'lsten'; did you mean 'listen'?"),
        ("check-config .", "cannot be read: Is a directory"),
        ("check-config --threshold", "--threshold"),
        ("doctor --listen off me", "'me' is not a process id"),
    ],
)
def test_a_mistake_exits_2_before_anything_starts(tmp_path, arguments, fault):
    (tmp_path / "bad.yaml").write_text("threshold: 1s\nlsten: off\n")
    result = finished([LOOPWATCH, *arguments.split()], cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert fault in result.stderr
    assert not (tmp_path / "started").exists()


def test_check_config_prints_the_settings_from_every_source():
    variables = {"LOOPWATCH_THRESHOLD": "2s", "LOOPWATCH_LOG_FORMAT": "json", "LOOPWATCH_PORT": "x"}
    result = finished(
        [LOOPWATCH, "check-config", "/dev/stdin", "--threshold", "0.5s"],
        input="threshold: 3s\nlog_format: text\nlog_level: error",
        env=os.environ | variables,
    )
    expected = {"threshold": "500ms", "log_format": "json", "log_level": "error"}
    assert expected.items() <= yaml.safe_load(result.stdout).items()


@pytest.mark.parametrize(
    "arguments", [["run", "--listen", "off", "true"], ["check-config", EXAMPLE]]
)
def test_a_misspelled_variable_is_pointed_out(arguments):
    names = ["LOOPWATCH_TRESHOLD", "LOOPWATCH_PORT", "LOOPWATCH_SERVICE_HOST", "LOOPWATCH_SIGNAL"]
    result = finished([LOOPWATCH, *arguments], env=os.environ | dict.fromkeys(names, "off"))
    (warning,) = result.stderr.splitlines()
    assert warning.endswith("Ignoring 'LOOPWATCH_TRESHOLD'; did you mean LOOPWATCH_THRESHOLD?")


def test_the_example_and_the_manual_have_every_key():
    keys = list(yaml.safe_load(finished([LOOPWATCH, "check-config", EXAMPLE]).stdout))
    assert sorted(yaml.safe_load(EXAMPLE.read_text())) == sorted(keys)
    manual = (SOURCE / "docs" / "configuration.md").read_text()
    assert [key for key in keys if f"| `{key}` |" not in manual] == []


def test_rules_name_a_process_and_set_its_threshold_also_after_a_reload(node, tmp_path):
    file = tmp_path / "loopwatch.yaml"
    rules = """threshold: 10ms
loops:
  - {process: other, threshold: 20ms}
  - {process: "blocks_*", name: checkout}
  - {process: checkout, loop: "worker-*", threshold: 30ms}
  - {process: checkout, loop: main, threshold: %s}"""
    file.write_text(rules % "1h")
    with run_watched([node, BLOCKER], "--config", file) as (target, api):
        hold(target, 100)
        wait_for("counted time", lambda: api.total("loopwatch_busy_seconds_total") >= 0.1)
        assert api.stalls() == []
        file.write_text(rules % "50ms")
        wait_for("reload", lambda: api.total("loopwatch_agent_config_reloads_total"))
        hold(target, 100)
        assert api.wait_for_stall()["process"] == "checkout"


def write_in_place(file, text):
    file.write_text(text)


def write_by_renaming(file, text):
    file.with_suffix(".new").write_text(text)
    file.with_suffix(".new").replace(file)


def write_like_the_kubelet(file, text):
    """A mounted ConfigMap: the file is a link through `..data`, and that link is swapped."""
    data, fresh = file.parent / "..data", file.parent / f"..{os.urandom(4).hex()}"
    old = data.resolve() if data.exists() else None
    fresh.mkdir()
    (fresh / file.name).write_text(text)
    (file.parent / "..data_tmp").symlink_to(fresh.name)
    (file.parent / "..data_tmp").replace(data)
    if old:
        (old / file.name).unlink()
        old.rmdir()
    else:
        file.symlink_to(f"..data/{file.name}")


@contextlib.contextmanager
def agent_with(file, *flags):
    log = file.parent / "log"
    flags = ["--config", file, "--log-format", "json", *flags]
    with run_agent(file.parent / "run", *flags, stderr=log.open("w")) as (process, api):
        yield process, api, log


def shows_stacks_remotely(api):
    with socket.create_connection(("127.0.0.1", api.port)) as client:
        client.sendall(b"GET /api/v1/stalls HTTP/1.0\r\nHost: a.example\r\n\r\n")
        return b" 200 " in client.recv(4096)


def failures(api):
    return api.total("loopwatch_agent_config_reload_failures_total")


@pytest.mark.parametrize("write", [write_in_place, write_by_renaming, write_like_the_kubelet])
def test_a_changed_file_is_applied_and_a_bad_one_is_not(tmp_path, write):
    file = tmp_path / "loopwatch.yaml"
    write(file, "remote_stacks: false")
    with agent_with(file) as (_, api, log):
        write(file, "remote_stacks: true")
        wait_for("new setting", lambda: shows_stacks_remotely(api))
        write(file, "remote_stacks: false\ntreshold: 1s")
        (entry,) = wait_for("complaint", lambda: logged(log, "config_reload_failed"))
        assert f"{file}:2: unknown key 'treshold'" in entry["message"]
        assert wait_for("count", lambda: failures(api)) == 1
        assert shows_stacks_remotely(api)
        write(file, "remote_stacks: false")
        wait_for("mended setting", lambda: not shows_stacks_remotely(api))


@pytest.mark.parametrize("flags", [[], ["--supervise"]], ids=["plain", "supervised"])
def test_sighup_reloads_and_sigterm_ends(tmp_path, flags):
    file = tmp_path / "loopwatch.yaml"
    file.write_text("")
    with agent_with(file, *flags) as (process, _, log):
        process.send_signal(signal.SIGHUP)
        wait_for("reload", lambda: logged(log, "config_reloaded"))
        process.terminate()
        assert process.wait(15) == 0
    assert list((tmp_path / "run").iterdir()) == []


def test_a_reload_moves_the_port(tmp_path):
    file, first, second = tmp_path / "loopwatch.yaml", Api(), Api()
    file.write_text(f"listen: {first.address}")
    with spawn([LOOPWATCH, "agent", "--config", file, "--runtime-dir", tmp_path / "run"]):
        wait_for("first port", lambda: first.get("/healthz"))
        write_by_renaming(file, f"listen: {second.address}")
        wait_for("second port", lambda: second.get("/healthz"))


def test_a_supervised_agent_outlasts_a_bad_file_and_a_crash(tmp_path):
    file = tmp_path / "loopwatch.yaml"
    file.write_text("remote_stacks: perhaps")
    with agent_with(file, "--supervise") as (process, api, log):
        wait_for("count", lambda: failures(api))
        file.write_text("remote_stacks: true")
        wait_for("mended setting", lambda: shows_stacks_remotely(api))
        os.kill(child_named(process.pid, "loopwatch-agent"), signal.SIGKILL)
        wait_for("restart", lambda: logged(log, "agent_restarted"))
        wait_for("same setting", lambda: shows_stacks_remotely(api))


def test_a_plain_agent_exits_1_on_a_busy_port_or_directory(tmp_path):
    with run_agent(tmp_path / "one") as (_, api):
        for listen, directory, fault in [
            (api.address, "two", "Address already in use"),
            ("off", "one", "another agent is using it"),
        ]:
            flags = ["--listen", listen, "--runtime-dir", tmp_path / directory]
            result = finished([LOOPWATCH, "agent", *flags])
            assert result.returncode == 1
            assert fault in result.stderr
