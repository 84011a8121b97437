"""All that the test knows of a store. Another store is another class like this one."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import psycopg

from tests.postgres.admin import schema_of, until


def _moment(due):
    return due and datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=due)


_QUEUED = """
    SELECT queue, since FROM {0}runs WHERE id = {1} AND queue IS NOT NULL
    UNION ALL SELECT part.queue, part.since FROM {0}runs JOIN {0}parts AS part ON run = key
    WHERE id = {1} AND part.queue IS NOT NULL
"""


def _waits(rows):
    return {(queue.split()[1], _moment(since)) for queue, since in rows}


class Sqlite:
    targets = ()  # that its code is built for

    def __init__(self, folder, server):
        """An empty store. `address` is what a runner is given."""
        self.address = folder / "runs.db"

    def close(self):
        pass

    def outlive(self, pid):
        """Wait until the locks of a process that has died are gone."""

    def stored(self, id):
        """Everything that is stored for a run, to tell whether it has been touched."""
        if not self.address.exists():
            return None
        with self._reading() as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                return None
            run = db.execute("SELECT * FROM runs WHERE id = ?", (id,)).fetchone()
            return run and [run] + [
                db.execute(f"SELECT * FROM {table} WHERE run = ?", run[:1]).fetchall()
                for table in ("history", "parts")
            ]

    def due(self, id):
        """The time under which the store has indexed a run, if any."""
        with self._reading() as db:
            [due] = db.execute("SELECT due FROM runs WHERE id = ?", (id,)).fetchone()
        return _moment(due)

    def queued(self, id):
        """The status and the start of each wait that the store has indexed for a run."""
        with self._reading() as db:
            return _waits(db.execute(_QUEUED.format("", ":id"), {"id": id}))

    def _reading(self):
        return closing(sqlite3.connect(f"{self.address.as_uri()}?mode=ro", uri=True))

    def copy(self):
        """What a careless backup does, from within the application's process."""
        backup = self.address.parent / "backup"
        backup.mkdir(exist_ok=True)
        for path in self.address.parent.glob(f"{self.address.name}*"):
            if path.is_file():
                shutil.copy(path, backup)

    @staticmethod
    def watch_saves(reach):
        """From now on, call `reach(moment)` before, within and after each save."""

        class Watched(sqlite3.Connection):
            saving = False

            def execute(self, query, *values):
                if query == "COMMIT":
                    return self.commit()
                if query.startswith(("INSERT", "UPDATE", "DELETE")):
                    self.reach("between rows" if self.saving else "before")
                    self.saving = True
                return super().execute(query, *values)

            def executemany(self, query, rows):
                for row in rows:
                    self.execute(query, row)

            def __exit__(self, error, *rest):
                self.rollback() if error else self.commit()

            def commit(self):
                saved, self.saving = self.saving, False
                if saved:
                    self.reach("uncommitted")
                super().commit()
                if saved:
                    self.reach("committed")

            def reach(self, moment):
                try:
                    reach(moment)
                except BaseException:
                    self.rollback()  # as the death of the process would
                    raise

        connect = sqlite3.connect
        sqlite3.connect = lambda *args, **more: connect(*args, **more, factory=Watched)


class Postgres:
    targets = ("postgres",)

    def __init__(self, folder, server):
        self._folder, self._url = folder, server.new_url()
        self._schema, self._pg_dump = schema_of(self._url), server.pg_dump
        self._sql = psycopg.connect(server.url, autocommit=True)

    def __getstate__(self):
        return self.__dict__ | {"_sql": None}

    @property
    def address(self):
        """The server knows each session by the process that it serves."""
        return f"{self._url}&application_name={os.getpid()}"

    def close(self):
        with self._sql:
            self._sql.execute(f"DROP SCHEMA IF EXISTS {self._schema} CASCADE")

    def outlive(self, pid):
        text = f"SELECT 1 FROM pg_stat_activity WHERE application_name = '{pid}'"
        until(lambda: not self._sql.execute(text).fetchall())

    def _rows(self, table, rest, *values):
        text = f"SELECT * FROM {self._schema}.{table} WHERE {rest} ORDER BY 1, 2"
        with suppress(psycopg.errors.UndefinedTable):
            return self._sql.execute(text, values).fetchall()

    def stored(self, id):
        if not (run := self._rows("runs", "id = %s", id.encode())):
            return None
        return run + [
            self._rows(x, "run = %s", run[0][0]) for x in ("history", "parts")
        ]

    def due(self, id):
        text = f"SELECT due FROM {self._schema}.runs WHERE id = %s"
        return _moment(*self._sql.execute(text, (id.encode(),)).fetchone())

    def queued(self, id):
        text = _QUEUED.format(f"{self._schema}.", "%(id)s")
        return _waits(self._sql.execute(text, {"id": id.encode()}))

    def copy(self):
        dump = [self._pg_dump, "--no-sync", "--file", self._folder / "backup"]
        dump += [
            "--schema",
            self._schema,
            "--schema",
            "public",
        ]  # ours may not be there
        subprocess.run([*dump, self._url.partition("?")[0]], check=True)

    @staticmethod
    def watch_saves(reach):
        """A save is one statement, so it has no moments within."""
        execute = psycopg.Cursor.execute

        def watched(cursor, query, *values, **options):
            if not os.fsencode(query).startswith(b"WITH run AS"):
                return execute(cursor, query, *values, **options)
            reach("before")
            result = execute(cursor, query, *values, **options)
            reach("committed")
            return result

        psycopg.Cursor.execute = watched


STORES = {"sqlite": Sqlite, "postgres": Postgres}
