"""`gen ui` at a terminal: how it starts, what it refuses, and how it stops."""

import html
import re
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.support import ENV, succeed, write
from tests.ui.conftest import client_of


@contextmanager
def gen_ui(folder, *arguments, program="gen", env=None):
    """The process, and the address that it printed to a pipe."""
    with subprocess.Popen(
        [program, "ui", *arguments],
        cwd=folder,
        env=ENV | (env or {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()
            yield process, address
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_with_connections_open(project, number):
    with gen_ui(project) as (process, address):
        client = client_of(address)  # which keeps its connection
        assert client.get("/static/base.css").status_code == 200
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as garbled:
            garbled.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
            assert b" 400 " in garbled.recv(100)
        process.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, "")
    assert err == "Open that address in a browser. Ctrl-C stops gen ui.\n"
    assert not (project / "runs.db").exists()


PAYMENT = """
state: {ok: bool, paid: bool}
start: ask
on_error: failed
nodes:
  ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
  pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
  failed: {terminal: failure, body: false}
"""
SLOW_BODY = """
import os
def pay(state, key):
    print("paying", flush=True)
    os.read(0, 1)
"""


@pytest.mark.parametrize("status", ["done", "in_doubt"])
def test_it_finishes_a_step_under_way_unless_told_twice(tmp_path, gen, status):
    write(tmp_path, {"specs/payment.yaml": PAYMENT, "slow.py": SLOW_BODY})
    gen("build")
    gen("run", "specs/payment.yaml", "--nodes", "slow", "--id", "1", process=True)
    with gen_ui(tmp_path, "--nodes", "slow") as (process, address):
        client = client_of(address)
        page = client.get("/run?graph=payment&id=1").text
        approve = re.search('action="([^"]*approve[^"]*)"', page)[1]
        client.post(html.unescape(approve), data={"by": "Sam"})
        assert process.stdout.readline() == "paying\n"
        process.send_signal(signal.SIGTERM)
        assert any("steps under way in `1`" in line for line in process.stderr)
        if status == "in_doubt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdin.close()
        assert process.wait(60) == (0 if status == "done" else -signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert status in gen("runs", "list").out


def test_it_needs_no_specs_and_opens_the_chosen_browser(tmp_path):
    write(tmp_path, {"browser": '#!/bin/sh\necho "opened $1"\n'})
    (tmp_path / "browser").chmod(0o755)
    env = {"BROWSER": str(tmp_path / "browser")}
    with gen_ui(tmp_path, "--open", env=env) as (process, address):
        assert process.stdout.readline() == f"opened {address}\n"
        assert "gen init" in client_of(address).get("/").text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere", "nowhere does not exist"),
        ("--db runs.db", "runs.db does not exist"),
        ("--db specs", "specs: the file cannot be opened"),
        ("--db specs/capstone.yaml", "the file is not a database"),
        ("--db other.db", "belongs to another program"),
        ("--nodes no_such_bodies:nodes", "cannot load --nodes no_such_bodies:nodes"),
        ("--nodes json:nothing", "has no attribute 'nothing'"),
        ("--nodes json", "--nodes json has all the bodies of no graph here"),
        ("--nodes json --read-only", "leave out --nodes"),
        ("--port {taken}", "port {taken}: address already in use"),
    ],
)
def test_a_mistake_is_told_at_the_start(project, gen, monkeypatch, arguments, words):
    monkeypatch.setattr(sys, "path", [*sys.path])
    with closing(sqlite3.connect(project / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        taken = listener.getsockname()[1]
        result = gen("ui", *arguments.format(taken=taken).split())
    assert (result.code, result.out) == (2, "")
    assert words.format(taken=taken) in result.err


def test_the_help_imports_nothing_of_the_extra():
    program = (
        "import sys; from gen.cli import main; main(['--help'], standalone_mode=False);"
        "print({'gen.ui', 'starlette', 'uvicorn', 'pygraphviz'} & {*sys.modules})"
    )
    assert succeed(sys.executable, "-c", program).endswith("set()\n")
