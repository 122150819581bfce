"""What the tests of attach share."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from harness import (
    BUILD,
    LOOPWATCH,
    PREFIX,
    SOURCE,
    TARGETS,
    TOOLS,
    Api,
    compiled_target,
    node_binary,
    spawn,
    start_target,
    wait_for,
)
from node_cases import was_disturbed

STUCK = TARGETS / "node" / "stuck.cjs"
NEW_LIBUV = node_binary(24).parents[1] / "lib" / "libuv.so.1"
UNPROBED = compiled_target("unprobed_loop")
NOBODY = 65534
# Mounts each pair of words before "--", then runs the rest.
MOUNTING = (
    'while [ "$1" != -- ]; do mount --rbind "$1" "$2" || exit; shift 2; done; shift; exec "$@"'
)


def confined(command, *refused):
    return [compiled_target("confine"), *refused, "--", *command]


@contextlib.contextmanager
def unprivileged():
    """Yields a function that makes a command run without privileges, and be able to read the trees
    under test wherever they are. Root's commands become those of the user nobody."""
    if os.geteuid() != 0:
        yield lambda command, uid=None: command
        return
    with tempfile.TemporaryDirectory(prefix="loopwatch-", dir="/tmp") as top:
        Path(top).chmod(0o755)
        trees = dict.fromkeys([PREFIX, BUILD, TOOLS, SOURCE])
        places = {tree: Path(top, str(number)) for number, tree in enumerate(trees)}
        for place in places.values():
            place.mkdir()

        def moved(word):
            if not isinstance(word, Path):
                return word
            tree = next((x for x in places if word.is_relative_to(x)), None)
            return places[tree] / word.relative_to(tree) if tree else word

        def wrap(command, uid=NOBODY):
            mounts = [path for pair in places.items() for path in pair]
            user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
            # conda's Node.js looks for this file in its original place.
            user += ["env", "--chdir=/", "OPENSSL_CONF=/dev/null"]
            return [
                *("unshare", "--mount", "sh", "-c", MOUNTING, "sh", *mounts, "--"),
                *(*user, *map(moved, command)),
            ]

        yield wrap


@contextlib.contextmanager
def running(command, wrap=lambda command: command, **options):
    """A target that has printed its pid."""
    with start_target(wrap(confined(command)), **options) as target:
        target.pid = target.event("ready")
        yield target


@contextlib.contextmanager
def attached(pid, *flags, refused=(), wrap=lambda command: command, **options):
    """`loopwatch attach`. Yields its routes, with the process as `agent`, once a loop is listed."""
    api = Api()
    command = confined([LOOPWATCH, "attach", "--listen", api.address, *flags, pid], *refused)
    with spawn(wrap(command), **options) as api.agent:
        wait_for("listed loop", api.loops)
        yield api


def once(pid, *flags, refused=(), wrap=lambda command: command):
    command = wrap(confined([LOOPWATCH, "attach", "--once", *flags, pid], *refused))
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=30, check=False)


def own_stalls(stalls):
    """Without those that a loaded machine causes, or leaves no time to judge."""
    return [x for x in stalls if x["cause"] != "unknown" and not was_disturbed(x)]


def explained(api, cause, function, line=None):
    """The stall in progress, once it has this cause and a culprit whose name holds `function`."""

    def fits(stall):
        culprit = stall["culprit"] or {"function": "", "line": None}
        placed = function in culprit["function"] and line in (None, culprit["line"])
        return placed and stall["cause"] == cause

    def find():
        return next(filter(fits, api.stalls() + api.stalls(startup=True)), None)

    try:
        return wait_for(f"{cause} in {function}", find)
    except AssertionError as error:
        raise AssertionError(f"{error}: {api.get('/api/v1/stalls')[:3000]}") from None


def status_of(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))
