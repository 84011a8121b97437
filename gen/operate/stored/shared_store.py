"""One store for a program that stays up while its file of runs comes and goes."""

import threading
import time
import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path

from gen.errors import CannotRun
from gen.operate.stored.runs import Db, open_store
from gen.runtime.durable.store import NothingSaved, Store
from gen.runtime.sqlite.files import Identity, identify

_WATCH_EVERY = 0.1  # seconds


class NoRunsYet(CannotRun):
    """Nothing has been saved there so far."""


class SharedStore:
    """Threads may share it. It never creates or upgrades a store."""

    def __init__(self, db: Db) -> None:
        self._db, self._mutex = db, threading.Lock()
        self._store: Store | None = None
        self._file: Identity | None = None
        if isinstance(db, Path):
            watch = partial(self._watch, weakref.ref(self))
            threading.Thread(target=watch, name="gen store", daemon=True).start()

    def get(self) -> Store:
        """Ask again for each task. Raises `NoRunsYet` or `StorageError`."""
        with self._mutex:
            self._drop_if_moved()
            if self._store is None:
                self._store = self._open()
            return self._store

    def _drop_if_moved(self) -> None:
        if (
            isinstance(self._db, Path)
            and (file := identify(str(self._db))) != self._file
        ):
            self._store, self._file = None, file

    @staticmethod
    def _watch(reference: "weakref.ref[SharedStore]") -> None:
        """No program can open a new file while the old one is open, so let go unasked."""
        while (shared := reference()) is not None:
            with shared._mutex, suppress(OSError):
                shared._drop_if_moved()
            del shared
            time.sleep(_WATCH_EVERY)

    def _open(self) -> Store:
        try:
            return open_store(self._db)
        except (CannotRun, NothingSaved):
            raise NoRunsYet(f"No runs have been saved in `{self._db}` yet.") from None
