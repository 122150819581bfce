"""What happens to the application when the sidecar fails, and the other way round."""

import signal
import time
import urllib.error

import pytest
from pods import FOREVER, SERVICE, eventually, find_stall

AGENT = 1  # The second process of the sidecar; the first is its supervisor.
QUICK_LIVENESS = {
    "config": {"unhealthy_after": "2s"},
    "appLiveness": {"periodSeconds": 1, "failureThreshold": 1},
}


def assert_monitoring(pod):
    pod.serving().request("/sleep/400")
    find_stall(pod.api, state="ended", cause="syscall")


def assert_never_restarted(pod, *containers):
    for name in containers:
        assert pod.container(name)["restartCount"] == 0
    # The kubelet may find a sidecar paused, which says nothing of the other containers.
    for event in pod.namespace.get("events", "--field-selector=reason=Unhealthy")["items"]:
        assert "cannot exec in a paused state" in event["message"]
        assert event["involvedObject"]["fieldPath"].endswith("{loopwatch}")


@pytest.mark.parametrize("shared", [False, True], ids=["own-pids", "shared-pids"])
def test_pod_stays_ready_while_the_agent_keeps_crashing(namespace, shared):
    settings = QUICK_LIVENESS | {"shareProcessNamespace": shared}
    pod = namespace.helm(liveness=True, loopwatch=settings).serving()
    ready = pod.readiness()
    for _ in range(4):
        crashed = pod.pids("loopwatch")[AGENT]
        pod.signal("loopwatch", signal.SIGKILL, AGENT)
        assert pod.request("/ping/0") == "pong"
        eventually("new agent", lambda old=crashed: pod.pids("loopwatch")[-1] > old)
        assert_monitoring(pod)
    assert pod.readiness() == ready
    assert_never_restarted(pod, "app", "loopwatch")


def test_pod_stays_ready_while_a_hung_agent_is_replaced(namespace):
    pod = namespace.helm(liveness=True, loopwatch=QUICK_LIVENESS).serving()
    ready, hung = pod.readiness(), pod.pids("loopwatch")[AGENT]
    pod.signal("loopwatch", signal.SIGSTOP, AGENT)
    eventually("new agent", lambda: hung not in pod.pids("loopwatch"), 120)
    assert_monitoring(pod)
    assert pod.readiness() == ready
    assert_never_restarted(pod, "app", "loopwatch")


def test_liveness_probe_passes_when_the_sidecar_is_frozen_or_dead(namespace):
    pod = namespace.helm(liveness=True, loopwatch=QUICK_LIVENESS).serving()
    pod.task("pause", "loopwatch")
    time.sleep(10)  # Long enough for a probe to give up on it.
    pod.task("resume", "loopwatch")

    # The second restart comes after the kubelet's back-off of ten seconds.
    for restarts in (1, 2):
        killed = time.monotonic()
        pod.signal("loopwatch", signal.SIGKILL)
        assert pod.request("/ping/0") == "pong"
        eventually("restart", lambda n=restarts: pod.container("loopwatch")["restartCount"] == n)
        eventually("ready pod", lambda: pod.readiness()["status"] == "True")
        print(f"ready again {time.monotonic() - killed:.0f} s after kill {restarts}")
    assert_monitoring(pod)
    assert_never_restarted(pod, "app")


def test_pod_starts_with_a_bad_configuration(namespace):
    pod = namespace.helm(loopwatch={"config": {"threshold": "soon"}})
    assert_monitoring(pod)
    assert pod.api.total("loopwatch_agent_config_reload_failures_total") == 1
    assert "soon" in pod.log()
    assert_never_restarted(pod, "app", "loopwatch")


def test_stall_outlives_an_application_that_liveness_kills(namespace):
    pod = namespace.helm(liveness=True, loopwatch=QUICK_LIVENESS).serving()
    pod.request("/sleep/300")
    pod.send(f"/spin/{FOREVER}")
    eventually("restart", lambda: pod.container("app")["restartCount"] == 1)

    stall = find_stall(pod.api, culprit=True, state="process_exited")
    assert stall["culprit"]["function"] == "deriveKeys"
    assert "deriveKeys" in pod.log()
    (event, *_) = namespace.get("events", "--field-selector=reason=Unhealthy")["items"]
    assert "server.cjs" in event["message"]

    (loop,) = pod.serving().api.loops()
    assert loop["process"] == stall["process"]
    pod.request("/sleep/300")
    series = {"process": loop["process"], "cause": "syscall"}
    eventually("continued series", lambda: pod.api.total("loopwatch_stalls_total", **series) == 2)


def test_stall_outlives_an_application_that_runs_out_of_memory(namespace):
    pod = namespace.helm(limits={"memory": "200Mi"}).serving()
    pod.send("/hoard/0")
    ended = eventually("restart", lambda: pod.container("app")["lastState"].get("terminated"))
    assert ended["reason"] == "OOMKilled"
    stall = find_stall(pod.api, culprit=True, state="process_exited")
    assert "hoard" in [frame["function"] for frame in stall["stack"]]
    assert "hoard" in pod.log()


def assert_healthy_for(pod, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        try:
            pod.public_api.get("/healthz/loops")
        except urllib.error.HTTPError as reply:
            pytest.fail(f"{reply.read()} {pod.api.stalls()}")
        time.sleep(0.05)


def test_cpu_limit_reads_as_throttled_and_fails_no_liveness_probe(namespace):
    settings = QUICK_LIVENESS | {"appLiveness": {"periodSeconds": 15, "failureThreshold": 1}}
    pod = namespace.helm(image=SERVICE, limits={"cpu": "10m"}, liveness=True, loopwatch=settings)
    pod.serving().send("/work/70")
    assert_healthy_for(pod, 20)
    longest = max(pod.api.stalls(), key=lambda stall: stall["duration_seconds"])
    assert longest["duration_seconds"] > 4
    assert longest["cause"] == "throttled"
    assert_never_restarted(pod, "app")


@pytest.mark.parametrize("work", ["/ping/0", "/spin/1000"], ids=["idle", "busy"])
@pytest.mark.parametrize("how", ["signal", "freezer"])
def test_pause_fails_no_liveness_probe(namespace, how, work):
    pod = namespace.helm(liveness=True, loopwatch=QUICK_LIVENESS).serving()
    pod.send(work)
    if how == "signal":
        pod.signal("app", signal.SIGSTOP)
    else:
        pod.task("pause", "app")
    assert_healthy_for(pod, 5)
    if how == "signal":
        pod.signal("app", signal.SIGCONT)
    else:
        pod.task("resume", "app")
    assert_healthy_for(pod, 1)
    find_stall(pod.api, state="ended", cause="paused")
    assert pod.container("app")["restartCount"] == 0
