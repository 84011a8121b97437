"""The store's statements. Each is whole in itself, so a save is one round trip."""

from functools import cache

from ..contract import ENDED
from .connecting import MARK

_HEAD = """
    key, graph, id, status, records, document,
    (SELECT true FROM {schema}.parts WHERE run = key LIMIT 1), cancel
"""
_BY_ID = "graph = %(graph)s AND id = %(id)s"
_RECORDS = (
    "FROM {schema}.history WHERE run = key AND number >= %(skip)s ORDER BY number"
)
_PARTS = """
    FROM {schema}.parts WHERE run = key
    AND (name >= %(first)s OR name = ANY (string_to_array(%(pieces)s, ' '))) ORDER BY name
"""
_OURS = f"{MARK} = %(token)s"  # this is the session that took the lock

PAGE = 200
FIND = f"SELECT {_HEAD} FROM {{schema}}.runs WHERE {_BY_ID}"
LOAD = f"""
    SELECT {_HEAD}, ARRAY(SELECT record {_RECORDS}),
        ARRAY(SELECT name {_PARTS}), ARRAY(SELECT data {_PARTS})
    FROM {{schema}}.runs WHERE {_BY_ID}
"""
HISTORY = f"""
    SELECT {_HEAD}, ARRAY(SELECT record {_RECORDS} LIMIT %(most)s),
        ARRAY(SELECT details {_RECORDS} LIMIT %(most)s)
    FROM {{schema}}.runs WHERE {_BY_ID}
"""
DUE = f"""
    SELECT {_HEAD}, due FROM {{schema}}.runs
    WHERE graph = %(graph)s AND due <= %(now)s AND (due, key) > (%(due)s, %(key)s)
    ORDER BY due, key LIMIT {PAGE}
"""
REQUEST_CANCEL = f"""
    UPDATE {{schema}}.runs SET cancel = %(request)s
    WHERE {_BY_ID} AND cancel IS NULL AND status NOT IN {ENDED} RETURNING key
"""
CANCEL_REQUESTS = """
    SELECT id FROM {schema}.runs WHERE graph = %(graph)s AND cancel IS NOT NULL
"""
# From one name to the next in the index, which `DISTINCT` would read whole.
GRAPHS = """
    WITH RECURSIVE found (name) AS (
        SELECT min(graph) FROM {schema}.runs
        UNION ALL
        SELECT (SELECT min(graph) FROM {schema}.runs WHERE graph > name)
        FROM found WHERE name IS NOT NULL
    )
    SELECT name FROM found WHERE name IS NOT NULL
"""
# Trying the lock would make another caller's `lock` fail.
_LOCK_KEY = "(classid::bigint << 32 | objid::bigint)"
LOCKS = f"""
    SELECT {_LOCK_KEY} FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
IS_LOCKED = f"{LOCKS} AND {_LOCK_KEY} = %(key)s"
IDS = "SELECT id FROM {schema}.runs WHERE status = %(status)s AND graph = %(graph)s"
IDS_AT_NODE = f"{IDS} AND node = %(node)s"


def scan(conditions: list[str], has_start: bool, backwards: bool) -> str:
    beyond, way = _direction(backwards)
    start = [f"id {beyond} %(after)s"] * has_start
    where = " AND ".join(["graph = %(graph)s", *start, *conditions])
    return f"SELECT {_HEAD} FROM {{schema}}.runs WHERE {where} ORDER BY id {way} LIMIT {PAGE}"


def queues(table: str) -> str:
    """As `GRAPHS` does. Each `ORDER BY` keeps the planner to the queue's index."""
    source = f"FROM {{schema}}.{table} WHERE queue"
    return f"""
        WITH RECURSIVE found (title) AS (
            SELECT '' COLLATE "C"
            UNION ALL
            SELECT (SELECT queue {source} > title ORDER BY queue LIMIT 1)
            FROM found WHERE title IS NOT NULL
        )
        SELECT title, (
            SELECT count(*) FROM (SELECT {source} = title ORDER BY since LIMIT %(most)s) AS x
        ) FROM found WHERE title > ''
    """


def queued(backwards: bool) -> str:
    beyond, way = _direction(backwards)
    turn = "(%(since)s::bigint, %(key)s::bigint, %(part)s::text)"
    return f"""
        SELECT since, run, name, title, (SELECT id FROM {{schema}}.runs WHERE key = run)
        FROM unnest(%(queues)s::text[]) AS title, LATERAL ((
            SELECT since, key AS run, '' COLLATE "C" AS name FROM {{schema}}.runs
            WHERE queue = title AND (since, key) {beyond}= (%(since)s, %(key)s)
            AND (since, key, '' COLLATE "C") {beyond} {turn}
            ORDER BY since {way}, key {way} LIMIT %(limit)s
        ) UNION ALL (
            SELECT since, run, name FROM {{schema}}.parts
            WHERE queue = title AND (since, run, name) {beyond} {turn}
            ORDER BY since {way}, run {way}, name {way} LIMIT %(limit)s
        )) AS found
        ORDER BY since {way}, run {way}, name {way} LIMIT %(limit)s
    """


def _direction(backwards: bool) -> tuple[str, str]:
    return ("<", "DESC") if backwards else (">", "ASC")


# It does not compare `records`, since another thread of the driver may be saving.
CONFIRM = (
    f"SELECT (SELECT cancel FROM {{schema}}.runs WHERE key = %(key)s) WHERE {_OURS}"
)
DELETE = f"""
    WITH run AS (DELETE FROM {{schema}}.runs WHERE {_BY_ID} AND {_OURS} RETURNING key),
    history AS (DELETE FROM {{schema}}.history WHERE run = (SELECT key FROM run)),
    parts AS (DELETE FROM {{schema}}.parts WHERE run = (SELECT key FROM run))
    SELECT EXISTS (SELECT FROM run) WHERE {_OURS}
"""

_INSERT = f"""
    INSERT INTO {{schema}}.runs (graph, id, status, records, node, due, document, queue, since)
    SELECT %(graph)s, %(id)s, %(status)s, %(count)s, %(node)s, %(due)s, %(document)s,
        %(queue)s, %(since)s
    WHERE {_OURS} ON CONFLICT (graph, id) DO NOTHING
"""
_UPDATE = f"""
    UPDATE {{schema}}.runs SET status = %(status)s, records = %(count)s, node = %(node)s,
        due = %(due)s, document = %(document)s, queue = %(queue)s, since = %(since)s,
        cancel = CASE WHEN NOT %(clears_cancel)s THEN cancel END
    WHERE key = %(key)s AND records = %(seen)s AND {_OURS}
"""
_ADD_RECORDS = """, history AS (
    INSERT INTO {schema}.history SELECT key, %(seen)s + place - 1, record, details
    FROM run, unnest(%(records)b::text[], %(details)b::text[])
        WITH ORDINALITY AS added (record, details, place)
)"""
_CHANGE_PARTS = """, given AS (
    SELECT * FROM unnest(
        %(names)b::text[], %(parts)b::text[], %(queues)b::text[], %(sinces)s::bigint[]
    ) AS given (name, data, queue, since)
), removed AS (
    DELETE FROM {schema}.parts WHERE run = (SELECT key FROM run)
    AND name = ANY (ARRAY(SELECT name FROM given WHERE data IS NULL))
), written AS (
    INSERT INTO {schema}.parts SELECT key, given.* FROM run, given WHERE data IS NOT NULL
    ON CONFLICT (run, name) DO UPDATE
    SET data = excluded.data, queue = excluded.queue, since = excluded.since
)"""


@cache
def save(is_new: bool, has_records: bool, has_parts: bool) -> str:
    """It gives the run's `key` and `cancel`; or no row, and then it has written nothing."""
    head = f"WITH run AS ({_INSERT if is_new else _UPDATE} RETURNING key, cancel)"
    rest = _ADD_RECORDS * has_records + _CHANGE_PARTS * has_parts
    return f"{head}{rest} SELECT key, cancel FROM run"
