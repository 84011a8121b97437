"""The store's statements. Each is whole in itself, so a save is one round trip."""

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
_PARTS = "FROM {schema}.parts WHERE run = key ORDER BY name"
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
IS_LOCKED = """
    SELECT FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
    AND (classid::bigint << 32 | objid::bigint) = %(key)s
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def scan(conditions: list[str]) -> str:
    where = " AND ".join(["graph = %(graph)s", "id >= %(first)s", *conditions])
    return f"SELECT {_HEAD} FROM {{schema}}.runs WHERE {where} ORDER BY id LIMIT {PAGE}"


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
    INSERT INTO {{schema}}.runs (graph, id, status, records, node, due, document)
    SELECT %(graph)s, %(id)s, %(status)s, %(count)s, %(node)s, %(due)s, %(document)s
    WHERE {_OURS} ON CONFLICT (graph, id) DO NOTHING
"""
_UPDATE = f"""
    UPDATE {{schema}}.runs SET status = %(status)s, records = %(count)s, node = %(node)s,
        due = %(due)s, document = %(document)s,
        cancel = CASE WHEN NOT %(clears_cancel)s THEN cancel END
    WHERE key = %(key)s AND records = %(seen)s AND {_OURS}
"""
_ADD_RECORDS = """, history AS (
    INSERT INTO {schema}.history SELECT key, %(seen)s + place - 1, record, details
    FROM run, unnest(%(records)b::text[], %(details)b::text[])
        WITH ORDINALITY AS added (record, details, place)
)"""
_CHANGE_PARTS = """, given AS (
    SELECT * FROM unnest(%(names)b::text[], %(parts)b::text[]) AS given (name, data)
), removed AS (
    DELETE FROM {schema}.parts WHERE run = (SELECT key FROM run)
    AND name = ANY (ARRAY(SELECT name FROM given WHERE data IS NULL))
), written AS (
    INSERT INTO {schema}.parts SELECT key, name, data FROM run, given WHERE data IS NOT NULL
    ON CONFLICT (run, name) DO UPDATE SET data = excluded.data
)"""


def save(is_new: bool, has_records: bool, has_parts: bool) -> str:
    """It gives the run's `key` and `cancel`; or no row, and then it has written nothing."""
    head = f"WITH run AS ({_INSERT if is_new else _UPDATE} RETURNING key, cancel)"
    rest = _ADD_RECORDS * has_records + _CHANGE_PARTS * has_parts
    return f"{head}{rest} SELECT key, cancel FROM run"
