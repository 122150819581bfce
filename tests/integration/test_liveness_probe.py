"""The image's liveness program fails on the agent's 503, and on nothing else."""

import contextlib
import http.server
import subprocess
import threading

import pytest
from harness import SOURCE, free_port

# The agent waits this long for its own loop before /healthz answers 503.
AGENT_PATIENCE_SECONDS = 5
BODY = "server.js/main has been stalled"


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("liveness") / "loopwatch-liveness"
    source = SOURCE / "deploy" / "image" / "liveness.cc"
    subprocess.run(["g++", "-std=c++20", source, "-o", program], check=True)

    def run(port):
        command = [program, str(port), "/healthz"]
        return subprocess.run(command, capture_output=True, text=True, timeout=30)

    return run


@contextlib.contextmanager
def answering(status, after=0):
    """Yields the port of a server that answers one request. It is silent if `after` is None."""
    done = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not done.wait(after):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(BODY.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        try:
            yield server.server_port
        finally:
            done.set()


@pytest.mark.parametrize("after", [0, AGENT_PATIENCE_SECONDS], ids=["at-once", "late"])
def test_503_fails_with_the_agents_reason(probe, after):
    with answering(503, after) as port:
        result = probe(port)
    assert (result.returncode, result.stdout) == (1, BODY)


@pytest.mark.parametrize("status", [200, 500])
def test_any_other_answer_passes(probe, status):
    with answering(status) as port:
        assert probe(port).returncode == 0


def test_a_dead_agent_passes(probe):
    assert probe(free_port()).returncode == 0


@pytest.mark.stress
def test_a_frozen_agent_passes(probe):
    with answering(503, after=None) as port:
        assert probe(port).returncode == 0
