"""The contract of `durable/store.py`. A new store is added to `OPENERS`, and must pass."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from generated._runtime.contract import Busy, RunExists, StorageError
from generated._runtime.durable.store import Change, Entry, Head, Stored
from generated._runtime.sqlite.store import SqliteStore
from tests.durable import processes as p

# For each store, a picklable way to open one that is kept at a folder.
OPENERS = {"sqlite": lambda folder: partial(SqliteStore, folder / "runs.db")}
ODD = ["", " ", "'; --", "a\0b", "a\0c", "A", "a", "é", "\ud800", "\uffff", "😀"]


@pytest.fixture(params=OPENERS)
def opener(request, tmp_path):
    return OPENERS[request.param](tmp_path)


@pytest.fixture
def store(opener):
    return opener()


def change(document="{}", records=("first",), parts=None, status="ready"):
    return Change(status, "node", None, document, [*map(Entry, records)], parts or {})


def create(store, id, graph="g", **options):
    lock = store.lock(graph, id)
    try:
        lock.create(change(**options))
    finally:
        lock.release()


def test_a_head_is_replaced_a_history_grows_and_a_part_stays(store, opener):
    lock = store.lock("g", "1")
    assert lock.load(0) is store.find("g", "1") is store.load("g", "1", 0) is None
    lock.create(change(parts={"a": "1", "b": "2", "c": "3"}))
    lock.update(change("new", ["x", "y"], {"a": None, "b": "4", "z": None}, "waiting"))
    lock.update(change("new", [], {"d": "5"}, "waiting"))
    head = Head("g", "1", "waiting", 3, "new", True)
    parts = {"b": "4", "c": "3", "d": "5"}
    for reader in (store, opener()):
        assert reader.find("g", "1") == head
        assert reader.load("g", "1", 0) == Stored(head, parts, ["first", "x", "y"])
        assert reader.load("g", "1", 2) == lock.load(2) == Stored(head, parts, ["y"])
        assert reader.load("g", "1", 9).history == []
    lock.update(change(parts=dict.fromkeys(parts)))
    assert not store.find("g", "1").has_parts and store.load("g", "1", 0).parts == {}
    lock.release()


def test_an_id_is_unique_within_its_graph_and_is_free_once_deleted(store):
    create(store, "1", parts={"a": "1"})
    create(store, "1", "other", document="theirs")
    with pytest.raises(RunExists):
        create(store, "1", document="again")
    assert sorted(store.graphs()) == ["g", "other"]
    lock = store.lock("g", "1")
    assert (lock.delete(), lock.delete()) == (True, False)
    lock.create(change(records=["fresh"]))
    lock.release()
    assert store.load("g", "1", 0)[1:] == ({}, ["fresh"])
    assert store.find("other", "1").document == "theirs"


def test_a_scan_is_in_order_of_any_id_and_as_long_as_it_needs_to_be(store):
    ids = [*ODD, *(f"n{number}" for number in range(230))]
    for index, id in enumerate(ids):
        create(store, id, status="done" if index % 2 else "ready")
    create(store, "b", "other")

    def scan(status, after):
        return [head.id for head in store.scan("g", status, after)]

    assert scan(None, None) == sorted(ids)
    assert scan("done", None) == sorted(ids[1::2])
    for after in ODD:
        assert scan(None, after) == [id for id in sorted(ids) if id > after]


def test_a_lock_keeps_out_every_other_caller_of_that_run_alone(store, opener):
    other, lock = opener(), store.lock("g", "1")
    assert store.lock("g", "1") is other.lock("g", "1") is None
    assert store.is_locked("g", "1") and other.is_locked("g", "1")
    for graph, id in (("g", "2"), ("h", "1")):
        assert not other.is_locked(graph, id)
        other.lock(graph, id).release()
    assert other.is_locked("g", "1")
    lock.release()
    again = other.lock("g", "1")
    lock.release()  # a second release must not end the next holder's lock
    assert store.is_locked("g", "1")
    again.release()
    assert not store.is_locked("g", "1")


def test_a_lock_that_has_ended_writes_nothing(store):
    create(store, "1")
    lock, new = store.lock("g", "1"), store.lock("g", "2")
    before = lock.load(0)
    lock.release()
    new.release()
    for write in (partial(lock.update, change("late")), lock.delete):
        with pytest.raises(Busy):
            write()
    with pytest.raises(Busy):
        new.create(change())
    assert (store.load("g", "1", 0), store.find("g", "2")) == (before, None)


def test_a_write_that_fails_leaves_nothing_of_itself(store):
    create(store, "1", parts={"a": "1"})
    lock = store.lock("g", "1")
    before = lock.load(0)
    with pytest.raises(StorageError):
        lock.update(change("half", ["x"], {"a": None, "b": object()}))
    assert store.load("g", "1", 0) == before
    lock.update(change("whole", ["y"]))
    assert lock.load(0).history == ["first", "y"]
    lock.release()


def hold(opener, held):
    lock = opener().lock("g", "1")
    lock.create(change())
    held.set()
    threading.Event().wait(120)


def test_a_lock_dies_with_its_process_and_what_it_wrote_does_not(store, opener):
    held = p.CONTEXT.Event()
    process = p.spawn(hold, opener, held)
    try:
        assert held.wait(60)
        assert store.is_locked("g", "1") and store.lock("g", "1") is None
    finally:
        process.kill()
        process.join()
    lock = store.lock("g", "1")
    assert lock.load(0).history == ["first"]
    lock.release()


def test_a_reader_never_sees_half_a_write(store, opener):
    create(store, "1", document="1", parts={"n": "1"})

    def write():
        lock = opener().lock("g", "1")
        lock.load(0)
        for number in map(str, range(2, 150)):
            lock.update(change(number, [number], {"n": number}))
        lock.release()

    with ThreadPoolExecutor() as pool:
        writing, last = pool.submit(write), False
        while not last:
            last = writing.done()
            head, parts, history = store.load("g", "1", 0)
            assert int(head.document) == int(parts["n"]) == len(history) == head.records
        writing.result()
    assert head.records == 149
