"""From a loop's behaviour to the agent's reports, counters and log."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.error
from pathlib import Path

import pytest
from commands import logged, state_of
from harness import run_agent, spawn, wait_for
from scripted import SCRIPTED, is_listed, obey, scripted_loop, stall_with


@pytest.fixture
def watched(tmp_path):
    """An agent that logs to tmp_path/log, and one loop. Yields (agent, api, target)."""
    config = tmp_path / "config.yaml"
    config.write_text("log_format: json\nunhealthy_after: 400ms\n")
    with (
        open(tmp_path / "log", "w") as log,
        run_agent(tmp_path / "run", "--config", config, stderr=log) as (agent, api),
        scripted_loop(tmp_path / "run", api) as target,
    ):
        yield agent, api, target


def loop_health(api):
    try:
        return 200, api.get("/healthz/loops")
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def wait_for_age(api, seconds):
    wait_for("an older stall", lambda: api.total("loopwatch_stall_age_seconds") > seconds)


def test_a_stall_shows_while_it_lasts_and_ends_with_its_length(watched, tmp_path):
    _, api, target = watched
    obey(target, "sleep 20")
    target.go("sleep 1500")
    ongoing = stall_with(api, state="ongoing", cause="syscall")
    wait_for(
        "advancing counter", lambda: api.total("loopwatch_stall_seconds_total", cause="syscall")
    )
    assert api.total("loopwatch_stalls_total", cause="syscall") == 0
    assert json.loads(api.get(f"/api/v1/stalls/{ongoing['id']}"))["id"] == ongoing["id"]
    took = target.event("took")

    ended = stall_with(api, id=ongoing["id"], state="ended")
    assert json.loads(api.get(f"/api/v1/stalls/{ended['id']}"))["state"] == "ended"
    for unknown in ("0", "999", "first"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            api.get(f"/api/v1/stalls/{unknown}")
    assert took <= ended["duration_seconds"] < took + 0.25
    assert api.total("loopwatch_stalls_total", cause="syscall") == 1
    assert api.total("loopwatch_lag_max_seconds") == pytest.approx(ended["duration_seconds"], 1e-4)
    waited_over_1s = api.total("loopwatch_lag_seconds_bucket", le="3") - api.total(
        "loopwatch_lag_seconds_bucket", le="1"
    )
    # The two scrapes are moments apart, and each millisecond is an observation.
    assert waited_over_1s == pytest.approx(1000 * (ended["duration_seconds"] - 1), abs=250)
    wait_for("last log line", lambda: logged(tmp_path / "log", "stall_ended"))
    for event in ("stall_started", "stall_ongoing", "stall_ended"):
        assert [x["id"] for x in logged(tmp_path / "log", event)].count(ended["id"]) == 1


def test_a_thread_that_moves_on_to_another_sleep_is_sampled_anew(watched):
    _, api, target = watched
    obey(target, "twice 1200")

    def culprits():
        return [x["culprit"]["function"] for x in api.stalls() if x["culprit"]]

    wait_for("blame on the longer sleep", lambda: "WaitRarely" in culprits())


def test_a_process_whose_main_thread_has_exited_still_has_stacks(tmp_path):
    with (
        run_agent(tmp_path) as (_, api),
        scripted_loop(tmp_path, api, environment={"MAIN_THREAD_EXITS": "1"}) as target,
    ):
        wait_for("exited main thread", lambda: state_of(target.pid) == "Z")
        obey(target, "sleep 400")
        obey(target, "spin 300")
        wait_for(
            "culprits", lambda: {"WaitOften", "Spin"} <= {x["function"] for x in api.culprits()}
        )


def test_a_stall_and_its_stack_outlive_the_process_whose_series_then_continue(watched, tmp_path):
    _, api, target = watched
    target.go("spin 60000")
    api.wait_for_stall("ongoing", culprit=True)
    target.process.kill()
    assert stall_with(api, state="process_exited")["culprit"]["function"] == "Spin"
    (entry,) = wait_for("log line", lambda: logged(tmp_path / "log", "stall_ended"))
    assert (entry["state"], entry["function"]) == ("process_exited", "Spin")
    assert api.loops() == []
    assert api.total("loopwatch_stalls_total") == 1

    with scripted_loop(tmp_path / "run", api) as restarted:
        assert api.total("loopwatch_lag_max_seconds") >= 0.1
        obey(restarted, "sleep 300")
        stall_with(api, pid=restarted.pid, state="ended")
        assert api.total("loopwatch_stalls_total", process="scripted_loop") >= 2
        assert len(api.series("loopwatch_stall_age_seconds")) == 1


def test_a_process_that_dies_while_idle_under_a_frozen_agent_never_stalled(watched, tmp_path):
    agent, api, target = watched
    with scripted_loop(tmp_path / "run", api) as clock:
        agent.send_signal(signal.SIGSTOP)
        wait_for("frozen agent", lambda: state_of(agent.pid) == "T")
        target.process.kill()
        obey(clock, "sleep 700")
        agent.send_signal(signal.SIGCONT)
        assert stall_with(api, pid=clock.pid)["duration_seconds"] >= 0.7
        wait_for("unlisted loop", lambda: not is_listed(api, target))
        assert [x for x in api.stalls() if x["pid"] == target.pid] == []


def test_an_idle_process_that_takes_long_to_die_never_stalled(tmp_path):
    # The kernel frees this gigabyte before it closes the probe's connection.
    program = """if True:
        import mmap, os, select
        memory = mmap.mmap(-1, 1 << 30, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        print('{"ready": %d}' % os.getpid(), flush=True)
        poller = select.epoll()
        while True:
            poller.poll(0.01)
    """
    with (
        run_agent(tmp_path, "--threshold", "60ms") as (_, api),
        scripted_loop(tmp_path, api, [sys.executable, "-c", program]) as target,
    ):
        target.process.kill()
        wait_for("unlisted loop", lambda: not api.loops())
        assert [x for x in api.stalls() if x["state"] == "process_exited"] == []


def test_an_agent_that_stops_logs_the_stall_that_goes_on(watched, tmp_path):
    agent, api, target = watched
    target.go("spin 60000")
    api.wait_for_stall("ongoing", culprit=True)
    agent.terminate()
    assert agent.wait(10) == 0
    assert logged(tmp_path / "log", "stall_ongoing")[-1]["function"] == "Spin"


def test_health_fails_for_a_hang_and_recovers(watched):
    _, api, target = watched
    assert loop_health(api)[0] == 200
    target.go("sleep 60000")
    wait_for("failing health", lambda: loop_health(api)[0] == 503)
    assert "scripted_loop/main has been stalled" in loop_health(api)[1]
    assert api.get("/healthz")
    target.process.kill()
    wait_for("health", lambda: loop_health(api)[0] == 200)


@pytest.mark.parametrize("work", [None, "spin 60"], ids=["idle", "busy"])
def test_a_pause_blames_no_code_and_fails_no_health_check(watched, work):
    _, api, target = watched
    if work:
        target.go(work)
    target.process.send_signal(signal.SIGSTOP)
    wait_for_age(api, 0.8)
    assert loop_health(api)[0] == 200
    target.process.send_signal(signal.SIGCONT)
    assert stall_with(api, state="ended", cause="paused")["culprit"] is None
    assert api.culprits() == []


def test_a_pause_of_agent_and_process_together_is_a_pause(watched):
    agent, api, target = watched
    for stopped in (agent, target.process):
        stopped.send_signal(signal.SIGSTOP)
    subprocess.run(["sh", "-c", f"sleep 1.5; kill -CONT {target.pid} {agent.pid}"], check=True)
    assert stall_with(api, state="ended", cause="paused")["duration_seconds"] > 1


def test_light_work_behind_other_processes_is_contention(tmp_path):
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with contextlib.ExitStack() as running:
        _, api = running.enter_context(run_agent(tmp_path))
        command = [*pin, "nice", "-n", "10", SCRIPTED]
        target = running.enter_context(scripted_loop(tmp_path, api, command))
        # One session each, since the scheduler may share the CPU out by session first.
        for _ in range(12):
            hog = spawn([*pin, "sh", "-c", "echo; while :; do :; done"], stdout=subprocess.PIPE)
            running.enter_context(hog).stdout.readline()
        obey(target, "spin 40")
        assert stall_with(api, state="ended", cause="cpu_contention")["culprit"] is None
        assert api.total("loopwatch_stalls_total", cause="cpu") == 0


@contextlib.contextmanager
def cpu_cgroup(name):
    """A cgroup of v1 or v2. Yields the function that limits a process to a tenth of a CPU."""
    root = Path("/sys/fs/cgroup")
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    v1 = next((path for _, names, path in rows if "cpu" in names.split(",")), None)
    group = Path(f"{root}/cpu{v1}" if v1 else root) / name

    def limit(pid):
        (group / "cgroup.procs").write_text(str(pid))
        (group / ("cpu.cfs_quota_us" if v1 else "cpu.max")).write_text("10000")

    group.mkdir()
    try:
        yield limit
    finally:
        wait_for("empty cgroup", lambda: group.rmdir() or True)


@pytest.mark.cgroup
def test_light_work_under_a_cpu_limit_is_throttled_and_heavy_work_is_cpu(tmp_path):
    with cpu_cgroup(f"loopwatch-test-{os.getpid()}") as limit, scripted_loop(tmp_path) as target:
        limit(target.pid)
        with run_agent(tmp_path) as (_, api):
            wait_for("listed loop", lambda: is_listed(api, target))
            obey(target, "spin 60")
            assert stall_with(api, state="ended", cause="throttled")["culprit"] is None
            obey(target, "spin 220")
            heavy = stall_with(api, state="ended", cause="cpu")
            assert heavy["evidence"]["throttled_seconds"] > 0
            assert "CPU limit" in heavy["advice"]


def test_counts_stay_exact_and_a_rare_culprit_is_logged_through_a_flood(tmp_path):
    flags = ["--threshold", "20ms", "--log-format", "json"]
    with (
        open(tmp_path / "log", "w") as log,
        run_agent(tmp_path / "run", *flags, stderr=log) as (_, api),
        scripted_loop(tmp_path / "run", api) as target,
    ):
        for _ in range(40):
            obey(target, "sleep 50")
        obey(target, "rare 400")

        def functions():
            return [x.get("function") for x in logged(tmp_path / "log", "stall_ended")]

        wait_for("the rare culprit's line", lambda: "WaitRarely" in functions())
        assert 0 < functions().count("WaitOften") < 25
        planted = [x for x in api.stalls() if x["duration_seconds"] >= 0.05]
        assert len(planted) >= 41
        assert api.total("loopwatch_stalls_total") == len(api.stalls())
        assert [x["function"] for x in api.culprits()[:2]] == ["WaitOften", "WaitRarely"]
