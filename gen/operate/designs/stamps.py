"""Telling that a file or a folder has changed, without reading it."""

import os
import time
from pathlib import Path

_COARSEST_TICK = 2.0  # of a file system's clock, in seconds


def stamp(path: Path) -> object:
    """Two stamps of a path are equal only if it did not change between them.

    Two saves in one tick of the clock look alike, so a fresh file's stamp equals no other.
    """
    try:
        found = os.stat(path)
    except OSError:
        return None
    now = time.time()
    if any(abs(now - x) < _COARSEST_TICK for x in (found.st_mtime, found.st_ctime)):
        return object()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


class Stamps(dict[Path, object]):
    def watch(self, *paths: Path) -> None:
        for path in paths:
            if path not in self:
                self[path] = stamp(path)

    def have_changed(self) -> bool:
        return any(stamp(path) != old for path, old in self.items())
