"""What `make demo` runs once it has built loopwatch."""

import re
import subprocess

from harness import LOOPWATCH, SOURCE, spawn


def test_demo_explains_each_fault_and_ends_by_itself(node):
    command = [node, "demo/main.mjs", LOOPWATCH]
    with spawn(command, cwd=SOURCE, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as demo:
        output, _ = demo.communicate(timeout=120)
    assert demo.returncode == 0, output

    assert re.search(r"The live page is at http://127\.0\.0\.1:\d+/", output)
    for reader in ("What a client really waited", "loopwatch", "monitorEventLoopDelay"):
        assert re.search(rf"^  {reader} +\d+ ms +\d+ ms$", output, re.M), output
    for finding, code in {
        "cpu +hashPassword": "pbkdf2Sync",
        "syscall +exportReport": "execSync",
        "cpu +validateName": r"\.test\(",
        # V8 can interrupt it only as it resumes, and then gives its first line.
        "microtask_starvation +waitForLock": "(await null|async function waitForLock)",
    }.items():
        assert re.search(rf"{finding} at demo/service.mjs:\d+\n.*{code}", output), output
