"""A real package's own tests give the same results under loopwatch as alone."""

import json
import re
import subprocess

import pytest
from harness import LOOPWATCH, SOURCE

# Avvio, Fastify's plugin loader, tests the order of ticks, promises and timers.
AVVIO = SOURCE / "tests" / "node_modules" / "avvio"
# In these, a nested plugin gets what is left of its parent's 10 ms of real time. So they fail, or
# hang, without loopwatch too if the machine delays them.
RACE_THE_CLOCK = ["do not load", "nested timeout do not crash - await"]


def run_suite(node, pattern, launcher=()):
    """Returns the sorted pairs of verdict and name, and stderr."""
    skips = [f"--test-skip-pattern=^{name}$" for name in RACE_THE_CLOCK]
    files = sorted(AVVIO.glob(f"test/{pattern}"))
    runner = [node, "--test", "--test-reporter=tap", "--test-timeout=60000"]
    command = [*launcher, *runner, *skips, *files]
    result = subprocess.run(command, cwd=AVVIO, capture_output=True, text=True, timeout=300)
    verdicts = re.findall(r"^\s*(ok|not ok) \d+ - (.*)$", result.stdout, re.MULTILINE)
    return sorted(verdicts), result.stderr


@pytest.mark.parametrize(
    "pattern", ["a*.test.js", pytest.param("*.test.js", marks=pytest.mark.stress)]
)
def test_a_real_packages_suite_gives_the_same_results(node, pattern):
    alone, _ = run_suite(node, pattern)
    assert len(alone) > 50
    assert [name for verdict, name in alone if verdict != "ok"] == []

    flags = ["--listen=off", "--threshold=1ms", "--log-format=json", "--log-level=debug"]
    watched, log = run_suite(node, pattern, [LOOPWATCH, "run", *flags, "--"])
    assert watched == alone
    entries = [json.loads(line) for line in log.splitlines()]
    assert any(entry.get("process", "").endswith(".test.js") for entry in entries)
