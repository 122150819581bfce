"""What the tests of the commands, the configuration and the HTTP server share."""

import json
import os
import subprocess
from pathlib import Path

from harness import LOOPWATCH, TARGETS, wait_for

BLOCKER = TARGETS / "node" / "blocks_on_request.cjs"
QUIET_RUN = [LOOPWATCH, "run", "--listen", "off", "--log-level", "error", "--"]
NEW_PID_NAMESPACE = ["unshare", "--pid", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    NEW_PID_NAMESPACE.append("--map-root-user")


def finished(command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=30, **options)


def child_named(parent, name, other_than=None):
    def find():
        pids = map(int, Path(f"/proc/{parent}/task/{parent}/children").read_text().split())
        named = (pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n")
        return next((pid for pid in named if pid != other_than), None)

    return wait_for(f"child {name}", find)


def state_of(pid):
    """The letter that `ps` shows, or None."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def hold(target, ms):
    target.go(ms)
    target.event("held")


def logged(path, event):
    """The entries of one kind in a JSON log that may still be growing."""
    entries = [json.loads(line) for line in path.read_text().split("\n")[:-1]]
    return [entry for entry in entries if entry["event"] == event]
