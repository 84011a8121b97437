"""The contract of `durable/store.py`. A new store joins `new_place`, and must pass."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import get_args

import pytest

from generated._runtime.contract import ENDED, Busy, RunExists, Status, StorageError
from generated._runtime.durable.opening import open_store
from generated._runtime.durable.store import Change, Entry, Head, Stored, Turn, Wait
from tests.durable import processes as p
from tests.postgres.admin import execute, until
from tests.support import DATA

ODD = ["", " ", "'; --", "a\0b", "a\0c", "A", "a", "é", "\ud800", "\uffff", "😀"]


@pytest.fixture
def opener(where):
    return partial(open_store, where)


@pytest.fixture
def store(opener):
    return opener()


def change(document="{}", records=("first",), parts=None, status="ready", **others):
    entries = [x if isinstance(x, Entry) else Entry(x) for x in records]
    return Change(status, "node", None, document, entries, parts or {})._replace(
        **others
    )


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
    for write in (partial(lock.update, change("late")), lock.delete, lock.confirm):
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
    lock = until(lambda: store.lock("g", "1"))  # a server takes a moment to notice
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


def ids(heads):
    return [head.id for head in heads]


def test_a_history_never_runs_into_its_neighbours(store):
    for id in "abc":
        create(store, id, records=[id, id])
    for skip in (2, 2**31 - 1, 2**31, 2**63 - 1):
        assert store.history("g", "a", skip)[1] == []
    lock = store.lock("g", "b")
    assert lock.delete()
    lock.release()
    for id in "ac":
        assert store.history("g", id, 0)[1] == [Entry(id)] * 2


def test_details_are_read_only_with_the_history(store):
    entries = [Entry("a", "x" * 100_000), Entry("NULL"), Entry('{"\\,"}', "")]
    lock = store.lock("g", "1")
    lock.create(change(records=entries[:1]))
    lock.update(change(records=entries[1:]))
    lock.release()
    head = store.find("g", "1")
    for skip in range(5):
        assert store.history("g", "1", skip) == (head, entries[skip:])
        assert store.history("g", "1", skip, 2) == (head, entries[skip : skip + 2])
    assert store.load("g", "1", 0).history == [entry.record for entry in entries]
    assert store.history("g", "2", 0) is store.history("h", "1", 0) is None


def test_a_scan_by_node_follows_each_run_whatever_its_status(store):
    kinds = itertools.cycle(itertools.product(("ready", "waiting", "done"), "aaaé"))
    runs = {id: next(kinds) for id in [*ODD, *(f"n{number}" for number in range(450))]}
    for id, (status, node) in runs.items():
        create(store, id, status=status, node=node)
    create(store, "b", "other", node="a")
    for id, moved in (("a", ("ready", "new")), ("A", ("waiting", "new"))):
        lock, runs[id] = store.lock("g", id), moved
        lock.load(0)
        lock.update(change(status=moved[0], node=moved[1]))
        lock.release()
    for status, after, node in itertools.product(
        (None, "ready", "waiting"), (None, "A", "n3"), ("a", "é", "new", "", "\0")
    ):
        assert ids(store.scan("g", status, after, node)) == [
            id
            for id, (its_status, its_node) in sorted(runs.items())
            if its_node == node and status in (None, its_status)
            if after is None or id > after
        ]


def test_due_runs_come_earliest_first_however_many_share_a_time(store):
    times = {f"n{number}": number % 2 * 2**60 for number in range(420)}
    for id, due in (times | {"early": -5, "late": 2**60 + 1, "never": None}).items():
        create(store, id, due=due)
    create(store, "theirs", "other", due=0)
    first, *found = ids(store.due("g", 2**60))
    assert first == "early" and sorted(found) == sorted(times)
    assert [times[id] for id in found] == sorted(times.values())
    lock = store.lock("g", "early")
    lock.load(0)
    for due, expected in ((None, []), (-1, ["early"]), (1, [])):
        lock.update(change(due=due))
        assert ids(store.due("g", -1)) == expected
    lock.release()


def test_a_request_to_cancel_reaches_the_holder_and_stays_until_it_is_cleared(store):
    lock = store.lock("g", "a\0b")
    assert lock.confirm() is None
    lock.create(change())
    assert lock.confirm() is lock.update(change()) is None
    for request in ("first", "second"):
        store.request_cancel("g", "a\0b", request)
    assert lock.confirm() == lock.update(change(status="waiting")) == "first"
    assert store.find("g", "a\0b").cancel == lock.load(0).head.cancel == "first"
    assert (store.cancel_requests("g"), store.cancel_requests("h")) == (["a\0b"], [])
    assert lock.update(change(clears_cancel=True)) is lock.confirm() is None
    assert store.cancel_requests("g") == []
    store.request_cancel("g", "a\0b", "third")
    assert lock.delete() and store.cancel_requests("g") == []
    lock.release()


def test_a_run_that_has_ended_or_is_not_there_takes_no_request_to_cancel(store):
    for status in get_args(Status):
        create(store, status, status=status)
        store.request_cancel("g", status, "stop")
    store.request_cancel("g", "later", "stop")
    create(store, "later")
    assert set(store.cancel_requests("g")) == set(get_args(Status)) - set(ENDED)


def test_a_lock_whose_run_has_changed_under_it_writes_nothing(store, where):
    lock = store.lock("g", "1")
    lock.create(change())
    execute(where, "UPDATE {runs} SET records = 2")
    before = store.load("g", "1", 0)
    with pytest.raises(Busy, match="changed by another caller"):
        lock.update(change("late", parts={"a": "1"}))
    assert store.load("g", "1", 0) == before
    lock.release()


def test_one_thread_of_a_driver_confirms_while_another_saves(store):
    lock = store.lock("g", "1")
    lock.create(change())
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(lambda: [lock.update(change()) for _ in range(50)])
        while not saving.done():
            assert lock.confirm() is None
        saving.result()
    lock.release()


def test_asking_about_a_lock_never_gets_in_its_way(store, opener):
    other, done = opener(), threading.Event()

    def ask():
        while not done.wait(0.0001):
            other.is_locked("g", "1")

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            for _ in range(300):
                store.lock("g", "1").release()
        finally:
            done.set()
        asking.result()


def test_a_file_of_format_1_answers_the_same_before_and_after_its_upgrade(tmp_path):
    path = shutil.copy(DATA / "format1/runs.sqlite", tmp_path / "runs.db")
    store, graph = open_store(path), "capstone"

    def answers():
        lock = store.lock(graph, "waiting")
        lock.load(0)
        confirmed = lock.confirm()
        lock.release()
        return (
            ids(store.scan(graph, None, None, "approval")),
            ids(store.scan(graph, "done", None, "publish")),
            ids(store.due(graph, 0)),
            store.cancel_requests(graph),
            confirmed,
            store.history(graph, "done", 1),
            store.queued(list(store.queues(9)), FIRST, 9),
        )

    before = answers()
    assert before[:5] == (["waiting"], ["done"], ["ready"], [], None)
    assert before[5][1] == [*map(Entry, store.load(graph, "done", 1).history)] != []
    assert [(x.id, x.queue) for x in before[6]] == [
        ("waiting", "capstone waiting capstone approval"),
        ("crashed", "capstone in_doubt capstone publish"),
    ]
    create(store, "1")
    assert answers() == before
    store.request_cancel(graph, "waiting", "stop")
    assert answers()[3:5] == (["waiting"], "stop")


def test_a_scan_goes_backwards_from_any_id(store):
    everyone = [*ODD, *(f"n{number}" for number in range(230))]
    for index, id in enumerate(everyone):
        create(store, id, status="done" if index % 9 else "ready")
    for before, node in itertools.product((None, *ODD), (None, "node")):
        expected = [id for id in everyone if before is None or id < before]
        assert ids(store.scan("g", None, before, node, True)) == sorted(expected)[::-1]
    assert sorted(store.ids("g", "ready")) == sorted(everyone[::9])
    assert [len([*store.ids("g", "ready", x)]) for x in ("node", "other")] == [27, 0]


FIRST, LAST = Turn(-(2**63), 0, ""), Turn(2**63 - 1, 0, "")


def test_a_head_or_a_part_stands_in_its_queue_until_it_is_next_saved(store):
    def waits():
        found = store.queued(["a", "é"], FIRST, 9)
        return [(x.queue, x.turn.since, x.turn.part) for x in found]

    lock, parts = store.lock("g", "1"), dict.fromkeys("xyz", "{}")
    first = {"": Wait("a", 4), "x": Wait("a", 3), "y": Wait("é", 2**60)}
    lock.create(change(parts=parts, waits=first))
    assert waits() == [("a", 3, "x"), ("a", 4, ""), ("é", 2**60, "y")]
    assert (store.queues(9), store.queues(1)) == ({"a": 2, "é": 1}, {"a": 1, "é": 1})
    lock.update(change(waits={"": Wait("é", 1)}))
    assert waits() == [("é", 1, ""), ("a", 3, "x"), ("é", 2**60, "y")]
    lock.update(change(parts=parts | {"y": None}, waits={"z": Wait("a", 5)}))
    assert waits() == [("a", 5, "z")] and store.queues(9) == {"a": 1}
    assert lock.delete() and waits() == [] and store.queues(9) == {}
    lock.release()


def test_queues_are_read_in_turn_from_any_wait_either_way(store):
    for index, id in enumerate(ODD):
        waits = {
            x: Wait("abc"[(index + len(x)) % 3], index % 2)
            for x in ("", "B", "a", "é!")
        }
        create(store, id, parts=dict.fromkeys(waits.keys() - {""}, ""), waits=waits)
    whole = store.queued(["a", "b", "c"], FIRST, 99)
    assert whole == sorted(whole) == store.queued(["a", "b", "c"], LAST, 99, True)[::-1]
    assert sorted(x.id for x in whole) == sorted(ODD * 4)
    some = [x for x in whole if x.queue != "b"]
    for turn, *_ in whole:
        assert (
            store.queued(["c", "a"], turn, 3) == [x for x in some if x.turn > turn][:3]
        )
        earlier = [x for x in reversed(some) if x.turn < turn]
        assert store.queued(["c", "a"], turn, 3, True) == earlier[:3]
    assert store.queued([], FIRST, 9) == store.queued(["none"], FIRST, 9) == []


def test_the_locked_are_found_among_many_whoever_holds_them(store, opener):
    many, held = [*ODD, *map(str, range(500))], p.CONTEXT.Event()
    assert store.locked("g", many) == set()
    process = p.spawn(hold, opener, held)
    try:
        assert held.wait(60) and store.locked("g", iter(many)) == {"1"}
        locks = [
            opener().lock("g", "\ud800"),
            store.lock("g", "7"),
            store.lock("h", "8"),
        ]
        assert store.locked("g", many) == {"1", "7", "\ud800"}
        assert store.locked("g", ["2"]) == store.locked("g", []) == set()
        for lock in locks:
            lock.release()
    finally:
        process.kill()
        process.join()
