"""Who may see which route, and clients and names that must spoil nothing."""

import contextlib
import gzip
import http.client
import json
import os
import re
import resource
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from commands import BLOCKER, finished, logged
from harness import TARGETS, run_agent, run_watched, wait_for

OPEN_ROUTES = ["/metrics", "/healthz", "/healthz/loops"]
CODE_ROUTES = ["/", "/api/v1/loops", "/api/v1/stalls", "/api/v1/culprits", "/debug/pprof/stalls"]


@pytest.fixture
def api(tmp_path):
    with run_agent(tmp_path) as (_, api):
        yield api


def ask(api, path, method="GET", source="127.0.0.1", **headers):
    client = http.client.HTTPConnection(api.address, timeout=15, source_address=(source, 0))
    with contextlib.closing(client):
        client.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        reply = client.getresponse()
        reply.body = reply.read()
        return reply


def connect(api):
    return socket.create_connection(("127.0.0.1", api.port), timeout=15)


@pytest.mark.parametrize(
    ("client", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"source": "127.0.0.6"}, 403),
    ],
)
def test_only_local_clients_see_code(api, client, status):
    assert {ask(api, path, **client).status for path in OPEN_ROUTES} == {200}
    assert {ask(api, path, **client).status for path in CODE_ROUTES} == {status}


def test_remote_stacks_opens_every_route(tmp_path):
    with run_agent(tmp_path, "--remote-stacks") as (_, api):
        replies = [ask(api, path, source="127.0.0.6", Host="a.example") for path in CODE_ROUTES]
        assert {reply.status for reply in replies} == {200}


def test_methods_and_headers(api):
    head = ask(api, "/metrics", "HEAD")
    assert (head.status, head.body) == (200, b"")
    assert head.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    post = ask(api, "/metrics", "POST")
    assert (post.status, post.getheader("Allow")) == (405, "GET, HEAD")
    assert ask(api, "/nothing").status == 404
    assert gzip.decompress(ask(api, "/", Accept_Encoding="gzip").body) == ask(api, "/").body


def test_a_compressed_scrape_of_many_loops_is_whole():
    loops = 100
    with run_watched([sys.executable, TARGETS / "sleepy_loops.py", loops]) as (_, api):
        wait_for("every loop", lambda: len(api.loops()) == loops)
        reply = ask(api, "/metrics", Accept_Encoding="gzip")
    assert reply.getheader("Content-Encoding") == "gzip"
    text = gzip.decompress(reply.body).decode()
    assert text.count("loopwatch_lag_seconds_count{") == loops
    checked = finished(["promtool", "check", "metrics"], input=text)
    assert (checked.returncode, checked.stderr) == (0, "")


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"GET /" + b"a" * 100_000 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\n" + b"X-Padding: padding\r\n" * 10_000 + b"\r\n",
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\nbody",
        b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
    ],
    ids=["path", "headers", "body", "tls"],
)
def test_an_oversized_or_foreign_request_is_refused(api, request_bytes):
    with connect(api) as client, contextlib.suppress(ConnectionError):
        client.sendall(request_bytes)
        assert re.match(rb"HTTP/1.1 4|$", client.recv(4096))
    assert ask(api, "/healthz").status == 200


def test_silent_slow_and_deaf_clients_hold_up_neither_scrapes_nor_detection(node):
    kinds = [b"", b"GET /metrics HTTP/1.1\r\nHo", b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 20]
    with run_watched([node, BLOCKER]) as (target, api), contextlib.ExitStack() as clients:
        for number in range(600):
            clients.enter_context(connect(api)).sendall(kinds[number % 3 if number < 60 else 0])
        target.go(60_000)
        api.wait_for_stall("ongoing")
        assert {ask(api, path).status for path in OPEN_ROUTES} == {200}


def test_many_clients_at_once_each_get_a_whole_reply(api):
    def scrape(number):
        with connect(api) as impatient:
            impatient.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        return ask(api, (OPEN_ROUTES + CODE_ROUTES)[number % 8]).status

    with ThreadPoolExecutor(32) as pool:
        assert set(pool.map(scrape, range(400))) == {200}


def test_answers_again_after_running_out_of_descriptors(tmp_path):
    with run_agent(tmp_path) as (process, api), contextlib.ExitStack() as clients:
        limit = len(os.listdir(f"/proc/{process.pid}/fd")) + 4
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (limit, limit))
        for _ in range(20):
            clients.enter_context(connect(api))
        wait_for("last descriptor", lambda: len(os.listdir(f"/proc/{process.pid}/fd")) >= limit)
        clients.close()
        assert ask(api, "/healthz").status == 200


def test_does_not_spin_while_it_cannot_accept_a_client(tmp_path):
    with run_agent(tmp_path) as (process, api):

        def cpu_seconds():
            fields = Path(f"/proc/{process.pid}/stat").read_text().split()
            return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

        limits = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (4, limits[1]))
        before = cpu_seconds()
        with connect(api) as client:
            client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            assert not select.select([client], [], [], 0.6)[0]
            assert cpu_seconds() - before < 0.15
            resource.prlimit(process.pid, resource.RLIMIT_NOFILE, limits)
            assert b" 200 " in client.recv(4096)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_hostile_name_spoils_no_scrape_reply_or_log(node, tmp_path, log_format):
    name = b'a"b\\c\nforged\x1b[2J\xff\xc3{}%s' + "\u202e".encode() + "é".encode() * 80
    script = tmp_path / os.fsdecode(b'd"e\nforged\x1b[2J.cjs')
    script.write_text(BLOCKER.read_text())
    log = tmp_path / "log"
    options = {"env": os.environb | {b"LOOPWATCH_PROCESS_NAME": name}, "stderr": log.open("w")}
    with run_watched([node, script], "--log-format", log_format, **options) as (target, api):
        target.go(60_000)
        stall = api.wait_for_stall("ongoing", culprit=True)
        assert stall["process"].startswith('a"b\\c\ufffdforged\ufffd[2J\ufffd')
        checked = finished(["promtool", "check", "metrics"], input=api.get("/metrics"))
        assert (checked.returncode, checked.stderr) == (0, "")
        replies = [json.loads(api.get(path)) for path in CODE_ROUTES if "/api/" in path]
        assert "\\u001b" not in json.dumps(replies)
        target.process.terminate()
        target.process.wait(15)
    text = log.read_text()
    assert "forged" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
    if log_format == "json":
        assert logged(log, "summary")
    else:
        assert all(line.startswith("[loopwatch] ") for line in text.splitlines())
