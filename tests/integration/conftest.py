import functools
import os
import subprocess

import pytest
from attaching import NEW_LIBUV
from commands import NEW_PID_NAMESPACE
from harness import NODE_VERSIONS, node_binary


@functools.cache
def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


# What `make test` cannot install, by the mark of the tests that need it.
NEEDS = {
    "root": (
        "root, with the right to mount",
        lambda: os.geteuid() == 0 and succeeds("unshare", "--mount", "true"),
    ),
    "pid_namespace": (
        "a pid namespace of its own, which a user cannot have in a chroot or most containers",
        lambda: succeeds(*NEW_PID_NAMESPACE, "true"),
    ),
    "cgroup": (
        "/sys/fs/cgroup, which a chroot lacks and most containers cannot write",
        lambda: any(os.access(f"/sys/fs/cgroup/{x}cgroup.procs", os.W_OK) for x in ("", "cpu/")),
    ),
    "new_libuv": ("libuv 1.45 or later, which comes with micromamba's Node.js", NEW_LIBUV.exists),
}


def pytest_runtest_setup(item):
    for mark, (need, is_met) in NEEDS.items():
        if item.get_closest_marker(mark) and not is_met():
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"this test needs {need}")


@pytest.fixture(params=NODE_VERSIONS, ids=lambda version: f"node{version}")
def every_node(request):
    """Runs the test on each supported Node.js."""
    return node_binary(request.param)


@pytest.fixture
def node():
    """For tests that do not depend on the version."""
    return node_binary(24)
