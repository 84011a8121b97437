"""All that the test knows of a store. Another store is another class like this one."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta


class Sqlite:
    def __init__(self, folder):
        """An empty store. `address` is what a runner is given."""
        self.address = folder / "runs.db"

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
        return due and datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=due)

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


STORES = {"sqlite": Sqlite}
