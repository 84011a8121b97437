"""One database among many: schemas, roles, formats and the number of connections."""

import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from generated import capstone
from generated._runtime.durable.opening import open_store
from generated._runtime.postgres.pool import SIZE
from tests.durable.test_store import change
from tests.postgres.admin import outlive, query, schema_of, sessions
from tests.postgres.server import program
from tests.postgres.test_failures import STATE, runner
from tests.support import capstone_bodies, succeed


def as_role(url, rights=""):
    """The URL for a new role, which has the name of the schema."""
    name = schema_of(url)
    query(url, f"CREATE ROLE {name} LOGIN {rights}")
    return url.replace("tester", name)


def test_two_hundred_runs_at_once_share_a_few_connections(url):
    async def main():
        async def research(state):
            await everyone.wait()

        everyone, nodes = asyncio.Barrier(200), capstone_bodies(capstone)
        nodes.research = research
        runners = [capstone.AsyncRunner(nodes, url) for _ in range(200)]
        starts = asyncio.gather(*(runs.start(STATE) for runs in runners))
        done = await asyncio.wait_for(starts, 120)
        assert [run.status for run in done] == ["waiting"] * 200
        assert 1 < len(sessions(url)) <= SIZE

    asyncio.run(main())
    gc.collect()
    outlive(url)  # the last runner has taken them with it


def test_one_caller_uses_one_connection_over_and_over(url):
    runs, _ = runner(url)
    first = sessions(url)
    for _ in range(5):
        runs.get(runs.send(runs.start(STATE).id, "approve").id)
    assert sessions(url) == first and len(first) == 1


def test_a_role_makes_do_with_its_own_schema_and_the_connections_it_may_have(url):
    limited, name = as_role(url, "CONNECTION LIMIT 2"), schema_of(url)
    with pytest.raises(capstone.StorageError, match="permission denied for database"):
        runner(limited)
    query(url, f"CREATE SCHEMA AUTHORIZATION {name}")
    store = open_store(limited)
    with ThreadPoolExecutor(12) as pool:
        locks = list(pool.map(lambda id: store.lock("g", str(id)), range(40)))
        list(pool.map(lambda lock: lock.create(change()), locks))
    assert len(list(store.scan("g", None, None))) == 40
    assert not any(store.lock("g", str(id)) for id in range(40))
    with pytest.raises(capstone.StorageError, match="too many connections"):
        open_store(f"{limited}&sslmode=disable")


def test_a_role_that_may_only_read_can_list_and_show(url, gen):
    def research(state):
        seen.extend(run.status for run in runner(reading)[0].list())

    (runs, _), seen = runner(url, research=research), []
    reading, name = as_role(url), schema_of(url)
    query(url, f"GRANT USAGE ON SCHEMA {name} TO {name}")
    query(url, f"GRANT SELECT ON ALL TABLES IN SCHEMA {name} TO {name}")
    waiting = runs.start(STATE, id="1")
    assert seen == ["running"]
    assert "approval" in gen("runs", "show", "1", "--db", reading).out
    refused = gen("runs", "delete", "1", "--db", reading)
    assert refused.code == 2 and "permission denied" in refused.err
    reader, nodes = runner(reading)
    with pytest.raises(capstone.StorageError, match="permission denied"):
        reader.send("1", "approve")
    assert runs.get("1") == waiting and not nodes.calls
    assert runs.send("1", "approve").status == "done"


def test_schemas_of_any_name_share_neither_runs_nor_locks(url):
    odd = open_store(url + quote('"; {x} %s %(a)b é', safe=""))
    plain = open_store(url)
    locks = [store.lock("g", "1") for store in (odd, plain)]
    locks[0].create(change(parts={"a": "1"}))
    assert odd.find("g", "1") and locks[1].load(0) is None


def test_a_newer_format_and_another_programs_schema_are_left_alone(
    url, postgres_server
):
    runner(url)
    query(url, f"UPDATE {schema_of(url)}.format SET number = 99")
    with pytest.raises(capstone.StorageError, match="format 99.*newer gen"):
        runner(url)
    theirs = postgres_server.new_url()
    name = schema_of(theirs)
    query(url, f"CREATE SCHEMA {name} CREATE TABLE history (mine int)")
    with pytest.raises(capstone.StorageError, match="another program"):
        runner(theirs)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = %s"
    assert query(url, tables, (name,)) == [("history",)]


def test_an_id_too_long_for_an_index_is_refused_before_any_body(url):
    runs, nodes = runner(url)
    for size in (2000, 20_000):
        with pytest.raises(capstone.StorageError, match="up to 2,000 bytes"):
            runs.start(STATE, id=os.urandom(size).hex())
    assert not nodes.calls
    assert runs.start(STATE, id=os.urandom(1000).hex()).status == "waiting"


def test_a_dump_restores_the_runs(url, postgres_server):
    runs, name = runner(url)[0], schema_of(url)
    waiting = runs.start(STATE, id="a\0\ud800")
    dump = succeed(postgres_server.pg_dump, "--schema", name, postgres_server.url)
    query(url, f"CREATE DATABASE {name}")
    elsewhere = url.replace("/postgres?", f"/{name}?")
    succeed(program("psql"), "-X", elsewhere.partition("?")[0], input=dump)
    restored, _ = runner(elsewhere)
    assert restored.list() == [waiting]
    assert restored.send(restored.start(STATE).id, "approve").status == "done"


def test_a_capstone_run_takes_12_statements(url, monkeypatch):
    """Six saves, two locks and unlocks, a load, and a last look before `publish`."""
    runs, queries = capstone.Runner(capstone_bodies(capstone), url), []
    sql = runs._archive.store._pool._connections[0]._sql
    fetch = sql.fetch
    monkeypatch.setattr(sql, "fetch", lambda *x: queries.append(x[0]) or fetch(*x))
    run = runs.start(capstone.State(question="q"))
    assert runs.send(run.id, "approve").status == "done"
    assert len(queries) == 12
