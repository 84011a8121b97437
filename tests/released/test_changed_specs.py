"""The manual's rules for changing a spec hold for runs that the release saved."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.released.comparing import RELEASE
from tests.support import build, edit

POLL = (RELEASE / "project/specs/poll.yaml").read_text()
ID = "killed on the way"


@pytest.fixture
def path(tmp_path):
    return shutil.copy(RELEASE / "saved/runs.sqlite", tmp_path)


def changed(*pairs):
    return build("name: poll\n" + edit(POLL, *pairs))


def content(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


@pytest.mark.parametrize(
    "change",
    [
        ("  polls: int", "  polls: int\n  note: {type: str, default: new}"),
        ("[ask, done]}", "[ask, nap, done]}\n  nap: {body: false, next: ask}"),
        ("max: 220", "max: 9"),
    ],
    ids=["a new field", "a new node", "another limit"],
)
def test_a_run_goes_on(path, change):
    poll, polls = changed(*change), []

    def ask(state):
        polls.append(state.polls)
        return poll.Command(goto="done" if state.polls == state.wanted else "ask")

    run = poll.Runner(SimpleNamespace(ask=ask), path).resume(ID)
    assert (run.status, run.visited) == ("done", ("ask",) * 9 + ("done",))
    assert polls == [6, 7, 8, 9]


@pytest.mark.parametrize(
    "change",
    [
        ("  wanted: {type: int, reducer: const}\n", ""),
        ("wanted: {type: int", "wanted: {type: str"),
        ("  polls: int", "  polls: int\n  note: str"),
        ("start: ask", "start: look", "  ask:", "  look:", "[ask,", "[look,"),
    ],
    ids=["a field is gone", "another type", "no default", "the node is gone"],
)
def test_a_run_that_does_not_fit_is_left_as_it_was(path, change):
    poll, before = changed(*change), content(path)
    runs = poll.Runner(SimpleNamespace(ask=pytest.fail, look=pytest.fail), path)
    for method in (runs.get, runs.resume):
        with pytest.raises(poll.IncompatibleRun):
            method(ID)
    assert runs.list(status="ready") == []
    assert content(path) == before
