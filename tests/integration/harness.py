"""Starts programs under the built loopwatch and reads it back as a user would."""

import contextlib
import http.client
import json
import os
import queue
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
TARGETS = SOURCE / "tests" / "targets"
# The build tree, which holds the compiled targets, and the installed tree under test.
BUILD = Path(os.environ.get("TEST_BUILD_DIR", SOURCE / "build" / "dev")).resolve()
PREFIX = Path(os.environ.get("TEST_PREFIX", BUILD)).resolve()
LOOPWATCH = PREFIX / "bin" / "loopwatch"
PROBES = PREFIX / "lib" / "loopwatch"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "loopwatch"
NODE_VERSIONS = (20, 22, 24, 26)


def node_binary(version):
    return TOOLS / f"node{version}" / "bin" / "node"


def compiled_target(name):
    return BUILD / "tests" / "targets" / name


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(what, read, seconds=15, every=0.02):
    """Returns the first true value of `read`; a refused or broken connection means not yet."""
    deadline = time.monotonic() + seconds
    failure = None
    while time.monotonic() < deadline:
        try:
            if value := read():
                return value
            failure = None
        except (OSError, http.client.HTTPException) as error:
            failure = error
        time.sleep(every)
    raise AssertionError(f"no {what} within {seconds} s") from failure


def http_get(url, timeout=5, headers=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=timeout) as reply:
        return reply.read()


def marked_line(source, mark):
    """The number of the one line of `source` that ends in the comment `// MARK`."""
    lines = Path(source).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return number


@contextlib.contextmanager
def spawn(command, **options):
    """Runs a command in a session of its own, and ends its process group afterwards."""
    arguments = [str(word) for word in command]
    with subprocess.Popen(arguments, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Api:
    """The routes of the agent on a loopback port."""

    def __init__(self, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"

    def get(self, path):
        return http_get(f"http://{self.address}{path}").decode()

    def loops(self):
        return json.loads(self.get("/api/v1/loops"))["loops"]

    def stalls(self, startup=False):
        """Oldest first."""
        stalls = json.loads(self.get("/api/v1/stalls"))["stalls"]
        return sorted((x for x in stalls if x["startup"] == startup), key=lambda x: x["id"])

    def culprits(self):
        return json.loads(self.get("/api/v1/culprits"))["culprits"]

    def wait_for_stall(self, state="ended", culprit=False):
        """The first stall in `state`, with a culprit if one is asked for."""

        def find():
            matches = (x for x in self.stalls() if x["state"] == state)
            return next((x for x in matches if x["culprit"] or not culprit), None)

        return wait_for(f"{state} stall" + " with a culprit" * culprit, find)

    def series(self, name, **labels):
        """The samples of one metric that have these labels, as (labels, value)."""
        rows = re.findall(rf"^{name}(?:\{{(.*)\}})? (\S+)$", self.get("/metrics"), re.MULTILINE)
        parsed = [(dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', x)), float(v)) for x, v in rows]
        return [row for row in parsed if labels.items() <= row[0].items()]

    def total(self, name, **labels):
        return sum(value for _, value in self.series(name, **labels))


class Target:
    """A program that prints events as JSON lines and starts its work on a line of input."""

    def __init__(self, process):
        self.process = process
        self._events = queue.Queue()
        self._unread = []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(ValueError, OSError):
            for line in self.process.stdout:
                if line.startswith("{"):
                    self._events.put(json.loads(line))

    def event(self, key, seconds=30):
        """The value of the next event with this key."""
        while not (found := [x for x in self._unread if key in x]):
            try:
                self._unread.append(self._events.get(timeout=seconds))
            except queue.Empty:
                raise AssertionError(f"no '{key}' event (exit {self.process.poll()})") from None
        return found[0].pop(key)

    def go(self, line="go"):
        print(line, file=self.process.stdin, flush=True)


@contextlib.contextmanager
def start_target(command, **options):
    with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        yield Target(process)


@contextlib.contextmanager
def run_watched(command, *flags, **options):
    """`loopwatch run` on a target that prints {"ready": pid}. Yields (target, api) once listed."""
    api = Api()
    launcher = [LOOPWATCH, "run", "--listen", api.address, *flags, "--"]
    with start_target([*launcher, *command], **options) as target:
        target.pid = target.event("ready")
        wait_for("listed loop", lambda: any(x["pid"] == target.pid for x in api.loops()))
        yield target, api


@contextlib.contextmanager
def run_agent(runtime_dir, *flags, api=None, **options):
    """`loopwatch agent`. Yields (process, api) once it answers."""
    api = api or Api()
    command = [LOOPWATCH, "agent", "--listen", api.address, "--runtime-dir", runtime_dir, *flags]
    with spawn(command, **options) as process:
        wait_for("healthy agent", lambda: api.get("/healthz"))
        yield process, api


def probe_environment(runtime_dir):
    """What a deployment sets so that a program reports to a separate agent."""
    return os.environ | {
        "LOOPWATCH_RUNTIME_DIR": str(runtime_dir),
        "LD_PRELOAD": str(PROBES / "libloopwatch-preload.so"),
        "NODE_OPTIONS": f"--require {PROBES / 'register.cjs'}",
    }
