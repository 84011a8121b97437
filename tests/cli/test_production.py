"""`gen runs cancel`, `retry` and `check`, and the audit trail at the command line."""

import getpass
import json

import pytest

from tests.support import edit, snapshot, write

SPEC = """
name: mail
state: {text: {type: str, default: ""}, ok: bool, sent: bool}
start: draft
on_error: failed
on_cancel: tidy
nodes:
  draft: {writes: [text], next: review}
  review:
    gate: {field: ok}
    on: {approve: {to: send, writes: [text]}, reject: tidy}
  send: {irreversible: {guard: sent, approval: ok}, terminal: success}
  tidy: {terminal: failure}
  failed: {terminal: failure, body: false}
"""
BODIES = """
import os
from generated import mail

def draft(state):
    mail.context().note(model="small")
    if os.path.exists("outage"):
        raise ConnectionError("no route")
    return {"text": "hello"}

def send(state, key):
    pass

def tidy(state):
    print("tidied")
"""
NODES = ("--nodes", "bodies")


@pytest.fixture
def do(gen, tmp_path):
    write(tmp_path, {"specs/mail.yaml": SPEC, "bodies.py": BODIES})
    assert gen("build").code == 0

    def call(*words, code=0):
        result = gen(*words, process=True)
        assert result.code == code and "Traceback (most" not in result.err, result.text
        return result.text

    return call


def start(do, id, code=0):
    return do("run", "specs/mail.yaml", *NODES, "--id", id, code=code)


def test_a_failed_run_is_retried_and_its_history_tells_all(do, tmp_path):
    (tmp_path / "outage").touch()
    start(do, "1", code=1)
    (tmp_path / "outage").unlink()
    assert "is waiting at review" in do("runs", "retry", "1", *NODES)
    assert "has not failed" in do("runs", "retry", "1", code=2)
    do("runs", "send", "1", "approve", "--set", "text=hi", "--by", "ann\x1b[2J", *NODES)
    shown = do("runs", "show", "1", "--traceback")
    for line in (
        f"draft made due again by {getpass.getuser()}",
        'noted model="small"',
        'raise ConnectionError("no route")',
        "event approve at review with text by ann",
        'wrote text="hi"  ok=true',
    ):
        assert line in shown
    assert "\x1b" not in shown
    data = json.loads(do("runs", "show", "1", "--json"))
    assert data["visited"] == ["draft", "review", "send"]
    [event] = [x for x in data["history"] if x["kind"] == "event"]
    assert (event["number"], event["changes"]) == (5, {"text": "hi", "ok": True})


def test_a_cancel_runs_its_bodies_only_if_given_them(do):
    for id in "12":
        start(do, id)
    assert "is ready at tidy" in do("runs", "cancel", "1")
    listed = json.loads(do("runs", "list", "--node", "review", "--json"))
    assert [run["id"] for run in listed] == ["2"]
    assert "tidied" in do("runs", "cancel", "2", *NODES, "--by", "bo")
    assert "cancelled at review by bo -> tidy" in do("runs", "show", "2")
    assert "no run '3'" in do("runs", "cancel", "3", code=2)


def test_check_names_each_run_that_will_not_open_and_changes_nothing(do, tmp_path):
    start(do, "1")
    assert "Every run opens" in do("runs", "check")
    renamed = SPEC.replace("review", "inbox")
    write(tmp_path, {"specs/mail.yaml": renamed})
    before = snapshot(tmp_path)
    [found] = json.loads(do("runs", "check", "--json", code=1))
    assert found["id"] == "1" and "`review`" in found["reason"]
    assert snapshot(tmp_path) == before

    mended = edit(renamed, "    gate:", "    was: review\n    gate:")
    write(tmp_path, {"specs/mail.yaml": mended})
    assert "Every run opens" in do("runs", "check")
    write(tmp_path, {"specs/mail.yaml": edit(SPEC, "name: mail", "name: post")})
    assert "no spec is named `mail`" in do("runs", "check", code=1)
    assert "did you mean `mail`" in do("runs", "check", "--graph", "mial", code=2)


def test_a_run_that_does_not_fit_is_listed_shown_cancelled_and_deleted(do, tmp_path):
    start(do, "1")
    write(tmp_path, {"specs/mail.yaml": SPEC.replace("review", "inbox")})
    do("build")
    assert "review" in do("runs", "list") and "hello" in do("runs", "show", "1")
    assert "does not fit the spec" in do("runs", "cancel", "1")
    assert "cancelled" in do("runs", "list") and "hello" in do("runs", "show", "1")
    do("runs", "delete", "1")
