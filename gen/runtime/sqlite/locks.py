"""One lock for each run, which dies with the process that holds it.

A lock is one byte of an empty file beside the database, locked by the operating system.
"""

import errno
import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..contract import StorageError

_TAKEN = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)

# POSIX locks belong to the process: they do not keep its threads apart, and closing any
# descriptor of the file drops them all. So a process has one table of what it holds,
# shared by every copy of this module. Its layout is fixed for that reason:
# {"mutex": Lock, "files": {path: (descriptor, offsets held)}}.
_shared: dict[str, Any] = sys.__dict__.setdefault(
    "_gen_run_locks", {"mutex": threading.Lock(), "files": {}}
)

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _test(descriptor: int) -> None:
        _lock(descriptor)
        _unlock(descriptor)

else:

    def _lock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TLOCK, 1)

    def _unlock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_ULOCK, 1)

    def _test(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TEST, 1)

    # A child inherits none of its parent's locks.
    os.register_at_fork(
        after_in_child=lambda: _shared.update(mutex=threading.Lock(), files={})
    )


def offset_of(graph: str, id: str) -> int:
    """40 bits: a clash only makes a run `Busy`, and any file system can seek so far."""
    name = f"{graph}/{id}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(name, digest_size=5).digest())


class LockFile:
    def __init__(self, path: str) -> None:
        self._path = path

    def acquire(self, offset: int) -> bool:
        with self._file(os.O_RDWR | os.O_CREAT) as (descriptor, held):
            if offset in held or not _succeeds(_lock, descriptor, offset):
                return False
            held.add(offset)
            return True

    def release(self, offset: int) -> None:
        with self._file(os.O_RDWR) as (descriptor, held):
            held.discard(offset)
            if held:  # or else closing the file does it
                _succeeds(_unlock, descriptor, offset)

    def is_held(self, offset: int) -> bool:
        if not os.path.exists(self._path):
            return False
        with self._file(os.O_RDONLY) as (descriptor, held):
            return offset in held or not _succeeds(_test, descriptor, offset)

    @contextmanager
    def _file(self, flags: int) -> Iterator[tuple[int, set[int]]]:
        """The file is open for just as long as this process holds a lock in it."""
        with _shared["mutex"]:
            files = _shared["files"]
            try:
                if self._path not in files:
                    files[self._path] = os.open(self._path, flags, 0o666), set()
                yield files[self._path]
            except OSError as error:
                raise StorageError(f"{self._path}: {error.strerror}") from error
            finally:
                if self._path in files and not files[self._path][1]:
                    os.close(files.pop(self._path)[0])


def _succeeds(operation: Any, descriptor: int, offset: int) -> bool:
    os.lseek(descriptor, offset, os.SEEK_SET)
    try:
        operation(descriptor)
    except OSError as error:
        if error.errno not in _TAKEN:
            raise
        return False
    return True
