"""The tables in the schema, as numbered upgrades, and the keys of its advisory locks."""

import hashlib

from psycopg.sql import Identifier

from ..contract import StorageError
from ..durable.store import NothingSaved
from ..durable.urls import Url
from .connecting import Sql

# Never edit an upgrade that has been released: add another.
_UPGRADES = (
    # An id is bytes, since it may hold a NUL or a lone surrogate, and since UTF-8 sorts as
    # Python's text does. `rests_at` stands in for `node` in an index, so that a save
    # between two bodies changes no indexed column, and Postgres rewrites no index.
    """
    CREATE TABLE {schema}.format (number integer NOT NULL);
    INSERT INTO {schema}.format VALUES (0);
    CREATE TABLE {schema}.runs (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        graph text COLLATE "C" NOT NULL,
        id bytea NOT NULL,
        status text COLLATE "C" NOT NULL,
        records integer NOT NULL,
        node bytea NOT NULL,
        rests_at bytea GENERATED ALWAYS AS (CASE WHEN status <> 'ready' THEN node END) STORED,
        due bigint,
        cancel text,
        queue text COLLATE "C",
        since bigint,
        document text NOT NULL,
        UNIQUE (graph, id)
    ) WITH (fillfactor = 80);
    CREATE INDEX runs_by_status ON {schema}.runs (status, graph, id);
    CREATE INDEX runs_by_node ON {schema}.runs (rests_at, status, graph, id)
        WHERE rests_at IS NOT NULL;
    CREATE INDEX runs_by_queue ON {schema}.runs (queue, since, key) WHERE queue IS NOT NULL;
    CREATE INDEX runs_by_due ON {schema}.runs (graph, due, key) WHERE due IS NOT NULL;
    CREATE INDEX runs_to_cancel ON {schema}.runs (graph) WHERE cancel IS NOT NULL;
    CREATE TABLE {schema}.history (
        run bigint,
        number integer,
        record text NOT NULL,
        details text,
        PRIMARY KEY (run, number)
    );
    CREATE TABLE {schema}.parts (
        run bigint,
        name text COLLATE "C",
        data text NOT NULL,
        queue text COLLATE "C",
        since bigint,
        PRIMARY KEY (run, name)
    );
    CREATE INDEX parts_by_queue ON {schema}.parts (queue, since, run, name)
        WHERE queue IS NOT NULL;
    """,
)
_TABLES = """
    SELECT ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = space.oid)
    FROM pg_namespace AS space WHERE nspname = %s
"""


def lock_key(*names: str) -> int:
    """64 bits: a clash, with another run or a program's own lock, only makes a run `Busy`."""
    text = "\0".join(("gen", *names)).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def quoted_schema(url: Url) -> str:
    # Postgres would cut a longer name short, and two names for one schema share no locks.
    if not (url.schema.isprintable() and 0 < len(url.schema.encode()) < 64):
        raise StorageError(f"{url}: `schema` must be printable text of 1 to 63 bytes")
    return Identifier(url.schema).as_string()


def prepare(sql: Sql, url: Url, create: bool) -> None:
    """Bring the schema to the present format. If it is there already, nothing is written."""
    found, schema = _read_format(sql, url), quoted_schema(url)
    if found == len(_UPGRADES):
        return
    if not (found or create):
        raise NothingSaved(f"{url}: no runs have been saved in the schema {schema}")
    with sql.transaction():
        sql.execute("SELECT pg_advisory_xact_lock(%s)", (lock_key(url.schema),))
        if (found := _read_format(sql, url)) is None:
            sql.execute(f"CREATE SCHEMA {schema}".encode())
        for upgrade in _UPGRADES[found or 0 :]:
            sql.execute(upgrade.format(schema=schema).encode())
        sql.execute(f"UPDATE {schema}.format SET number = {len(_UPGRADES)}".encode())


def _read_format(sql: Sql, url: Url) -> int | None:
    """None with no schema, and 0 with no tables. Refuses what this code cannot read."""
    schema = quoted_schema(url)
    if (tables := sql.execute(_TABLES, (url.schema,)).fetchone()) is None:
        return None
    if not {"format", "runs"} <= set(tables[0]):
        return 0
    found = sql.execute(
        f"SELECT coalesce(max(number), 0) FROM {schema}.format".encode()
    )
    [(number,)] = found.fetchall()
    if number > len(_UPGRADES):
        raise StorageError(
            f"{url}: the schema {schema} is in format {number}, and this code reads up to "
            f"format {len(_UPGRADES)}: build it again with a newer gen"
        )
    return int(number)
