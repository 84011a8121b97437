"""Locks that stand in for SQLite's own, which a process loses by copying the files.

| SQLite's lock tells other processes | what does so if it is lost |
| --- | --- |
| not to delete the log (`-wal`), or reset its index (`-shm`) | the same bytes, locked again |
| not to move the log into the file under a reader | the same, during each read |
| not to write, or open or close the file, just now | a byte of ours, for gen's processes |

The first two rest on the offsets in SQLite's "WAL-mode File Format", which every version
must keep in order to share a file with the others.
"""

import hashlib
import time

from .files import EXCLUSIVE, FREE, SHARED, File, Request, identify, request

PATIENCE = 60.0  # seconds to wait for another writer
OUT_OF_PATIENCE = f"another program has been writing for {PATIENCE:.0f} seconds"

_DATABASE_IN_USE = request(SHARED, 0x40000002, 510)
_INDEX_IN_USE = request(SHARED, 128)
_READING = request(SHARED, 123), request(FREE, 123)
# Ours lie far beyond SQLite's, and beyond the end of any database.
_SPAN = 1 << 40
_OPENING = request(EXCLUSIVE, _SPAN), request(FREE, _SPAN)
_WRITING = request(EXCLUSIVE, _SPAN + 2), request(FREE, _SPAN + 2)
RUNS = 2 * _SPAN  # where the runs' locks begin
_PARTNERS = 4 * _SPAN


class Unusable(Exception):
    """The file must not be used now, for the reason given."""


class Guard:
    """One connection's locks. It does nothing on a platform that cannot have them."""

    def __init__(self, path: str) -> None:
        self._path = path
        file = File(path)
        self._database = file if file.can_guard else None
        self._writable = self._database if file.writable else None
        self._index: File | None = None

    def begin_opening(self, patience: float) -> None:
        """Refuse a database and a log that others are using with different partners.

        SQLite finds the log by the database's name. With two names for one database, or a
        new one under the old name, it would miss saves or apply another file's.
        """
        if self._database is None:
            return
        if self._writable is not None:
            _wait_for(self._writable, _OPENING[0], patience)
        if _has_other_partner(self._database, self._log_mark()):
            raise Unusable(
                "the file is still open under another name, or with a -wal or -shm file "
                "that has been removed: stop the programs that use it"
            )
        try:
            index = File(f"{self._path}-shm")
        except FileNotFoundError:
            return
        if _has_other_partner(index, self._database_mark()):
            raise Unusable(
                "the file was replaced or removed, and the old one is still open: "
                "stop the programs that use it"
            )

    def end_opening(self, has_log: bool) -> None:
        if self._database is not None and has_log:
            self._index = File(f"{self._path}-shm")
            _wait_for(self._database, _DATABASE_IN_USE)
            _wait_for(self._index, _INDEX_IN_USE)
            self._database.set(request(SHARED, self._log_mark()))
            self._index.set(request(SHARED, self._database_mark()))
        if self._writable is not None:
            self._writable.set(_OPENING[1])

    def _log_mark(self) -> int:
        return _mark(identify(f"{self._path}-wal"), identify(f"{self._path}-shm"))

    def _database_mark(self) -> int:
        return _mark(self._database.identity if self._database else None)

    def begin(self, writes: bool) -> None:
        file, locks = (self._writable, _WRITING) if writes else (self._index, _READING)
        if file is not None and not file.set(locks[0]):
            _wait_for(file, locks[0])

    def end(self, writes: bool) -> None:
        file, locks = (self._writable, _WRITING) if writes else (self._index, _READING)
        if file is not None:
            file.set(locks[1])

    def begin_closing(self) -> None:
        """Let the last connection move the log into the file, unless one is opening."""
        if self._writable is not None and self._writable.set(_OPENING[0]):
            self._writable.set(request(FREE, 0, _SPAN))

    def close(self) -> None:
        for file in (self._index, self._database):
            if file is not None:
                file.close()


def _mark(*files: tuple[int, int] | None) -> int:
    """The byte that stands for these files. A device's number may differ by container."""
    inodes = repr([file and file[1] for file in files]).encode()
    return _PARTNERS + 1 + int.from_bytes(hashlib.sha256(inodes).digest()[:5])


def _has_other_partner(file: File, mark: int) -> bool:
    below = file.is_locked(_PARTNERS, mark - _PARTNERS)
    return below or file.is_locked(mark + 1, _SPAN)


def _wait_for(file: File, wanted: Request, patience: float = PATIENCE) -> None:
    deadline, pause = time.monotonic() + patience, 0.0002
    while not file.set(wanted):
        if time.monotonic() > deadline:
            raise TimeoutError(OUT_OF_PATIENCE)
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
