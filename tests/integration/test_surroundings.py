"""What goes wrong around the agent: its own death, the runtime directory, limits, other users."""

import contextlib
import os
import random
import resource
import shutil
import signal
import tempfile
import time
from datetime import datetime
from pathlib import Path

import pytest
from commands import finished, logged
from harness import LOOPWATCH, PREFIX, PROBES, Api, run_agent, spawn, wait_for
from scripted import (
    SCRIPTED,
    connect,
    idle_record,
    is_listed,
    obey,
    register,
    scripted_loop,
    stall_with,
)


def dropped(api, what):
    return api.total("loopwatch_agent_dropped_total", what=what)


def assert_watches(api, runtime_dir):
    with scripted_loop(runtime_dir, api) as target:
        obey(target, "sleep 200")
        stall_with(api, pid=target.pid, state="ended")


def test_a_new_agent_reports_what_no_agent_has_and_nothing_twice(tmp_path):
    with scripted_loop(tmp_path) as target:
        with run_agent(tmp_path) as (_, api):
            wait_for("listed loop", lambda: is_listed(api, target))
            obey(target, "sleep 900")
            api.wait_for_stall()
        obey(target, "sleep 300")
        with run_agent(tmp_path) as (_, api):
            api.wait_for_stall()
            lengths = [x["duration_seconds"] for x in api.stalls() if x["duration_seconds"] >= 0.3]
            assert len(lengths) == 1
            assert lengths[0] < 0.9


@pytest.mark.parametrize("rounds", [3, pytest.param(100, marks=pytest.mark.stress)])
def test_the_agent_killed_or_frozen_at_any_point_costs_the_loop_nothing(tmp_path, rounds):
    chance = random.Random(rounds)
    with scripted_loop(tmp_path) as target:
        for _ in range(rounds):
            with run_agent(tmp_path, "--threshold", "20ms") as (agent, api):
                wait_for("listed loop", lambda: is_listed(api, target))
                target.go(chance.choice(["spin 120", "sleep 120"]))
                time.sleep(chance.uniform(0, 0.12))
                agent.send_signal(chance.choice([signal.SIGKILL, signal.SIGSTOP]))
                # The target exits if anything interrupts its sleep.
                assert target.event("took") >= 0.12
                assert obey(target, "sleep 30") >= 0.03


def leave_stale_socket(path):
    with run_agent(path.parent):
        assert path.is_socket()


@pytest.mark.parametrize(
    "plant",
    [
        leave_stale_socket,
        lambda path: path.write_text("foreign"),
        lambda path: path.symlink_to(path.parent / "precious"),
        os.mkfifo,
        os.mkdir,
    ],
    ids=["stale", "file", "link", "fifo", "directory"],
)
def test_whatever_has_the_sockets_name_is_replaced_and_nothing_else_is_touched(tmp_path, plant):
    precious = tmp_path / "precious"
    precious.touch(0o600)
    plant(tmp_path / "agent.sock")
    with scripted_loop(tmp_path) as early:
        obey(early, "sleep 1")
    with run_agent(tmp_path) as (_, api), scripted_loop(tmp_path, api):
        assert precious.stat().st_mode & 0o777 == 0o600


def test_a_runtime_directory_that_is_removed_comes_back(tmp_path):
    runtime_dir = tmp_path / "deep" / "run"
    with run_agent(runtime_dir) as (_, api), scripted_loop(runtime_dir, api) as old:
        shutil.rmtree(tmp_path / "deep")
        assert_watches(api, runtime_dir)
        assert is_listed(api, old)


@pytest.mark.root
@pytest.mark.parametrize(
    ("options", "cause"), [("ro", "Read-only file system"), ("nr_inodes=1", "No space left")]
)
def test_a_read_only_or_full_runtime_directory_is_named_and_stops_no_command(
    tmp_path, options, cause
):
    mount = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    within = ["unshare", "--mount", "sh", "-c", mount, tmp_path, LOOPWATCH]
    flags = ["--listen", "off", "--runtime-dir", tmp_path]
    agent = finished([*within, "agent", *flags])
    assert agent.returncode == 1
    assert cause in agent.stderr
    run = finished([*within, "run", *flags, "--", SCRIPTED], input="sleep 1\n")
    assert run.returncode == 0
    assert "took" in run.stdout


def test_what_is_no_loop_record_is_refused_with_its_reason(tmp_path):
    with (
        open(tmp_path / "log", "w") as log,
        run_agent(tmp_path, "--log-format", "json", stderr=log) as (_, api),
        idle_record() as good,
        idle_record(sealed=False) as shrinkable,
        idle_record(size=4096) as truncated,
        open(tmp_path / "log") as plain_file,
        connect(tmp_path) as _silent,
        connect(tmp_path) as stranger,
    ):
        stranger.send(b"GET / HTTP/1.0\r\n\r\n")
        for record, version in [(shrinkable, 1), (truncated, 1), (plain_file, 1), (good, 2)]:
            with register(tmp_path, record, version=version) as refused:
                assert refused.recv(1) == b""
        with register(tmp_path, good):
            assert [x["process"] for x in wait_for("loop", api.loops)] == ["stand-in"]
        assert dropped(api, "registrations") == 5
        wait_for("log lines", lambda: len(logged(tmp_path / "log", "loop_refused")) == 5)
        assert "record version 2" in (tmp_path / "log").read_text()


@pytest.mark.stress
def test_a_connection_that_never_registers_is_closed_and_counted(tmp_path):
    with run_agent(tmp_path) as (_, api), connect(tmp_path) as silent:
        silent.settimeout(60)
        assert silent.recv(1) == b""
        assert dropped(api, "registrations") == 1


def test_without_descriptors_it_counts_refusals_and_then_recovers(tmp_path):
    with run_agent(tmp_path) as (agent, api), idle_record() as record:
        in_use = len(os.listdir(f"/proc/{agent.pid}/fd"))
        resource.prlimit(agent.pid, resource.RLIMIT_NOFILE, (in_use + 8, in_use + 8))
        with contextlib.ExitStack() as crowd:
            links = [crowd.enter_context(register(tmp_path, record, pid)) for pid in range(20)]
            assert links[-1].recv(1) == b""
        assert wait_for("counted refusals", lambda: dropped(api, "registrations"))
        assert_watches(api, tmp_path)


@pytest.mark.stress
def test_past_the_limits_on_loops_and_series_come_counted_drops_within_a_memory_cap(tmp_path):
    resource.setrlimit(resource.RLIMIT_NOFILE, (17_000, 17_000))
    with run_agent(tmp_path) as (agent, api), idle_record() as record:
        resource.prlimit(agent.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        # The second crowd has other labels: one process each, instead of one for all.
        for pids in ([1] * 16_400, range(2, 4002)):
            with contextlib.ExitStack() as crowd:
                links = [crowd.enter_context(register(tmp_path, record, pid)) for pid in pids]
                if len(links) > 16_384:
                    assert links[-1].recv(1) == b""
                listed = min(len(links), 16_384)
                wait_for("all loops", lambda n=listed: len(api.loops()) == n, seconds=60)
            wait_for("no loops", lambda: not api.loops(), seconds=60)
        assert dropped(api, "registrations") == 16
        assert dropped(api, "series") == 16_384 + 3999 - 20_000
        assert dropped(api, "tasks") == 0


def test_a_stepped_wall_clock_moves_only_the_time_stamps(tmp_path):
    offset = tmp_path / "offset"
    offset.write_text("+0")
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    stepping = os.environ | {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    with run_agent(tmp_path, env=stepping) as (_, api), scripted_loop(tmp_path, api) as target:
        target.go("sleep 800")
        first = api.wait_for_stall("ongoing")
        (tmp_path / "next").write_text("-10d")
        (tmp_path / "next").replace(offset)
        assert 0.8 <= stall_with(api, id=first["id"], state="ended")["duration_seconds"] < 5
        target.event("took")
        obey(target, "rare 200")
        second = stall_with(api, id=first["id"] + 1, state="ended")
        step = datetime.fromisoformat(first["started"]) - datetime.fromisoformat(second["started"])
        assert step.days == 9


@pytest.fixture
def public_tree():
    """The command, the preload probe and the target, where any user can run them."""
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        tree.chmod(0o755)
        for file in (PREFIX / "bin" / "loopwatch", PROBES / "libloopwatch-preload.so", SCRIPTED):
            shutil.copy(file, tree)
        yield tree


@contextlib.contextmanager
def unused_user():
    """Yields the options that run a process as it, and its default runtime directory."""
    uid = random.SystemRandom().randrange(40_000, 60_000)
    default_dir = Path(f"/tmp/loopwatch-{uid}")
    assert not default_dir.exists()
    try:
        yield {"user": uid, "group": uid, "extra_groups": [], "cwd": "/"}, default_dir
    finally:
        shutil.rmtree(default_dir, ignore_errors=True)


@contextlib.contextmanager
def agent_as(user, tree, *flags):
    api = Api()
    with spawn([tree / "loopwatch", "agent", "--listen", api.address, *flags], **user):
        wait_for("healthy agent", lambda: api.get("/healthz"))
        yield api


def loop_as(user, tree, runtime_dir, api=None, **variables):
    variables["LD_PRELOAD"] = str(tree / "libloopwatch-preload.so")
    return scripted_loop(runtime_dir, api, [tree / "scripted_loop"], variables, **user)


@pytest.mark.root
def test_by_default_another_user_can_neither_register_nor_collect_records(public_tree):
    with unused_user() as (owner, owners_dir), unused_user() as (other, _):
        with (
            agent_as(owner, public_tree) as api,
            loop_as(other, public_tree, owners_dir) as intruder,
        ):
            obey(intruder, "sleep 200")
            with loop_as(owner, public_tree, "", api) as own:
                assert [x["pid"] for x in api.loops()] == [own.pid]

        shutil.rmtree(owners_dir)
        with agent_as(other, public_tree, "--runtime-dir", owners_dir) as squatter:
            owners_dir.chmod(0o777)
            with loop_as(owner, public_tree, "") as own:
                obey(own, "sleep 200")
                with loop_as(owner, public_tree, owners_dir, squatter) as by_choice:
                    assert [x["pid"] for x in squatter.loops()] == [by_choice.pid]
            refused = finished([public_tree / "loopwatch", "agent", "--listen", "off"], **owner)
            assert "not this user's alone" in refused.stderr


@pytest.mark.root
def test_a_process_that_is_not_dumpable_keeps_its_metrics_and_says_what_is_missing(public_tree):
    with (
        unused_user() as (user, _),
        agent_as(user, public_tree) as api,
        loop_as(user, public_tree, "", api, NOT_DUMPABLE="1") as target,
    ):
        obey(target, "sleep 300")
        stall_with(api, state="ended", cause="syscall")
        reasons = {x["route"]: x["reason"] for x in api.loops()[0]["unavailable"]}
        assert "not dumpable" in reasons["sleeping_threads"]
        assert api.total("loopwatch_agent_capture_unavailable", route="sleeping_threads") == 1
        assert api.total("loopwatch_agent_capture_unavailable", route="thread_state") == 0
