"""Each way to hold up a Node.js loop gets its cause and its line, and its look-alike does not."""

import os

import pytest
from harness import NODE_VERSIONS, node_binary, wait_for
from node_cases import place_of, watched_cases

MICROTASKS, TICKS = "microtask_starvation", "next_tick_starvation"


@pytest.fixture(scope="module", params=NODE_VERSIONS, ids=lambda version: f"node{version}")
def every_version(request):
    with watched_cases(node_binary(request.param), "blocks.cjs") as cases:
        yield cases


@pytest.fixture(scope="module")
def one_version():
    with watched_cases(node_binary(24), "blocks.cjs") as cases:
        yield cases


def blames(stall, function):
    """Whether the stack is in this function of the target, or in a helper that it calls."""
    return function in [frame["function"] for frame in stall["stack"][:6]]


@pytest.mark.parametrize("phase", ["Read", "Timer", "Immediate"])
def test_a_block_counts_in_every_phase_on_and_off_the_cpu(one_version, phase):
    spinning = one_version.stall_of(f"spinIn{phase}")
    assert (spinning["cause"], blames(spinning, "spin")) == ("cpu", True)
    sleeping = one_version.stall_of(f"napIn{phase}")
    assert sleeping["cause"] == "syscall"
    assert place_of(sleeping["culprit"]) == one_version.place("nap")
    assert sleeping["duration_seconds"] >= 0.25


@pytest.mark.parametrize(
    ("case", "causes"),
    [
        ("deriveKey", {"cpu"}),
        ("parseUpload", {"cpu", "gc"}),
        ("runChild", {"syscall"}),
    ],
)
def test_a_native_call_names_its_caller(every_version, case, causes):
    stall = every_version.stall_of(case)
    assert stall["cause"] in causes
    assert place_of(stall["culprit"]) == every_version.place(case)


@pytest.mark.parametrize(
    ("case", "causes", "function"),
    [
        ("awaitLoop", {MICROTASKS}, "retryAtOnce"),
        ("tickChain", {TICKS}, "requeue"),
        ("manyTimersWithJobs", {"backlog"}, "spin"),
        ("spinAfterAwait", {"cpu"}, "spin"),
        ("matchingTickChain", {TICKS}, "matchMarkup"),
    ],
)
def test_chains_are_told_from_batches_and_long_jobs(every_version, case, causes, function):
    stall = every_version.stall_of(case)
    assert stall["cause"] in causes
    assert blames(stall, function)


@pytest.mark.parametrize(
    ("case", "causes", "function"),
    [
        ("promiseChain", {MICROTASKS}, "requeue"),
        ("microtaskChain", {MICROTASKS}, "requeue"),
        ("readStream", {MICROTASKS, TICKS}, None),
        ("slowTickChain", {TICKS}, "spin"),
        ("manyImmediates", {"backlog"}, "spin"),
        ("spinInTick", {"cpu"}, "spin"),
        ("matchingTimers", {"backlog"}, "matchMarkup"),
        ("matchingInTick", {"cpu"}, "matchMarkup"),
        ("copyRepeatedly", {"cpu"}, "copyRepeatedly"),
        ("shortLivedGarbage", {"cpu"}, "shortLivedGarbage"),
    ],
)
def test_further_patterns(one_version, case, causes, function):
    stall = one_version.stall_of(case, culprit=bool(function))
    assert stall["cause"] in causes
    assert function is None or blames(stall, function)


def test_a_mixed_chain_never_lets_the_loop_go_on(every_version):
    stall = every_version.stall_of("mixedChain")
    assert stall["cause"] in (MICROTASKS, TICKS)
    # Which of the chain's own small functions is seen most varies.
    assert stall["culprit"]["origin"] == "application"
    assert str(every_version.source) in [frame["file"] for frame in stall["stack"]]
    evidence = stall["evidence"]
    assert evidence["microtasks"] > 0
    assert evidence["ticks"] > 0
    assert evidence["callbacks"] <= 2  # The chain's end may be seen.


@pytest.mark.parametrize("case", ["idle", "immediateChain", "chunkedWork", "yieldingAwaitLoop"])
def test_work_that_yields_is_no_stall(one_version, case):
    assert one_version.is_silent(case)


@pytest.mark.parametrize("earlier_matches", [0, 100])
def test_a_runaway_regular_expression_is_named_while_it_runs(every_node, earlier_matches):
    with watched_cases(every_node, "blocks.cjs") as cases:
        cases.target.go(f"matchForEver {earlier_matches}")
        stall = cases.api.wait_for_stall("ongoing", culprit=True)
        assert place_of(stall["culprit"]) == cases.place("matchMarkup")
        assert "aaaa" not in cases.api.get("/api/v1/stalls")


def test_a_full_log_pipe_is_a_write_to_a_pipe(node, tmp_path):
    fifo = tmp_path / "log"
    os.mkfifo(fifo)
    with open(fifo, "rb+", buffering=0), watched_cases(node, "blocks.cjs") as cases:
        cases.target.go(f"writeLog {fifo}")
        (stall,) = wait_for(
            "blocked write",
            lambda: [x for x in cases.api.stalls() if x["cause"] == "syscall" and x["culprit"]],
        )
    assert (stall["state"], stall["evidence"]["syscall"]) == ("ongoing", "write")
    assert "pipe" in stall["evidence"]["descriptor"]
    assert place_of(stall["culprit"]) == cases.place("writeLog")


def test_a_nearly_full_heap_is_gc(every_node):
    flags = [
        "--max-old-space-size=64",
        "--max-semi-space-size=1",
        "--gc-global",
        "--single-threaded-gc",
    ]
    with watched_cases(every_node, "blocks.cjs", *flags) as cases:
        stall = cases.stall_of("fullHeap", culprit=False)
    evidence = stall["evidence"]
    assert stall["cause"] == "gc"
    assert 30e6 < evidence["heap_used_bytes"] < evidence["heap_limit_bytes"] < 100e6


def test_a_clogged_pool_shows_as_pool_wait_and_no_pool_is_created_for_it(node):
    with watched_cases(node, "blocks.cjs") as cases:
        api = cases.api
        threads = cases.run("threadCount")
        wait_for("sentinel", lambda: api.total("loopwatch_sentinel_delay_seconds_count") >= 3)
        assert cases.run("threadCount") == threads
        assert api.total("loopwatch_threadpool_wait_seconds_count") == 0

        assert cases.is_silent("cloggedPool")
        wait_for("pool wait", lambda: api.total("loopwatch_threadpool_wait_seconds_sum") > 0.1)
        assert cases.run("threadCount") == threads + 4
