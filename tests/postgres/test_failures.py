"""A connection that is lost, a server that restarts, a fork, and a pooler in between."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time

import pytest

from generated import capstone
from generated._runtime.durable.opening import open_store
from generated._runtime.postgres import connecting
from tests.durable import processes as p
from tests.durable.test_store import change
from tests.postgres.admin import cut, query, schema_of, sessions, until
from tests.postgres.server import Pooler, Server
from tests.support import CAPSTONE, build, capstone_bodies, edit

STATE = capstone.State(question="q")


def runner(url, module=capstone, **bodies):
    nodes = capstone_bodies(module, **bodies)
    return module.Runner(nodes, url), nodes


def called(nodes):
    return [name for name, *_ in nodes.calls]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_connection_lost_in_an_irreversible_step_leaves_it_in_doubt(url, is_async):
    other, theirs = runner(url)
    seen = []

    def publish(state, key):
        seen.append(other.get("1").status)
        cut(url)
        seen.append(other.resume("1").status)

    nodes = capstone_bodies(capstone, publish=publish)
    other.start(STATE, id="1")
    with pytest.raises(capstone.StorageError, match="'1' has lost its lock") as caught:
        if is_async:
            asyncio.run(capstone.AsyncRunner(nodes, url).send("1", "approve"))
        else:
            capstone.Runner(nodes, url).send("1", "approve")
    assert isinstance(caught.value, capstone.Busy)
    assert [*seen, other.get("1").status] == ["running", "in_doubt", "in_doubt"]
    assert other.resolve("1", happened=True).status == "done"
    assert (called(nodes), theirs.keys()) == (["publish"], [])


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_connection_lost_in_an_ordinary_body_ends_that_drivers_turn(
    url, is_overtaken
):
    other, theirs = runner(url)

    def research(state):
        cut(url)
        if is_overtaken:
            other.resume("1")
        return {"findings": ["stale"]}

    runs, nodes = runner(url, research=research)
    with pytest.raises(capstone.StorageError, match="lost its lock"):
        runs.start(STATE, id="1")
    assert called(nodes) == ["research"]
    assert runs.get("1").status == ("waiting" if is_overtaken else "ready")
    assert other.resume("1").state.findings == ["fact"]
    assert called(theirs) == ["research", "draft", "review"]


def test_a_lock_lost_in_a_backoff_makes_no_further_attempt(url, monkeypatch):
    def refuse(state, key):
        monkeypatch.setattr(time, "sleep", sleep)
        raise module.DidNotHappen

    def sleep(seconds):
        monkeypatch.undo()
        cut(url)

    retry = "    retry: {attempts: 3, backoff: 0.01}\n    irreversible:"
    module = build(edit(CAPSTONE, "    irreversible:", retry))
    runs, nodes = runner(url, module, publish=refuse)
    runs.start(module.State(question="q"), id="1")
    with pytest.raises(module.StorageError, match="lost its lock"):
        runs.send("1", "approve")
    assert len(nodes.keys()) == 1 and runs.get("1").status == "ready"


def test_a_lost_lock_never_comes_back_and_does_not_end_the_next(url):
    store = open_store(url)
    lost = store.lock("g", "1")
    lost.create(change())
    cut(url)
    taken = store.lock("g", "1")
    before = taken.load(0)
    for use in (lost.confirm, lost.delete, lambda: lost.update(change("late"))) * 2:
        with pytest.raises(capstone.Busy, match="lost its lock"):
            use()
    lost.release()
    assert store.is_locked("g", "1") and taken.load(0) == before


def test_a_crash_of_the_server_loses_no_save_and_needs_no_new_runner():
    # Left as it is, this setting would keep the last saves in memory for ten seconds.
    with Server(synchronous_commit="off", wal_writer_delay="10s") as server:

        def publish(state, key):
            server.stop()
            with pytest.raises(capstone.StorageError, match="127.0.0.1"):
                runs.get("1")
            server.start()

        runs, nodes = runner(server.url, publish=publish)
        idle, _ = runner(server.new_url())
        waiting = idle.start(STATE, id="1")
        runs.start(STATE, id="1")
        with pytest.raises(capstone.StorageError, match="lost its lock"):
            runs.send("1", "approve")
        assert runs.resume("1").status == "in_doubt" and len(nodes.keys()) == 1
        assert runs.resolve("1", happened=True).status == "done"
        assert idle.send("1", "approve", version=waiting.version).status == "done"


def test_the_servers_defaults_neither_end_a_lock_nor_leave_it_to_a_vanished_host(url):
    given = "-c%20idle_session_timeout%3D200%20-c%20default_transaction_isolation%3Dserializable"
    store = open_store(f"{url}&options={given}&keepalives_idle=7")
    lock = store.lock("g", "1")
    time.sleep(0.4)
    lock.create(change())
    sql = lock._connection._sql
    names = ("tcp_keepalives_idle", "tcp_user_timeout", "transaction_isolation")
    shown = [sql.execute(f"SHOW {name}").fetchone()[0] for name in names]
    assert shown == ["7", "25000", "read committed"]
    assert sql.info.get_parameters()["tcp_user_timeout"] == "25000"


def hold_and_fork(url, pipe):
    store = open_store(url)
    lock = store.lock("g", "1")
    lock.create(change())
    if os.fork() == 0:
        with pytest.raises(capstone.Busy):
            lock.update(change("child"))
        lock.release()
        pipe.send(store.lock("g", "1") is None)
        pipe.poll(120)  # until the test has ended
        os._exit(0)
    pipe.poll(120)


def test_a_forked_child_neither_has_its_parents_lock_nor_keeps_it_alive(url):
    store, (ours, theirs) = open_store(url), multiprocessing.Pipe()
    parent = p.spawn(hold_and_fork, url, theirs)
    with ours:
        try:
            assert ours.poll(60) and ours.recv() is True
            assert store.is_locked("g", "1")
        finally:
            parent.kill()
        assert until(lambda: store.lock("g", "1")).load(0).head.document == "{}"


@pytest.fixture
def stall(url):
    """Calls a signal handler while a save of the run `1` waits for the server."""

    def during_a_save(lock, handler):
        def interrupt():
            waits = "SELECT 1 FROM pg_locks WHERE NOT granted"
            until(lambda: query(url, waits))
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        def handle(*_):
            try:
                handler()
            finally:
                blocker.close()

        blocker = connecting.psycopg.connect(url.partition("?")[0])
        blocker.execute(f"SELECT FROM {schema_of(url)}.runs FOR UPDATE")
        old, thread = signal.signal(signal.SIGUSR1, handle), threading.Thread(
            target=interrupt
        )
        thread.start()
        try:
            lock.update(change("new"))
        finally:
            thread.join()
            signal.signal(signal.SIGUSR1, old)

    return during_a_save


def test_a_signal_handler_can_read_and_let_go_in_the_middle_of_a_save(url, stall):
    def handler():
        seen.append(store.find("g", "1").document)
        with pytest.raises(capstone.StorageError, match="signal handler"):
            lock.confirm()
        lock.release()

    store, seen = open_store(url), []
    lock = store.lock("g", "1")
    lock.create(change())
    stall(lock, handler)
    assert [*seen, store.find("g", "1").document] == ["{}", "new"]
    until(lambda: not store.is_locked("g", "1"))


@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError])
def test_an_exception_in_the_middle_of_a_save_leaves_the_run_free(url, stall, kind):
    def handler():
        raise kind

    store = open_store(url)
    lock = store.lock("g", "1")
    lock.create(change())
    with pytest.raises(kind):
        stall(lock, handler)
    lock.release()
    head, _, history = until(lambda: store.lock("g", "1")).load(0)
    assert (head.document, len(history)) in (("{}", 1), ("new", 2))


def test_a_pooler_in_session_mode_changes_nothing(url, postgres_server):
    with Pooler(postgres_server, pool_mode="session") as pooler:
        pooled, seen = pooler.in_front_of(url), []
        direct, _ = runner(url)
        runs, _ = runner(pooled, publish=lambda *_: seen.append(direct.get("1").status))
        assert runs.send(runs.start(STATE, id="1").id, "approve").status == "done"
        assert seen == ["running"]
        assert runner(f"{pooled}&sslmode=disable")[0].get("1").status == "done"


@pytest.mark.parametrize("round_robin", [0, 1])
@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_a_pooler_that_shares_sessions_is_refused(
    url, postgres_server, mode, round_robin
):
    settings = {"pool_mode": mode, "server_round_robin": round_robin}
    with Pooler(postgres_server, **settings) as pooler:
        for _ in range(3):
            with pytest.raises(capstone.StorageError, match="pooler in session mode"):
                runner(pooler.in_front_of(url))


def test_a_statement_that_reaches_another_session_does_nothing(url, postgres_server):
    """As it would if other traffic had hidden the pooler from the first test of it."""
    store = open_store(url)
    lock, new = store.lock("g", "1"), store.lock("g", "2")
    lock.create(change())
    before = lock.load(0)
    with (
        Pooler(postgres_server, pool_mode="transaction") as pooler,
        connecting.Sql.connect(pooler.url, autocommit=True) as elsewhere,
        pytest.MonkeyPatch.context() as patch,
    ):
        for each in (lock, new):
            patch.setattr(each._connection, "_sql", elsewhere)
        for use in (
            lock.confirm,
            lock.delete,
            lambda: lock.update(change("late")),
            lambda: new.create(change()),
            lambda: store.lock("g", "3"),
        ):
            with pytest.raises(capstone.StorageError, match="pooler in session mode"):
                store._pool._may_grow_at = float("inf")
                use()
    assert (store.load("g", "1", 0), store.find("g", "2")) == (before, None)
    assert sessions(url) and not store.is_locked("g", "3")
