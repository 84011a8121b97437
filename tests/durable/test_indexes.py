"""Among 100,000 waiting runs, finding a few reads only a few. A save reads little too."""

import itertools
from pathlib import Path

import pytest

from generated._runtime.durable.opening import open_store
from generated._runtime.durable.store import Entry, Wait
from tests.durable.test_store import FIRST, LAST, change, create, ids
from tests.postgres.admin import execute, schema_of, until

FILL = """
    INSERT INTO {{runs}} (graph, id, status, records, document, node, due, queue, since)
    WITH RECURSIVE x (n) AS (SELECT 100000 UNION ALL SELECT n + 1 FROM x WHERE n < 199999)
    SELECT 'g', {id}, 'waiting', 0, '', 'many', n, 'many', n / 199000 FROM x
"""


def sqlite_meter(store, where):
    """Tens of SQLite's instructions, of which reading a row takes several."""
    count = itertools.count()
    sql = store.database._slot.connection.sql
    sql.set_progress_handler(lambda: next(count) < 0, 10)
    return lambda: next(count)


def postgres_meter(store, where):
    """Rows and index entries that the server has read, and pages that it has visited."""
    sql = store._pool._connections[0]._sql
    others = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name = '' AND client_port > 0"
    )
    text = f"""
        SELECT sum(pg_stat_get_tuples_returned(oid) + pg_stat_get_blocks_fetched(oid))
        FROM pg_class WHERE relnamespace = '{schema_of(where)}'::regnamespace
    """

    def read():
        until(lambda: not sql.execute(others).fetchall())  # each reports as it ends
        sql.execute("SELECT pg_stat_force_next_flush()")
        return sql.execute(text).fetchone()[0]

    return read


def test_no_search_reads_the_runs_that_it_is_not_after(where):
    def searches():
        lock = store.lock("g", "z")
        assert lock.load(0) and lock.update(change(**last)) == lock.confirm() == "stop"
        lock.release()
        assert ids(store.due("g", 5)) == store.cancel_requests("g") == ["z"]
        for status in (None, "waiting"):
            assert ids(store.scan("g", status, None, "few")) == ["z"]
        for status in ("ready", "done"):
            assert ids(store.scan("g", status, None)) == []
        assert ids(store.scan("g", "ready", None, "many")) == []
        for status, node in itertools.product((None, "waiting"), (None, "many")):
            assert next(store.scan("g", status, "199995", node)).id == "199996"
        assert store.find("g", "z") == store.history("g", "z", 99)[0]

    def lists():
        assert store.graphs() == ["g"] and store.queues(5) == {"few": 1, "many": 5}
        assert [x.id for x in store.queued(["few"], FIRST, 5)] == ["z"]
        deep = FIRST._replace(since=0, key=50_000)  # among the 99,000 that share a time
        for turn, backwards in (
            (FIRST, False),
            (LAST, True),
            (deep, False),
            (deep, True),
        ):
            assert len(store.queued(["many"], turn, 3, backwards)) == 3
        assert ids(store.scan("g", "done", None, "many")) == []
        assert ids(store.scan("g", "waiting", None, "none", True)) == []
        for status, node in itertools.product((None, "waiting"), (None, "many")):
            assert next(store.scan("g", status, "100002", node, True)).id == "100001"

    store, is_url = open_store(where), isinstance(where, str)
    last = {"status": "waiting", "node": "few", "due": 5, "waits": {"": Wait("few", 0)}}
    create(store, "z", **last)
    store.request_cancel("g", "z", "stop")
    if is_url:  # whose own reads would be counted
        execute(where, "ALTER TABLE {runs} SET (autovacuum_enabled = off)")
    for _ in range(12):  # so that the server keeps a plan made for an empty table
        store.find("g", "z"), ids(store.due("g", 5)), ids(
            store.scan("g", None, None, "few")
        )
    execute(where, FILL.format(id="n::text::bytea" if is_url else "CAST(n AS TEXT)"))
    meter = (postgres_meter if is_url else sqlite_meter)(store, where)
    for _ in ("before the planner has statistics", "and after"):
        for search in (searches, lists) * 12:
            before = meter()
            search()
            assert 0 < meter() - before < 500
        execute(where, "ANALYZE {runs}")


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it needs Linux's count")
@pytest.mark.parametrize("table", ["history", "parts"])
def test_a_save_does_not_read_a_large_row_beside_its_own(tmp_path, table):
    def saving(name, text):
        if table == "history":
            return change(records=[Entry("{}", text)])
        return change(parts={name: text})

    lock = open_store(tmp_path / "db").lock("g", "1")
    lock.create(saving("large", "x" * 5_000_000))  # more than the cache or log holds
    before = bytes_read()
    for number in range(10):
        lock.update(saving(f"small{number}", "x"))
    lock.release()
    assert bytes_read() - before < 400_000
