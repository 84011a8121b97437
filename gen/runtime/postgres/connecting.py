"""Opening a session with the server that is fit to hold locks."""

import os
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ..contract import StorageError
from ..durable.urls import MALFORMED, Url

Rows = list[tuple[Any, ...]]


class Sql(psycopg.Connection[tuple[Any, ...]]):
    @cached_property
    def _cursor(self) -> psycopg.Cursor[tuple[Any, ...]]:
        return self.cursor(binary=True)

    def fetch(self, query: bytes, values: Mapping[str, object]) -> Rows:
        """One statement, which is one transaction and one round trip.

        Given the same `query` object as last time, the cursor keeps its converters.
        """
        return self._cursor.execute(query, values).fetchall()


# A session is marked with a token. A statement that relies on a lock tests the mark, so
# it does nothing if a pooler has sent it to another session.
MARK = "current_setting('gen.session', true)"
POOLED = (
    "the connection does not keep one session of the server to itself, so it cannot hold "
    "a run's lock: connect directly, or through a pooler in session mode"
)

# Unless the URL says otherwise, each end gives up on a silent other in 25 seconds.
_DEFAULTS = {
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "connect_timeout": "10",
    "fallback_application_name": "gen",
}
_SETTINGS = {
    "idle_session_timeout": "0",  # a session is idle for as long as a body takes
    "default_transaction_isolation": "read committed",
    # Every query has an index, and a plan is kept while its table grows.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",  # it reads every match before it gives the first
    "jit": "off",
}
# By way of `pg_settings`, since an older server lacks some.
_SET = """
    SELECT set_config(name, value, false)
    FROM unnest(%s::text[], %s::text[]) AS wanted (name, value) JOIN pg_settings USING (name)
    UNION ALL SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_CLAIM = f"""
    SELECT pg_backend_pid(), set_config('gen.session', %s, false)
    WHERE coalesce({MARK}, '') = ''
"""


def read_options(url: Url) -> dict[str, Any]:
    with suppress(psycopg.Error, ValueError):  # whose text may quote the password
        return _DEFAULTS | conninfo_to_dict(url.for_libpq) | {"client_encoding": "UTF8"}
    raise StorageError(MALFORMED)


def connect(url: Url) -> tuple[Sql, str]:
    """A connection, and its session's token."""
    options, token = read_options(url), os.urandom(8).hex()
    try:
        sql = Sql.connect(autocommit=True, **options)
        try:
            if _claim(sql, token, options):
                _configure(sql, options)
                return sql, token
        except BaseException:
            sql.close()
            raise
        sql.close()
        cause = POOLED
    except (psycopg.Error, ValueError) as error:
        cause = " ".join(str(error).split())
    # Not chained, since psycopg's error holds the password as an attribute.
    raise StorageError(f"{url}: {cause}")


def _claim(sql: Sql, token: str, options: dict[str, Any]) -> bool:
    """Mark the session. False if other clients are seen to share it."""
    claimed = sql.execute(_CLAIM, (token,)).fetchone()
    if claimed is None or claimed[0] == sql.info.backend_pid:
        return claimed is not None
    # There is a proxy. If it pools by transaction, it now lends our idle session to the
    # next client, or gives us another.
    with closing(psycopg.connect(autocommit=True, **options)) as other:
        marks = [each.execute(f"SELECT {MARK}").fetchone() for each in (other, sql)]
    return marks[0] != marks[1] == (token,)


def _configure(sql: Sql, options: dict[str, Any]) -> None:
    settings = _SETTINGS | {"tcp_user_timeout": options["tcp_user_timeout"]}
    for name in ("keepalives_idle", "keepalives_interval", "keepalives_count"):
        settings[f"tcp_{name}"] = options[name]
    sql.execute(_SET, (list(settings), list(settings.values())))
