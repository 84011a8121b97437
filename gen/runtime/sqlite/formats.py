"""The tables of the SQLite file, as numbered upgrades.

A new file gets them all. An older one gets the rest in the same transaction as the first
write to it, so it is upgraded whole or not at all, and never by a reader. Readers must
therefore ask for the runs of an older file by `runs_table`.
"""

import sqlite3
from contextlib import closing

from ..contract import StorageError

_APPLICATION_ID = 0x67656E21  # "gen!"

# What the columns that format 2 added hold for a run of format 1.
_NODE = "CASE WHEN json_valid(document) THEN json_extract(document, '$.current') END"
_DUE = "CASE status WHEN 'ready' THEN 0 END"
# Of a run that waits. Format 1 dates no wait, so it counts from the last record.
OLD_WAITS = "status IN ('waiting', 'in_doubt')"
OLD_QUEUE = f"graph || ' ' || status || ' ' || graph || ' ' || coalesce({_NODE}, '')"
OLD_SINCE = """coalesce((
    SELECT CAST(json_extract(record, '$.at') * 1e6 AS INTEGER) FROM history
    WHERE run = key AND number = records - 1 AND json_valid(record)
), 0)"""


def record_key(run: str, number: str) -> str:
    """SQL for a record's row id. It keeps a run's records in order, with no index to write."""
    return f"({run} << 31) + {number}"


def _with_row_ids(table: str, columns: str, values: str) -> tuple[str, ...]:
    """Statements that make a `WITHOUT ROWID` table again as an ordinary one.

    A search of such a table reads the whole of each row that it passes, so one large
    row slows every later save. Renaming it would break a view that someone has added.
    """
    return (
        f"CREATE TABLE old_{table} AS SELECT * FROM {table}",
        f"DROP TABLE {table}",
        f"CREATE TABLE {table} ({columns})",
        f"INSERT INTO {table} SELECT {values} FROM old_{table}",
        f"DROP TABLE old_{table}",
    )


# Never edit an upgrade that has been released: add another.
_UPGRADES = (
    (  # to format 1
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY,
            graph TEXT NOT NULL,
            id TEXT NOT NULL,
            status TEXT NOT NULL,
            records INTEGER NOT NULL,
            document TEXT NOT NULL,
            UNIQUE (graph, id)
        )""",
        "CREATE INDEX runs_by_status ON runs (graph, status, id)",
        """CREATE TABLE history (
            run INTEGER NOT NULL,
            number INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (run, number)
        ) WITHOUT ROWID""",
        """CREATE TABLE parts (
            run INTEGER NOT NULL,
            address TEXT NOT NULL,
            outcome TEXT NOT NULL,
            PRIMARY KEY (run, address)
        ) WITHOUT ROWID""",
    ),
    (  # to format 2. Each run keeps its old document until it is next saved.
        "ALTER TABLE runs ADD COLUMN node TEXT",
        "ALTER TABLE runs ADD COLUMN due INTEGER",
        "ALTER TABLE runs ADD COLUMN cancel TEXT",
        "ALTER TABLE runs ADD COLUMN queue TEXT",
        "ALTER TABLE runs ADD COLUMN since INTEGER",
        f"UPDATE runs SET node = {_NODE}, due = {_DUE}",
        f"UPDATE runs SET queue = {OLD_QUEUE}, since = {OLD_SINCE} WHERE {OLD_WAITS}",
        "CREATE INDEX runs_by_queue ON runs (queue, since) WHERE queue IS NOT NULL",
        "CREATE INDEX runs_by_due ON runs (graph, due) WHERE due IS NOT NULL",
        # A save between two bodies, which is the commonest, leaves this one as it is.
        """CREATE INDEX runs_by_node ON runs (graph, node, status, id)
            WHERE status != 'ready'""",
        "CREATE INDEX runs_to_cancel ON runs (graph) WHERE cancel IS NOT NULL",
        *_with_row_ids(
            "history",
            """run INTEGER NOT NULL,
            number INTEGER NOT NULL,
            record TEXT NOT NULL,
            details TEXT,
            key INTEGER PRIMARY KEY""",
            f"*, NULL, {record_key('run', 'number')}",
        ),
        *_with_row_ids(
            "parts",
            """run INTEGER NOT NULL,
            name TEXT NOT NULL,
            data TEXT NOT NULL,
            queue TEXT,
            since INTEGER,
            UNIQUE (run, name)""",
            "*, NULL, NULL",
        ),
        """CREATE INDEX parts_by_queue ON parts (queue, since, run, name)
            WHERE queue IS NOT NULL""",
    ),
)
FORMAT = len(_UPGRADES)


def read_format(connection: sqlite3.Connection, name: str) -> int:
    """0 if there is nothing in the file yet. Refuses one that this code cannot read."""
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (owner or version or tables):
        return 0
    if not (owner or version) and (restored := _format_by_columns(connection)):
        return restored
    if owner != _APPLICATION_ID:
        cause = "the database belongs to another program; give the runs their own"
        raise StorageError(f"{name}: {cause}")
    if not 1 <= version <= FORMAT:
        raise StorageError(
            f"{name}: the database is in format {version}, and this code reads up to "
            f"format {FORMAT}: build it again with a newer gen"
        )
    return int(version)


def runs_table(connection: sqlite3.Connection, name: str) -> str:
    """SQL for the table `runs` with every column of the present format but a wait's."""
    if read_format(connection, name) == FORMAT:
        return "runs"
    own = "key, graph, id, status, records, document"
    return f"(SELECT {own}, {_NODE} AS node, {_DUE} AS due, NULL AS cancel FROM runs)"


def _format_by_columns(connection: sqlite3.Connection) -> int:
    """For a file restored from an SQL dump, which leaves out the owner and the format."""
    query = "SELECT name, type FROM pragma_table_info(?)"
    with closing(sqlite3.connect(":memory:")) as model:
        for number, statements in enumerate(_UPGRADES, 1):
            for statement in statements:
                model.execute(statement)
            tables = model.execute("SELECT DISTINCT tbl_name FROM sqlite_master")
            if all(
                connection.execute(query, table).fetchall()
                == model.execute(query, table).fetchall()
                for table in tables.fetchall()
            ):
                return number
    return 0


def upgrade(connection: sqlite3.Connection, name: str) -> bool:
    """Upgrade the file within the caller's write transaction. False if there is no need."""
    found = read_format(connection, name)
    if connection.execute("PRAGMA user_version").fetchone() == (FORMAT,):
        return False
    for statements in _UPGRADES[found:]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    return True
