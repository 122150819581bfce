"""Native stacks, however the program was built, and the profile that is made of them."""

import re
import shutil
import subprocess
import sys

import pytest
from attaching import attached, running
from harness import TARGETS, http_get, marked_line, run_watched, wait_for

SERVICE = TARGETS / "stacks" / "native_service.cc"


def at(function, mark):
    return (function, marked_line(SERVICE, mark))


CLOSE = [at("shop::Ledger::AddUp", "AddUp"), at("shop::Ledger::Close", "Close")]
COMPUTE = [*CLOSE, at("shop::Handle", "compute"), at("main", "main")]
WAIT = [
    at("shop::WaitForBank", "WaitForBank"),
    at("shop::Handle::{lambda}", "lambda"),
    at("shop::Handle", "wait"),
    at("main", "main"),
]
PYTHON_SERVICE = """
import os, select, time
loop = select.epoll()
loop.register(0)
print('{"ready": %d}' % os.getpid(), flush=True)
while loop.poll() and os.read(0, 64):
    time.sleep(0.3)
"""


def build(folder, *flags):
    subprocess.run(["g++", "-O2", "-g", *flags, SERVICE, "-o", folder / "service"], check=True)
    return folder / "service"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("built"))


@pytest.fixture
def program(original, tmp_path):
    return shutil.copy(original, tmp_path / "service")


def stall_after(target, api, request):
    known = len(api.stalls())
    target.go(request)

    def find():
        return [x for x in api.stalls()[known:] if x["state"] == "ended" and x["culprit"]]

    return wait_for(f"explained stall after '{request}'", find)[0]


def own_frames(stall, source=SERVICE):
    return [(x["function"], x["line"]) for x in stall["stack"] if x["file"] == str(source)]


def assert_exact_stacks(target, api):
    for request, frames in {"compute": COMPUTE, "wait": WAIT}.items():
        stall = stall_after(target, api, request)
        assert own_frames(stall) == frames
        assert (stall["culprit"]["function"], stall["culprit"]["line"]) == frames[0]


@pytest.mark.parametrize(
    "flags",
    [
        "-fomit-frame-pointer",
        "-O0 -no-pie -gdwarf-4",
        "-flto -fno-omit-frame-pointer -gz",
        "-fno-asynchronous-unwind-tables -fno-exceptions",
    ],
)
def test_functions_inlining_and_lines(tmp_path, flags):
    with run_watched([build(tmp_path, *flags.split())]) as (target, api):
        assert_exact_stacks(target, api)


def test_stacks_pass_through_libc_and_signal_handlers(program):
    with run_watched([program]) as (target, api):
        for request in ("qsort", "signal"):
            frames = own_frames(stall_after(target, api, request))
            assert frames[:2] == CLOSE
            assert frames[-2:] == [at("shop::Handle", request), at("main", "main")]


def test_a_program_called_node_is_no_runtime_and_its_argument_no_script(program):
    command = [program.rename(program.with_name("node")), SERVICE]
    with run_watched(command) as (target, api):
        assert_exact_stacks(target, api)
        assert [loop["process"] for loop in api.loops()] == ["node"]
    with running(command) as target, attached(target.pid) as api:
        assert [loop["process"] for loop in api.loops()] == ["node"]


def test_a_real_interpreter_is_a_runtime_and_has_its_scripts_name(tmp_path):
    script = tmp_path / "service.py"
    script.write_text(PYTHON_SERVICE)
    with run_watched([sys.executable, script]) as (target, api):
        stall = stall_after(target, api, "wait")
    assert (stall["process"], stall["culprit"]["origin"]) == ("service.py", "runtime")
    with running([sys.executable, script]) as target, attached(target.pid) as api:
        assert [loop["process"] for loop in api.loops()] == ["service.py"]


def test_stacks_pass_through_musl(tmp_path):
    source = SERVICE.with_name("musl_service.c")
    subprocess.run(["musl-gcc", "-O2", "-g", source, "-o", tmp_path / "service"], check=True)
    with run_watched([tmp_path / "service"]) as (target, api):
        for litter_depth in "0139":
            frames = own_frames(stall_after(target, api, litter_depth), source)
            assert frames == [(name, marked_line(source, name)) for name in ("Rest", "main")]


def test_a_program_without_debug_information_is_no_library_beside_one_that_has_it(tmp_path):
    library = ["gcc", "-g", "-c", "-x", "c", "-", "-o", tmp_path / "library.o"]
    subprocess.run(library, input=b"int answer(void) { return 42; }", check=True)
    with run_watched([build(tmp_path, "-g0", tmp_path / "library.o")]) as (target, api):
        culprit = stall_after(target, api, "wait")["culprit"]
    assert (culprit["function"], culprit["origin"]) == ("shop::WaitForBank", "application")


def split_debug_file(program):
    debug_file = program.parent / ".debug" / "service.debug"
    debug_file.parent.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", program, debug_file], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug_file}", program], check=True)
    return debug_file


def test_a_separate_debug_file_that_dwz_has_shrunk(program, tmp_path):
    twin = shutil.copy(program, tmp_path / "twin")
    subprocess.run(["dwz", "-m", tmp_path / "common.debug", program, twin], check=True)
    split_debug_file(program)
    with run_watched([program]) as (target, api):
        assert_exact_stacks(target, api)


def test_a_program_that_was_replaced_on_disk(program):
    with run_watched([program]) as (target, api):
        program.unlink()
        shutil.copy("/bin/sh", program)
        assert_exact_stacks(target, api)


def test_a_shared_library_before_and_after_it_is_replaced(tmp_path):
    library = build(tmp_path, "-shared", "-fPIC").rename(tmp_path / "libshop.so")
    subprocess.run(["g++", library, "-o", tmp_path / "service"], check=True)
    with run_watched([tmp_path / "service"]) as (target, api):
        assert_exact_stacks(target, api)
    with run_watched([tmp_path / "service"]) as (target, api):
        library.unlink()
        shutil.copy("/bin/sh", library)
        stack = stall_after(target, api, "wait")["stack"]
    frames = [frame for frame in stack if frame["module"] == str(library)]
    assert [(x["line"], x["offset"] > 0) for x in frames] == [(None, True)] * 3


def test_a_stripped_program_gives_what_addr2line_needs(program, original, tmp_path):
    # The debug file of another build must not be believed.
    debug_file = split_debug_file(program)
    shutil.copy(build(debug_file.parent, "-O1"), debug_file)
    with run_watched([program]) as (target, api):
        frame = stall_after(target, api, "wait")["culprit"]
    assert (frame["file"], frame["line"], frame["module"]) == (
        None,
        None,
        str(tmp_path / "service"),
    )
    assert frame["build_id"] in subprocess.check_output(["readelf", "-n", original], text=True)
    place = subprocess.check_output(["addr2line", "-e", original, hex(frame["offset"])], text=True)
    assert place.split()[0] == f"{SERVICE}:{WAIT[0][1]}"


def test_pprof_reads_the_profile(program, tmp_path):
    with run_watched([program]) as (target, api):
        stalls = [stall_after(target, api, request) for request in ("compute", "wait")]
        profile = tmp_path / "stalls.pb.gz"
        profile.write_bytes(http_get(f"http://{api.address}/debug/pprof/stalls"))
        all_stalls = api.stalls() + api.stalls(startup=True)

    def seconds_of(some):
        return sum(stall["duration_seconds"] for stall in some)

    def pprof(*flags):
        command = ["/usr/lib/go-1.19/bin/go", "tool", "pprof", *flags, profile]
        return subprocess.check_output(command, text=True, env={"HOME": tmp_path})

    top = pprof("-top", "-lines", "-unit=ms")
    assert f"shop::Ledger::AddUp {SERVICE}:{CLOSE[0][1]} (inline)" in top
    total = float(re.search(r"of ([\d.]+)ms total", top)[1])
    assert 980 * seconds_of(stalls) < total < 1020 * seconds_of(all_stalls)
    waiting = pprof("-traces", f"-tagfocus=cause={stalls[1]['cause']}")
    assert re.search(r"shop::WaitForBank\n.*shop::Handle::\{lambda\} \(inline\)\n", waiting)
