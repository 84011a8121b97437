"""What an administrator does to a database, behind its runners' backs."""

import sqlite3
import time
from contextlib import closing

import psycopg


def until(is_so, what="it"):
    deadline = time.monotonic() + 60
    while not (result := is_so()):
        assert time.monotonic() < deadline, f"waited a minute for {what}"
        time.sleep(0.002)
    return result


def query(url, text, values=None):
    """The rows of a statement, on a connection of its own."""
    with psycopg.connect(url.partition("?")[0], autocommit=True) as connection:
        cursor = connection.execute(text, values)
        return cursor.fetchall() if cursor.description else None


def execute(where, statement):
    """In a store of either kind. `{runs}` stands for its table."""
    if isinstance(where, str):
        query(where, statement.format(runs=f"{schema_of(where)}.runs"))
        return
    with closing(sqlite3.connect(where)) as db, db:
        db.execute(statement.format(runs="runs"))


def schema_of(url):
    return url.rpartition("schema=")[2]


def sessions(url):
    """The ids of the server's processes that serve this URL."""
    text = "SELECT pid FROM pg_stat_activity WHERE application_name = %s"
    return [pid for (pid,) in query(url, text, (schema_of(url),))]


def cut(url):
    """End every session of this URL, as a failing network would."""
    ended = set(sessions(url))
    query(url, "SELECT pg_terminate_backend(x) FROM unnest(%s::int[]) x", ([*ended],))
    until(lambda: not ended & set(sessions(url)), "the sessions to end")


def outlive(where):
    """Wait for a server to notice that its clients have died. A file knows at once."""
    if isinstance(where, str):
        until(lambda: not sessions(where), "the sessions to end")
