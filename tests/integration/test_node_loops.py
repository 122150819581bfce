"""Which loops of a Node.js service are found, what they are called, and when start-up ends."""

import os
import subprocess

import pytest
from harness import (
    LOOPWATCH,
    PROBES,
    SOURCE,
    Api,
    node_binary,
    probe_environment,
    run_agent,
    run_watched,
    start_target,
    wait_for,
)
from node_cases import NODE_TARGETS, Cases, place_of, watched_cases


def names(api):
    return sorted((loop["process"], loop["loop"]) for loop in api.loops())


def hang(cases, index):
    cases.run(f"hang {index}")

    def hung():
        stalls = [x for x in cases.api.stalls() if x["state"] == "ongoing" and x["culprit"]]
        return next((x for x in stalls if place_of(x["culprit"]) == cases.place("hang")), None)

    return wait_for("hung loop", hung)


def test_each_thread_and_child_is_listed_once(every_node):
    with watched_cases(every_node, "family.cjs") as cases:
        cases.run("start thread")
        cases.run("start thread")
        child = cases.run("start child")
        wait_for("four loops", lambda: len(cases.api.loops()) == 4)
        loops = cases.api.loops()
        own = sorted(x["loop"] for x in loops if x["pid"] == cases.target.pid)
        assert own == ["main", "worker-1", "worker-2"]
        assert [x["loop"] for x in loops if x["pid"] == child] == ["main"]
        assert {(x["runtime"], x["source"]) for x in loops} == {("node", "node_probe")}

        stall = hang(cases, 1)
        assert (stall["process"], stall["loop"]) == ("family.cjs", "worker-2")
        assert stall["tid"] != cases.target.pid


def test_one_wedged_cluster_worker_is_the_only_one_blamed(node):
    with watched_cases(node, "family.cjs") as cases:
        api = cases.api
        workers = [cases.run("start cluster") for _ in range(4)]
        wait_for("five loops", lambda: len(api.loops()) == 5)
        before = names(api)
        stall = hang(cases, 0)
        assert stall["pid"] == workers[0]

        cases.run("kill 2")
        wait_for("four loops", lambda: len(api.loops()) == 4)
        cases.run("start cluster")
        wait_for("restarted worker under its old name", lambda: names(api) == before)

        def stalled():
            ages = api.series("loopwatch_stall_age_seconds")
            return [labels["process"] for labels, age in ages if age > 0]

        wait_for("one stalled process", lambda: stalled() == [stall["process"]])


def test_a_parked_pool_worker_is_idle_and_its_timed_wait_is_a_stall(every_node):
    with watched_cases(every_node, "pool.cjs") as cases:
        assert cases.run("task 0") == "timed-out"
        assert cases.is_silent("rest")
        stall = cases.stall_of("task 250")
        assert (stall["loop"], stall["cause"]) == ("worker-1", "syscall")
        assert place_of(stall["culprit"]) == cases.place("nap")


# Each function blocks until a line of input comes. The entry's block is start-up; what its very
# first callback does is not.
BLOCKS = """
const { readSync, writeSync } = process.getBuiltinModule('fs');
function loadTables() { readSync(0, Buffer.alloc(64)); }
function firstJob() { readSync(0, Buffer.alloc(64)); }
writeSync(1, JSON.stringify({ ready: process.pid }) + '\\n');
loadTables();
"""
SCRIPT = f"{BLOCKS} setImmediate(firstJob);"
MODULE = f"import './first.mjs'; {BLOCKS} await new Promise(setImmediate); firstJob();"
FILES = {
    "main.cjs": SCRIPT,
    "main.mjs": MODULE,
    "untyped.js": MODULE,
    "first.mjs": "import './second.mjs';",
    "second.mjs": "",
    "early.mjs": "await new Promise(setImmediate);",
    "main.mts": MODULE,
    "main.cts": SCRIPT,
    "imports.mjs": "import('./first.mjs'); await import('./second.mjs');",
    "imports.cjs": "import('./second.mjs');",
    "hooks.mjs": "(await import('node:module')).register('./second.mjs', import.meta.url);",
    "frozen.mjs": "Object.freeze(Error);",
    # Like PM2's in cluster mode, which first opens its logs.
    "ProcessContainer.js": """require('fs').open(__filename, () => {
        const file = require('path').resolve(process.argv[2]);
        file.endsWith('.mjs') ? import(file) : require('module')._load(file, null, true);
    });""",
    "spawn.cjs": "new (require('worker_threads').Worker)('./inner.mjs');",
    "inner.mjs": MODULE,
}


def assert_startup_ends_with_the_entry(node, arguments, directory):
    for name, text in FILES.items():
        (directory / name).write_text(text)
    with run_watched([node, *arguments], "--threshold", "50ms", cwd=directory) as (target, api):

        def is_held_by(function, startup):
            ongoing = (x for x in api.stalls(startup=startup) if x["state"] == "ongoing")
            return any(x["culprit"] and x["culprit"]["function"] == function for x in ongoing)

        wait_for("the entry as start-up", lambda: is_held_by("loadTables", startup=True))
        target.go()
        wait_for("the first callback as a stall", lambda: is_held_by("firstJob", startup=False))
        assert api.total("loopwatch_startup_seconds") >= 0.05
        assert api.total("loopwatch_stalls_total", cause="syscall") == 0


@pytest.mark.parametrize("entry", ["main.cjs", "main.mjs"])
def test_startup_lasts_until_the_entry_has_run(every_node, entry, tmp_path):
    assert_startup_ends_with_the_entry(every_node, [entry], tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["untyped.js"],
        ["--import", "./early.mjs", "main.mjs"],
        ["--import", "./early.mjs", "main.cjs"],
        ["--eval", SCRIPT],
        ["spawn.cjs"],
    ],
    ids=["detected-module", "import-then-module", "import-then-script", "eval", "worker"],
)
def test_startup_of_other_entries(arguments, tmp_path):
    assert_startup_ends_with_the_entry(node_binary(22), arguments, tmp_path)


@pytest.mark.parametrize(
    ("version", "arguments"),
    [
        (20, "--import TSX main.mts"),
        (20, "--import TSX main.cts"),
        (22, "--import ./hooks.mjs main.mjs"),
        (20, "--require ./imports.cjs main.mjs"),
        (26, "--import ./imports.mjs --import ./early.mjs main.mjs"),
        # Where import() cannot be told from the entry, start-up must still end.
        (24, "--import ./frozen.mjs main.mjs"),
        (24, "--no-async-stack-traces main.mjs"),
    ],
)
def test_what_a_preload_imports_is_not_taken_for_the_entry(version, arguments, tmp_path):
    tsx = SOURCE / "tests" / "node_modules" / "tsx" / "dist" / "loader.mjs"
    words = [tsx if word == "TSX" else word for word in arguments.split()]
    assert_startup_ends_with_the_entry(node_binary(version), words, tmp_path)


@pytest.mark.parametrize("flags", [[], ["--import", "./imports.mjs"]], ids=["plain", "import"])
@pytest.mark.parametrize("entry", ["main.cjs", "main.mjs", "untyped.js"])
def test_the_entry_is_the_program_that_pm2_loads(flags, entry, tmp_path):
    arguments = [*flags, "ProcessContainer.js", entry]
    assert_startup_ends_with_the_entry(node_binary(22), arguments, tmp_path)


def test_a_programs_settings_for_stack_traces_are_neither_used_nor_changed(every_node, tmp_path):
    (tmp_path / "traces.cjs").write_text("""
        globalThis.uses = 0;
        const get = () => void uses++;
        Object.defineProperty(Error, 'prepareStackTrace', { get, set: get, configurable: true });
        Error.stackTraceLimit = 1;
        globalThis.before = Object.getOwnPropertyDescriptors(Error);""")
    (tmp_path / "main.mjs").write_text("""
        import assert from 'node:assert';
        assert.equal(uses, 0);
        assert.deepStrictEqual(Object.getOwnPropertyDescriptors(Error), before);""")
    command = [every_node, "--require", "./traces.cjs", "main.mjs"]
    subprocess.run(command, cwd=tmp_path, env=probe_environment(tmp_path), check=True)


def test_a_stuck_loop_finds_an_agent_that_comes_later(node, tmp_path):
    source = NODE_TARGETS / "blocks.cjs"
    with start_target([node, source], env=probe_environment(tmp_path)) as target:
        target.event("ready")
        target.go("matchForEver 0")
        for _ in range(2):
            with run_agent(tmp_path) as (_, api):
                stall = api.wait_for_stall("ongoing", culprit=True)
                assert place_of(stall["culprit"]) == Cases(target, api, source).place("matchMarkup")
                assert names(api) == [("blocks.cjs", "main")]


WAITS = "console.log(JSON.stringify({ ready: process.pid })); process.stdin.resume()"


def test_script_text_and_arguments_stay_out_of_names(node):
    twice = ["--require", PROBES / "register.cjs"]
    with run_watched([node, *twice, "-e", WAITS, "secret"]) as (_, api):
        assert names(api) == [("node", "main")]


def test_the_test_runner_leaves_a_files_name_to_its_child(node, tmp_path):
    (tmp_path / "a.test.cjs").write_text("setInterval(() => {}, 1000)")
    api = Api()
    launcher = [LOOPWATCH, "run", "--listen", api.address, "--"]
    with start_target([*launcher, node, "--test", tmp_path / "a.test.cjs"]):
        wait_for("both names", lambda: names(api) == [("a.test.cjs", "main"), ("node", "main")])


def test_watch_mode_reports_the_lines_of_the_edited_script(node, tmp_path):
    script = tmp_path / "app.cjs"
    script.write_text(f"{WAITS}; setInterval(() => {{}}, 1000)")
    with run_watched([node, "--watch-path", tmp_path, script]) as (target, api):
        script.write_text("\n\nsetTimeout(function hang() { for (;;); })")
        stall = api.wait_for_stall("ongoing", culprit=True)
    assert stall["pid"] != target.pid
    assert place_of(stall["culprit"]) == ("hang", str(script), 3)


@pytest.mark.parametrize(
    ("container", "variables"),
    [
        ("ProcessContainerFork.js", {"pm_exec_path": "/app/shop.js"}),
        ("ProcessContainer.js", {"pm2_env": '{"pm_id":0,"pm_exec_path":"/app/shop.js"}'}),
    ],
    ids=["fork", "cluster"],
)
def test_a_program_started_as_pm2_does_has_its_own_name(node, tmp_path, container, variables):
    (tmp_path / container).write_text(WAITS)
    with run_watched([node, tmp_path / container], env=os.environ | variables) as (_, api):
        assert names(api) == [("shop.js", "main")]
