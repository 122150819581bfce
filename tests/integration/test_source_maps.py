"""Bundled and minified code is reported by its own names and lines."""

import base64
import json
import os
import random
import shutil
import subprocess
import time
import urllib.parse

import pytest
from harness import (
    SOURCE,
    TARGETS,
    compiled_target,
    marked_line,
    node_binary,
    run_watched,
    wait_for,
)

MODULES = SOURCE / "tests" / "node_modules"
SOURCES = TARGETS / "stacks"
DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def bundle(node, entry, output, *flags):
    command = [node, MODULES / "esbuild" / "bin" / "esbuild", entry, f"--outfile={output}"]
    subprocess.run(
        [*command, "--bundle", "--platform=node", "--log-level=error", *flags], check=True
    )
    return output


def resolve(*frames):
    """From (file, line, column, function) to (function, file, line, origin)."""
    text = "".join("\t".join(map(str, frame)) + "\n" for frame in frames)
    output = subprocess.check_output([compiled_target("resolve_frames")], input=text, text=True)
    rows = (row.split("\t") for row in output.splitlines())
    return [(function, file, int(line), origin) for function, file, line, origin in rows]


def encode_segments(lines):
    """`lines` holds each generated line's segments, as tuples of absolute numbers."""

    def number(value):
        bits, text = abs(value) << 1 | (value < 0), ""
        while bits >= 32:
            bits, text = bits >> 5, text + DIGITS[bits & 31 | 32]
        return text + DIGITS[bits]

    last = [0] * 5

    def segment(fields):
        text = "".join(number(new - old) for new, old in zip(fields, last, strict=False))
        last[: len(fields)] = fields
        return text

    def line(segments):
        last[0] = 0
        return ",".join(map(segment, segments))

    return ";".join(map(line, lines))


def plain_map(lines=(((0, 0, 41, 0),),), sources=("a.ts",), **fields):
    mappings = encode_segments(lines)
    return {"version": 3, "sources": sources, "names": [], "mappings": mappings} | fields


def write_script(folder, source_map, code="work();", ending="\n//# sourceMappingURL=out.js.map\n"):
    text = source_map if isinstance(source_map, str) else json.dumps(source_map)
    (folder / "out.js.map").write_text(text)
    (folder / "out.js").write_text(code + ending)
    return folder / "out.js"


def assert_agrees_with_node(node, script):
    oracle = [node, SOURCES / "map_oracle.cjs", script, f"{script}.map"]
    rows = json.loads(subprocess.check_output(oracle))
    expected = [
        (os.path.normpath(script.parent / source), source_line) if source else (str(script), line)
        for line, _, source, source_line in rows
    ]
    assert sum(source is not None for _, _, source, _ in rows) > 500
    assert [row[1:3] for row in resolve(*((script, x[0], x[1]) for x in rows))] == expected


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [[], ["--minify"]], ids=["plain", "minified"])
def test_a_bundle_of_real_libraries_decodes_as_in_node(node, tmp_path, flags):
    entry = tmp_path / "entry.js"
    entry.write_text("".join(f'require("{MODULES / x}");' for x in ("acorn", "lodash", "ajv")))
    assert_agrees_with_node(node, bundle(node, entry, tmp_path / "out.js", "--sourcemap", *flags))


@pytest.mark.sanitize
@pytest.mark.parametrize("shape", ["sorted", "shuffled", "sections"])
def test_a_random_map_decodes_as_in_node(node, tmp_path, shape):
    chance = random.Random(shape)

    def random_map(line_count):
        def line():
            columns = chance.sample(range(500), chance.choice([0, 1, 20, 400]))
            order = columns if shape == "shuffled" else sorted(columns)
            return [(x, chance.randrange(3), chance.randrange(10**6), 0) for x in order]

        return plain_map([line() for _ in range(line_count)], ["a.ts", "b/b.ts", "../c.ts"])

    sections = [{"offset": {"line": n, "column": 0}, "map": random_map(10)} for n in (0, 10, 30)]
    source_map = {"version": 3, "sections": sections} if shape == "sections" else random_map(40)
    assert_agrees_with_node(node, write_script(tmp_path, source_map, ("x" * 500 + "\n") * 40))


PLAIN = json.dumps(plain_map())
INLINE = "data:application/json;charset=utf-8;base64," + base64.b64encode(PLAIN.encode()).decode()


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("\ufeff" + PLAIN, "\r\n//# sourceMappingURL=out.js.map\r\n"),
        (")]}'\n" + PLAIN, "//@ sourceMappingURL=out.js.map"),
        (json.dumps(plain_map(), indent=2), "\n/*# sourceMappingURL=./out.js.map */\n\n"),
        (PLAIN, "\n//# sourceMappingURL=out%2Ejs.map?v=3\n//# debugId=85314830\n"),
        (PLAIN, "\n//# sourceMappingURL=old.map\n//# sourceMappingURL=out.js.map\n"),
        ("", f"\n//# sourceMappingURL={INLINE}\n"),
        ("", f"\n//# sourceMappingURL=data:application/json,{urllib.parse.quote(PLAIN)}"),
    ],
    ids=["windows", "guarded", "block", "query", "last", "base64", "percent"],
)
def test_each_way_to_name_a_map(tmp_path, text, ending):
    script = write_script(tmp_path, text, ending=ending)
    assert resolve((script.as_uri(), 1, 1)) == [("", str(tmp_path / "a.ts"), 42, "application")]


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("source_map", "ending"),
    [
        (PLAIN[:-9], None),
        (plain_map(version=2), None),
        (plain_map(mappings="AAAA,!"), None),
        (plain_map(mappings="AAAA,gggggggggA"), None),
        (plain_map(mappings="AADA"), None),
        (plain_map(mappings=";"), None),
        (plain_map(extra=json.loads("[" * 99 + "]" * 99)), None),
        (PLAIN, "\n//# sourceMappingURL=missing.map\n"),
        (PLAIN, "\n//# sourceMappingURL=https://example.invalid/out.js.map\n"),
        (PLAIN, "\n//# sourceMappingURL=out.js.map\nappendedLater();\n"),
    ],
    ids=["cut", "version", "digit", "long", "minus", "blank", "deep", "lost", "remote", "not last"],
)
def test_an_unusable_map_leaves_the_generated_line(tmp_path, source_map, ending):
    script = write_script(tmp_path, source_map, **({"ending": ending} if ending else {}))
    assert resolve((script, 1, 1, "work")) == [("work", str(script), 1, "application")]


def test_the_log_says_why_a_map_is_not_used(tmp_path):
    def problem():
        """Under a memory cap, and once for two frames."""
        command = ["prlimit", f"--data={100 << 20}", compiled_target("resolve_frames")]
        frames = f"{script}\t1\t1\n" * 2
        result = subprocess.run(command, input=frames, text=True, capture_output=True, check=True)
        assert result.stdout == f"\t{script}\t1\tapplication\n" * 2
        (line,) = result.stderr.splitlines()
        return line

    script = write_script(tmp_path, plain_map(mappings="AAAA" + ",CAAC" * 8_000_000))
    assert "within the limits" in problem()
    os.truncate(tmp_path / "out.js.map", 1 << 30)
    assert "larger than the limit of 64 MiB" in problem()
    (tmp_path / "out.js.map").unlink()
    assert "out.js.map cannot be read: No such file" in problem()
    os.mkfifo(tmp_path / "out.js.map")
    assert "cannot be read" in problem()
    os.truncate(script, 1 << 30)
    assert "larger than the limit of 32 MiB" in problem()


def test_a_build_newer_than_the_process_is_not_believed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([compiled_target("resolve_frames")], **pipes) as process:
        later = time.monotonic() + 0.2
        wait_for("later time", lambda: time.monotonic() > later)
        script = write_script(tmp_path, PLAIN)
        assert process.communicate(f"{script}\t1\t1\n")[0] == f"\t{script}\t1\tapplication\n"


def test_whose_code_each_source_is(tmp_path):
    sources = ["a.ts", "../node_modules/x/x.js", "vendored.js", "webpack://app/./src/b.ts"]
    segments = [*((n, n, 0, 0) for n in range(4)), (4,)]
    script = write_script(
        tmp_path, plain_map([segments], sources, sourceRoot="src", ignoreList=[2])
    )
    assert [row[1::2] for row in resolve(*((script, 1, n + 1) for n in range(5)))] == [
        (str(tmp_path / "src/a.ts"), "application"),
        (str(tmp_path / "node_modules/x/x.js"), "library"),
        (str(tmp_path / "src/vendored.js"), "library"),
        ("webpack://app/./src/b.ts", "application"),
        (str(script), "library"),
    ]


def test_our_own_scripts_are_left_out():
    files = [
        "/opt/lib/loopwatch/register.cjs",
        "/app/node_modules/loopwatch/index.cjs",
        "/app/a.js",
    ]
    assert [row[1] for row in resolve(*((file, 1, 1) for file in files))] == ["/app/a.js"]


def test_a_line_without_a_column_is_mapped_only_if_that_is_certain(tmp_path):
    lines = [[(0, 0, 7, 0), (5, 0, 7, 9)], [(0, 0, 8, 0), (5, 0, 9, 0)]]
    script = write_script(tmp_path, plain_map(lines))
    places = [row[1:3] for row in resolve((script, 1, 0), (script, 2, 0))]
    assert places == [(str(tmp_path / "a.ts"), 8), (str(script), 2)]


def test_typescript_compiled_in_memory_gets_no_wrong_line(tmp_path):
    source = tmp_path / "app.ts"
    source.write_text("function work(): void {\n  spin();\n}\n")
    assert resolve((source, 2, 3, "work"))[0][2] == 2
    assert resolve((source, 1, 230, "work")) == [("work", str(source), 0, "application")]


CASES = {
    "declaration": "scoreOrder",
    "arrow": "renderInvoice",
    "method": "#reconcile",
    "library": "summarise",
}


def assert_stalls_name_the_typescript(command, sources=SOURCES, cases=CASES, **options):
    billing, service = sources / "billing.ts", sources / "service.ts"
    with run_watched(command, **options) as (target, api):
        for case in cases:
            target.go(case)
            function = CASES[case]
            place = {"function": function, "file": str(billing)}
            place["line"] = marked_line(billing, function)

            def find(place=place):
                ended = (x for x in api.stalls() if x["state"] == "ended")
                return [x for x in ended if place.items() <= (x["culprit"] or {}).items()]

            stack = wait_for(f"stall in {function}", find)[0]["stack"]
            callers = [(frame["file"], frame["line"]) for frame in stack]
            assert (str(service), marked_line(service, "dispatch")) in callers


@pytest.mark.parametrize(
    ("name", "flags"),
    [("out.cjs", ["--sourcemap"]), ("out.mjs", ["--sourcemap=inline", "--format=esm"])],
    ids=["external", "inline"],
)
def test_stalls_in_minified_typescript(node, tmp_path, name, flags):
    script = bundle(node, SOURCES / "service.ts", tmp_path / name, "--minify", *flags)
    assert not any(function in script.read_text() for function in CASES.values())
    assert_stalls_name_the_typescript([node, script])


@pytest.mark.parametrize(
    ("version", "loader", "kind"),
    [
        (20, "tsx/dist/cli.mjs", "module"),
        (22, "ts-node/dist/bin-transpile.js", "commonjs"),
        (24, "tsx/dist/cli.mjs", "commonjs"),
        (26, "tsx/dist/cli.mjs", "module"),
    ],
)
def test_stalls_in_typescript_that_a_loader_compiles(tmp_path, version, loader, kind):
    project = shutil.copytree(SOURCES, tmp_path / "5% off")
    (project / "node_modules").symlink_to(MODULES)
    (project / "package.json").write_text(json.dumps({"type": kind}))
    settings = {"compilerOptions": {"target": "es2022", "module": "commonjs"}}
    (project / "tsconfig.json").write_text(json.dumps(settings))
    # One stall is in JavaScript and one in a native call.
    assert_stalls_name_the_typescript(
        [node_binary(version), MODULES / loader, "service.ts"],
        project,
        ["declaration", "arrow"],
        cwd=project,
        env=os.environ | {"TSX_DISABLE_CACHE": "1"},
    )


def test_an_inline_map_outlasts_its_rebuilt_file(node, tmp_path):
    script = bundle(node, SOURCES / "service.ts", tmp_path / "out.cjs", "--sourcemap=inline")
    with run_watched([node, script]) as (target, api):
        bundle(node, SOURCES / "billing.ts", script, "--sourcemap=inline")
        target.go("declaration")
        culprit = api.wait_for_stall(culprit=True)["culprit"]
    billing = SOURCES / "billing.ts"
    assert (culprit["file"], culprit["line"]) == (str(billing), marked_line(billing, "scoreOrder"))


def test_an_inline_map_in_the_middle_of_a_script_is_not_the_scripts(node, tmp_path):
    script = tmp_path / "joined.cjs"
    script.write_text(f"""function hang() {{ for (;;); }}
        //# sourceMappingURL={INLINE}
        console.log(JSON.stringify({{ ready: process.pid }}));
        process.stdin.on('data', hang);""")
    with run_watched([node, script]) as (target, api):
        target.go()
        culprit = api.wait_for_stall("ongoing", culprit=True)["culprit"]
    assert (culprit["file"], culprit["line"]) == (str(script), 1)


@pytest.mark.sanitize
def test_a_map_that_has_left_its_place_in_memory_gives_no_line(tmp_path):
    script = write_script(tmp_path, PLAIN)
    name = f"{script.as_uri()}#loopwatch-map=1000,{len(INLINE) << 32:x}"
    assert resolve((name, 1, 1, "work")) == [("work", str(script), 0, "application")]


def test_a_build_just_before_an_exec_is_believed(node, tmp_path):
    script = bundle(node, SOURCES / "service.ts", tmp_path / "out.cjs", "--sourcemap")
    with run_watched(
        ["sh", "-c", 'sleep 0.2; touch "$1"; exec "$0" "$1"', node, script]
    ) as watched:
        target, api = watched
        target.go("declaration")
        assert api.wait_for_stall(culprit=True)["culprit"]["file"] == str(SOURCES / "billing.ts")
