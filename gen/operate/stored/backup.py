"""Copying a file of saved runs as it is at one moment, while programs use it."""

import os
import shlex
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from gen.errors import CannotRun
from gen.operate.stored.runs import Db, open_file
from gen.runtime.sqlite.database import Database, explain

_LOGS = ("-wal", "-shm", "-journal")  # what SQLite keeps beside a database
_BESIDE = (*_LOGS, "-lock")


def back_up(source: Db, destination: Path, replace: bool) -> int:
    """The number of runs copied. The copy appears whole, or not at all."""
    if not isinstance(source, Path):
        dump = ["pg_dump", "--schema", source.schema, "--file", str(destination)]
        raise CannotRun(
            "this copies a SQLite file; for Postgres, which is as safe to copy while in "
            f"use, run: {shlex.join(dump)} DATABASE"
        )
    database = open_file(source).database
    target = Path(os.path.realpath(destination))
    _check_destination(database, destination, target, replace)
    try:
        with tempfile.TemporaryDirectory(".tmp", ".gen-", target.parent) as folder:
            copy = Path(folder, "copy")
            count = database.read(lambda live: _copy(live, copy, source, destination))
            shutil.copymode(database.path, copy)
            if not replace:
                target.touch(exist_ok=False)  # in case it has appeared since the check
            os.replace(copy, target)
        _sync_folder(target.parent)
    except OSError as error:
        raise CannotRun(f"{destination}: {explain(error)}") from error
    return count


def _check_destination(
    database: Database, destination: Path, target: Path, replace: bool
) -> None:
    own = [Path(database.path + suffix) for suffix in ("", *_BESIDE)]
    if target in own or any(_is_same(target, path) for path in own):
        raise CannotRun(f"{destination} is a part of {database.name}: name a new file")
    if target.is_dir():
        raise CannotRun(f"{destination} is a folder: name a new file in it")
    if not target.parent.is_dir():
        raise CannotRun(f"{destination}: there is no folder {target.parent}")
    exists = target.exists()
    for suffix in _BESIDE if exists else _LOGS:
        if Path(f"{target}{suffix}").exists():
            raise CannotRun(
                f"{destination} has a {suffix} file beside it, so a program uses it or "
                "did: name a new file"
            )
    if exists and not replace:
        raise CannotRun(f"{destination} exists: add --force to replace an older backup")
    if exists and not target.is_file():
        raise CannotRun(f"{destination} is not an ordinary file")
    if exists and target.stat().st_size:
        Database(destination)  # refuses a file that holds anything but runs


def _is_same(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _copy(live: sqlite3.Connection, path: Path, source: Path, destination: Path) -> int:
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.execute("PRAGMA fullfsync = ON")
            live.backup(copy)
            # With no log, it is one file, which can be read from a read-only folder.
            copy.execute("PRAGMA journal_mode = DELETE")
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise CannotRun(f"{source} is damaged, so it was not copied")
            return int(copy.execute("SELECT count(*) FROM runs").fetchone()[0])
    except sqlite3.Error as error:
        failed = f"{source} was not copied to {destination}"
        raise CannotRun(f"{failed}: {explain(error)}") from error


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
