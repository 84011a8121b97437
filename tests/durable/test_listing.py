"""Listing runs, finding those that do not fit, and cancelling one of them."""

import copy
import json
import pickle
from types import SimpleNamespace

import pytest

from gen.runtime.durable.store import Entry
from tests.durable.test_migrations import CALLER, ONE, PAY, calling, runner, saved
from tests.durable.test_renames import begun, order, paying
from tests.durable.test_runner import dump, interrupt
from tests.support import build, edit, nothing

LOADS = []


class Note:
    def __init__(self, text):
        self.text = text

    def __eq__(self, other):
        return self.text == other.text


def dump_note(note):
    return note.text


def load_note(text):
    LOADS.append(text)
    return Note(text)


NOTES = f"""
    types:
      Note: {{import: "{__name__}:Note", dump: "{__name__}:dump_note", load: "{__name__}:load_note"}}
    state: {{note: Note}}
    start: a
    allow: {{unbounded-wait: A test., no-failure-path: A test.}}
    nodes:
      a: {{on: {{go: b, edit: {{writes: [note]}}}}}}
      b: {{on: {{go: a, end: done}}}}
      done: {{terminal: success, body: false}}
"""


def notes(tmp_path):
    return build(NOTES).Runner(SimpleNamespace(), tmp_path / "db")


def noted(tmp_path, size):
    runs = notes(tmp_path)
    runs.start(build(NOTES).State(note=Note("x" * size)), id="1")
    runs.send("1", "go")
    return runs.send("1", "go")


@pytest.mark.parametrize("size", [1, 5000])
def test_a_list_decodes_a_state_or_reads_a_history_only_when_it_is_used(tmp_path, size):
    whole, runs, skips = noted(tmp_path, size), notes(tmp_path), []
    store, load = runs._archive.store, runs._archive.store.load
    store.load = lambda graph, id, skip: skips.append(skip) or load(graph, id, skip)
    LOADS.clear()
    [run] = runs.list()
    for name in ("id", "status", "current", "version", "error", "groups", "rejected"):
        assert getattr(run, name) == getattr(whole, name)
    assert hash(run) == hash(whole) and not LOADS
    assert run.waits == whole.waits and len(LOADS) == 1 and 0 not in skips
    assert run.visited == ("a", "b", "a")


@pytest.mark.parametrize(
    "use",
    [
        lambda run: run,
        copy.deepcopy,
        lambda run: pickle.loads(pickle.dumps(run)),
        lambda run: build(NOTES).step(run, "go"),
        lambda run: build(NOTES).step(run, "edit", {"note": Note("y")}),
        lambda run: build(NOTES).dumps(run),
        lambda run: repr(run).partition(" at 0x")[0],
    ],
)
def test_a_listed_run_is_a_run_like_any_other(tmp_path, use):
    noted(tmp_path, 5000)
    assert use(notes(tmp_path).list()[0]) == use(notes(tmp_path).get("1"))


@pytest.mark.parametrize("size", [1, 5000])
def test_it_stays_as_listed_when_its_runner_changes_or_deletes_it(tmp_path, size):
    whole, runs = noted(tmp_path, size), notes(tmp_path)
    [first] = runs.list()
    edited = runs.send("1", "edit", {"note": Note("y" * size)})
    assert first == whole
    [second] = runs.list()
    runs.delete("1")
    assert second == edited


def test_what_another_runner_has_changed_is_never_mixed_in(tmp_path):
    whole = noted(tmp_path, 5000)
    [first], [second] = notes(tmp_path).list(), notes(tmp_path).list()
    notes(tmp_path).send("1", "edit", {"note": Note("y" * 5000)})
    notes(tmp_path).send("1", "go")
    assert first.visited == whole.visited and "current='a'" in repr(first)
    assert first == whole
    notes(tmp_path).delete("1")
    noted(tmp_path, 5000)
    assert second.visited == whole.visited and second == whole


def test_a_node_or_a_group_finds_runs_under_every_name_that_it_had(tmp_path):
    for id, suffixes in enumerate([(1,), (1, 2), (1, 2, 3)]):
        begun(order(*suffixes), tmp_path / "db", "approve", id=f"{id}h")
        begun(order(*suffixes), tmp_path / "db", "", id=f"{id}a")
    page = order(1, 2, 3).Runner(paying(nothing), tmp_path / "db")._archive.page

    def ids(node, status=None, limit=9, after=None):
        return [run.id for run in page(status, limit, after, node)]

    assert ids("hold3") == ids("open3", "waiting") == ["0h", "1h", "2h"]
    assert ids("ask3", limit=1, after="0a") == ["1a"]
    assert ids("ask3", "done") == ids("done") == []
    for unknown in ("hold1", "", 3, []):
        with pytest.raises(ValueError, match="is not a node of `graph`"):
            ids(unknown)


GONE = PAY.replace("hold", "pause")


def test_the_runs_that_do_not_fit_are_named_with_their_reasons(tmp_path, caplog):
    saved(tmp_path, "approve")
    runs = runner(build(GONE), tmp_path)
    runs.start(build(GONE).State(), id="2")
    [(id, reason)] = runs._archive.incompatible().items()
    assert id == "1" and "`was: hold`" in reason
    assert [run.id for run in runs.list()] == ["2"] and reason in caplog.text


def cancel_unfit(runs):
    def entry(node):
        record = {"at": 0, "kind": "cancel", "node": node, "entered": [], "moves": []}
        return Entry(json.dumps(record))

    archive = runs._archive
    lock = archive.store.lock("graph", "1")
    try:
        return archive.cancel_unfit(lock, "1", entry)
    finally:
        lock.release()


def test_a_run_that_does_not_fit_is_cancelled_with_all_its_data(tmp_path):
    was, new = build(PAY).loads(saved(tmp_path, "approve")), build(GONE)
    for _ in range(2):
        run = cancel_unfit(runner(new, tmp_path))
        assert (run.id, run.status, run.current) == ("1", "cancelled", "hold")
        assert run.version == was.version + 1 and "cancelled" in repr(run)
    with pytest.raises(new.IncompatibleRun):
        new.dumps(run)
    old = runner(build(PAY), tmp_path)
    [kept] = old.list(status="cancelled")
    assert (kept.state, kept.visited) == (was.state, was.visited)
    assert [record.kind for record in old.history("1")] == ["start", "event", "cancel"]


def test_the_waits_of_its_children_are_closed(tmp_path):
    old = build(CALLER, ONE)
    calling(old, tmp_path).start(old.State(), id="1")
    cancel_unfit(calling(build(CALLER, ONE.replace("ask", "query")), tmp_path))
    run = calling(old, tmp_path).send("1", "approve", at="work[0]/ask")
    assert run.rejected and (run.status, run.waits) == ("cancelled", ())


@pytest.mark.parametrize(
    ("spec", "events", "words"),
    [
        (PAY, ("approve", "go"), "`pay` may have happened"),
        ("\n    version: 2" + PAY, (), "of version 2"),
        (PAY, ("no",), "nothing to cancel"),
    ],
    ids=["effect", "newer", "ended"],
)
def test_some_runs_that_do_not_fit_are_not_cancelled(tmp_path, spec, events, words):
    saved(tmp_path, *events, spec=spec, pay=interrupt)
    before = dump(tmp_path / "db")
    with pytest.raises(ValueError, match=words):
        cancel_unfit(runner(build(edit(PAY, "type: int", "type: Decimal")), tmp_path))
    assert dump(tmp_path / "db") == before
