"""A Node.js program behaves under the probe as it does alone."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import (
    LOOPWATCH,
    PROBES,
    SOURCE,
    Api,
    free_port,
    http_get,
    node_binary,
    probe_environment,
    wait_for,
)
from node_cases import place_of, watched_cases


def run(command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=120, **options)


def watched(command, *flags):
    return [LOOPWATCH, "run", "--listen", Api().address, *flags, "--", *command]


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def churn_workers(node, count):
    with watched_cases(node, "family.cjs", threshold="10ms") as cases:
        cases.run("churn 2")
        before = cases.run("resources")
        cases.run(f"churn {count}")
        wait_for("workers' loops gone", lambda: len(cases.api.loops()) == 1)
        wait_for("threads and descriptors given back", lambda: cases.run("resources") == before)
        assert any(x["loop"] != "main" and x["culprit"] for x in cases.api.stalls())
        # Names are reused, so the series are those of the most workers that were alive at once.
        assert len(cases.api.series("loopwatch_turns_total")) < 12


def test_workers_end_cleanly_in_mid_stall(every_node):
    churn_workers(every_node, 12)


@pytest.mark.stress
def test_500_workers_end_cleanly(every_node):
    churn_workers(every_node, 500)


SPIN = "for (const end = Date.now() + 60; Date.now() < end; );"
HUNG_WORKER = "new (require('worker_threads').Worker)('for (;;);', { eval: true })"
ENDINGS = {
    "natural": f"setImmediate(() => {{ {SPIN} console.log('out'); process.exitCode = 5; }})",
    "exit": f"{HUNG_WORKER}.on('online', () => {{ {SPIN} process.exit(3); }})",
    "throw": f"{HUNG_WORKER}.on('online', () => {{ {SPIN} throw new Error('boom'); }})",
    "signal": f"setImmediate(() => {{ {SPIN} process.kill(process.pid); for (;;); }})",
    "overflow": """setImmediate(() => {
        const dive = () => dive() + 1;
        for (const end = Date.now() + 60; Date.now() < end; ) try { dive(); } catch {}
        console.log(process.getActiveResourcesInfo(), [globalThis, process].map(Object.keys));
    })""",
}


def assert_ends_as_alone(node, script):
    alone = run([node, "-e", script])
    under = run(watched([node, "-e", script], "--threshold", "10ms", "--log-format", "json"))
    status = alone.returncode
    assert under.returncode == status or (status < 0 and under.returncode == 128 - status)
    assert under.stdout == alone.stdout
    assert ("Error: boom" in under.stderr) == ("Error: boom" in alone.stderr)


@pytest.mark.parametrize("version", [20, 26])
@pytest.mark.parametrize("ending", ENDINGS)
def test_ending_during_a_capture_keeps_status_and_output(version, ending):
    assert_ends_as_alone(node_binary(version), ENDINGS[ending])


@pytest.mark.stress
@pytest.mark.parametrize("ending", ENDINGS)
def test_many_endings_during_a_capture(every_node, ending):
    for _ in range(25):
        assert_ends_as_alone(every_node, ENDINGS[ending])


def test_without_an_agent_nothing_shows(node, tmp_path):
    command = [node, "-e", ENDINGS["natural"]]
    assert outcome(run(command, env=probe_environment(tmp_path / "none"))) == outcome(run(command))


def test_the_inspector_the_profiler_and_another_preload_work_beside_it(every_node, tmp_path):
    port = free_port()
    preload = tmp_path / "tracer.cjs"
    preload.write_text("""
        require('async_hooks').createHook({ init() {} }).enable();
        const original = process.nextTick;
        process.nextTick = (...args) => original(...args);
    """)
    flags = [f"--inspect=127.0.0.1:{port}", "--cpu-prof", f"--cpu-prof-dir={tmp_path}"]
    environment = os.environ | {"NODE_OPTIONS": f"--require {preload}"}
    with watched_cases(every_node, "blocks.cjs", *flags, env=environment) as cases:
        assert place_of(cases.stall_of("napInTimer")["culprit"]) == cases.place("nap")
        assert cases.stall_of("tickChain")["cause"] == "next_tick_starvation"
        assert json.loads(http_get(f"http://127.0.0.1:{port}/json/list"))[0]["type"] == "node"
        assert len(cases.api.loops()) == 1
        cases.target.process.stdin.close()
        assert cases.target.process.wait(30) == 0
    (profile,) = tmp_path.glob("*.cpuprofile")
    assert "requeue" in profile.read_text()


def test_an_unwatchable_process_gets_one_warning(every_node, tmp_path):
    script = "new (require('worker_threads').Worker)('console.log(1)', { eval: true })"
    result = run([every_node, "--no-addons", "-e", script], env=probe_environment(tmp_path))
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert re.fullmatch(r"loopwatch: not watching this event loop: .*addons.*\n", result.stderr)


@pytest.mark.parametrize("fault", ["another platform", "another architecture"])
def test_an_unserved_platform_gets_one_warning(node, tmp_path, fault):
    shutil.copy(PROBES / "register.cjs", tmp_path)
    binary = bytearray((PROBES / "loopwatch.node").read_bytes())
    script = "require('./register.cjs'); console.log(1)"
    if fault == "another architecture":
        binary[18] = 22  # e_machine: s390.
    else:
        script = f"Object.defineProperty(process, 'platform', {{ value: 'darwin' }}); {script}"
    (tmp_path / "loopwatch.node").write_bytes(binary)
    result = run([node, "-e", script], cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert re.fullmatch(r"loopwatch: not watching this event loop: .+\n", result.stderr)


def test_a_full_collection_does_not_slow_next_tick_down(every_node):
    script = SOURCE / "tests" / "targets" / "node" / "tick_feedback.cjs"
    command = [every_node, "--expose-gc", "--allow-natives-syntax", script]
    states = re.findall(r"DefineKeyedOwnPropertyInLiteral (\w+)", run(watched(command)).stdout)
    assert set(states) == {"MONOMORPHIC"}
