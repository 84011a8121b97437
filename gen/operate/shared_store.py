"""One store for a program that stays up while its file of runs comes and goes."""

import threading
from pathlib import Path

from gen.errors import CannotRun
from gen.operate.saved_runs import Db, open_store
from gen.runtime.durable.store import NothingSaved, Store
from gen.runtime.sqlite.files import Identity, identify


class NoRunsYet(CannotRun):
    """Nothing has been saved there so far."""


class SharedStore:
    """Threads may share it. It never creates or upgrades a store."""

    def __init__(self, db: Db) -> None:
        self._db, self._mutex = db, threading.Lock()
        self._store: Store | None = None
        self._file: Identity | None = None

    def get(self) -> Store:
        """Ask again for each task. Raises `NoRunsYet` or `StorageError`."""
        with self._mutex:
            file = identify(str(self._db)) if isinstance(self._db, Path) else None
            if self._store is None or file != self._file:
                self._store = None  # an old file must be closed before a new one opens
                self._store, self._file = self._open(), file
            return self._store

    def _open(self) -> Store:
        try:
            return open_store(self._db)
        except (CannotRun, NothingSaved):
            raise NoRunsYet(f"No runs have been saved in `{self._db}` yet.") from None
