"""Locking bytes of a file, in the best way that each platform offers.

An ordinary POSIX lock belongs to the process, which loses it on closing *any* descriptor
of the file: `shutil.copy` is enough. Linux and macOS also have locks that belong to one
descriptor ("open file description" locks), and the two kinds exclude each other. Windows
has only the second kind, and other systems only the first.
"""

import errno
import os
import struct
import sys
from collections.abc import Callable

Identity = tuple[int, int]  # a file's device and inode

_TAKEN = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)


def identify(path: str | bytes) -> Identity | None:
    """Which file has this name now."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_dev, found.st_ino


if sys.platform == "win32":
    import msvcrt
    import threading

    SHARED, EXCLUSIVE, FREE = -1, msvcrt.LK_NBLCK, msvcrt.LK_UNLCK
    Request = tuple[int, int, int]

    def request(kind: int, start: int, length: int = 1) -> Request:
        return kind, start, length

    class File:
        can_guard = False  # SQLite's own locks are safe here
        _number = -1

        def __init__(self, path: str, create: bool = False) -> None:
            self._number, self.writable = _open(path, create)
            self.identity = identify(path)
            self._mutex = threading.RLock()

        def set(self, wanted: Request) -> bool:
            kind, start, length = wanted
            with self._mutex:
                # A signal handler may have cut in between another call's seek and lock.
                before = os.lseek(self._number, 0, os.SEEK_CUR)
                try:
                    os.lseek(self._number, start, os.SEEK_SET)
                    msvcrt.locking(self._number, kind, length)
                except OSError as error:
                    if error.errno not in _TAKEN:
                        raise
                    return False
                finally:
                    os.lseek(self._number, before, os.SEEK_SET)
            return True

        def is_locked(self, start: int, length: int = 1) -> bool:
            free = self.set((EXCLUSIVE, start, length))
            return not (free and self.set((FREE, start, length)))

        def close(self) -> None:
            number, self._number = self._number, -1
            if number >= 0:
                os.close(number)

        __del__ = close

else:
    import fcntl

    SHARED, EXCLUSIVE, FREE = fcntl.F_RDLCK, fcntl.F_WRLCK, fcntl.F_UNLCK
    Request = bytes

    # C's `struct flock`, and the commands that set and test a descriptor's own locks.
    if sys.platform == "darwin" or "bsd" in sys.platform:
        _OWN = (90, 92) if sys.platform == "darwin" else None
        _KIND = struct.Struct("20xh")
        _pack = struct.Struct("qqihh8x").pack

        def request(kind: int, start: int, length: int = 1) -> Request:
            """A length of 0 reaches to the end of any file."""
            return _pack(start, length, 0, kind, os.SEEK_SET)

    else:
        _OWN = (37, 36) if sys.platform == "linux" else None
        _KIND = struct.Struct("h")
        _pack = struct.Struct("hhqq32x").pack

        def request(kind: int, start: int, length: int = 1) -> Request:
            """A length of 0 reaches to the end of any file."""
            return _pack(kind, os.SEEK_SET, start, length)

    _ALL, _NONE = request(EXCLUSIVE, 0, 0), request(FREE, 0, 0)

    class _Descriptor:
        """One use of `os.open`. It may serve several `File`s in turn."""

        def __init__(self, path: str, create: bool) -> None:
            self.number, self.writable = _open(path, create)
            _descriptors.add(self)
            found = os.fstat(self.number)
            self.identity = found.st_dev, found.st_ino
            self.owns_locks = _OWN is not None
            self.set, self.test = _OWN or (fcntl.F_SETLK, fcntl.F_GETLK)
            try:
                self.meets(_ALL)
            except OSError:  # an old kernel, or a sandbox
                self.owns_locks = False
                self.set, self.test = fcntl.F_SETLK, fcntl.F_GETLK

        def meets(self, wanted: Request) -> bool:
            """Whether another's lock is in the way."""
            found = fcntl.fcntl(self.number, self.test, wanted)
            return bool(_KIND.unpack_from(found)[0] != FREE)

        def close(self) -> None:
            _descriptors.discard(self)
            number, self.number = self.number, -1
            if number >= 0:
                os.close(number)

    _descriptors: set[_Descriptor] = set()
    # Closing one would drop the POSIX locks of other code in this process, such as its
    # own SQLite connection. So it is kept, and used again, until the file has no locks.
    # A signal handler may come here at any moment, so `pop` stands in for a mutex.
    _spare: dict[_Descriptor, bool] = {}

    def _close_spares() -> None:
        for spare in list(_spare):
            if spare.owns_locks and _spare.pop(spare, False):
                if spare.meets(_ALL):
                    _spare[spare] = True
                else:
                    spare.close()

    def _close_inherited() -> None:
        """A child that kept a descriptor would keep its parent's locks alive."""
        _spare.clear()
        for descriptor in list(_descriptors):
            descriptor.close()

    os.register_at_fork(after_in_child=_close_inherited)

    class File:
        """An open file, whose locks end when it is closed or no longer referred to."""

        _descriptor: _Descriptor | None = None

        def __init__(self, path: str, create: bool = False) -> None:
            identity, writable = identify(path), create or os.access(path, os.W_OK)
            for spare in list(_spare):
                usable = spare.identity == identity and spare.writable >= writable
                if usable and _spare.pop(spare, False):
                    break
            else:
                spare = _Descriptor(path, create)
            self._descriptor = spare
            self.identity, self.writable = spare.identity, spare.writable
            # Whether its locks are apart from those that SQLite takes in this process.
            self.can_guard = spare.owns_locks

        def set(self, wanted: Request) -> bool:
            """Take or give up a lock. False if another's is in the way."""
            descriptor = self._descriptor
            assert descriptor is not None
            try:
                fcntl.fcntl(descriptor.number, descriptor.set, wanted)
            except OSError as error:
                if error.errno not in _TAKEN:
                    raise
                return False
            return True

        def is_locked(self, start: int, length: int = 1) -> bool:
            """Whether another holds any of these bytes. Asking takes no lock."""
            assert self._descriptor is not None
            return self._descriptor.meets(request(EXCLUSIVE, start, length))

        def close(self) -> None:
            descriptor, self._descriptor = self._descriptor, None
            if descriptor is not None and descriptor.number >= 0:
                if descriptor.owns_locks:
                    fcntl.fcntl(descriptor.number, descriptor.set, _NONE)
                _spare[descriptor] = True
                _close_spares()

        def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
            if not exiting():  # by then, this module's names may be gone
                self.close()


def _open(path: str, create: bool) -> tuple[int, bool]:
    """A descriptor, and whether it can write, as an exclusive lock requires."""
    try:
        return os.open(path, os.O_RDWR | os.O_CREAT * create, 0o666), True
    except OSError as error:
        if create or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return os.open(path, os.O_RDONLY), False
