"""Writing several files so that a failure leaves none of them changed or cut short."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gen.errors import CannotRun

_TEMPORARY = re.compile(r"\.(?P<name>.+)\.\d+\.tmp")
_ATTEMPTS = 20


def write_all(files: Mapping[Path, bytes], remove: Sequence[Path] = ()) -> None:
    """Write each file under a temporary name, and only then rename them all."""
    for parent in {path.parent for path in files}:
        names = {path.name for path in files if path.parent == parent}
        remove_temporaries(list(parent.glob(".*.tmp")), names.__contains__)
    # Not the process id, which two containers that share a folder can both have.
    number = int.from_bytes(os.urandom(3))
    temporaries = {path: path.with_name(f".{path.name}.{number}.tmp") for path in files}
    made: list[Path] = []

    def stage(path: Path) -> None:
        for parent in reversed([p for p in path.parents if not p.exists()]):
            parent.mkdir(exist_ok=True)
            made.append(parent)
        temporaries[path].write_bytes(files[path])

    def rename(path: Path) -> None:
        if not temporaries[path].exists():
            stage(path)
        temporaries[path].replace(path)

    try:
        for path in files:
            _despite_clean_ups(stage, path)
        # Remove first: where case is ignored, `Old.py` and `old.py` are one file.
        for path in remove:
            path.unlink(missing_ok=True)
        for path in files:
            _despite_clean_ups(rename, path)
    except BaseException as error:
        for temporary in temporaries.values():
            with suppress(OSError):
                temporary.unlink()
        for parent in reversed(made):
            with suppress(OSError):  # it is not empty
                parent.rmdir()
        if isinstance(error, OSError):
            raise CannotRun(f"cannot write {path}: {error.strerror}") from None
        raise


def _despite_clean_ups(action: Callable[[Path], None], path: Path) -> None:
    """Another build may remove our temporary file or its empty folder, so try again."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError):
            return action(path)
    return action(path)


def remove_temporaries(paths: Iterable[Path], is_ours: Callable[[str], bool]) -> None:
    """Remove those of the paths that `write_all` made for a file whose name is ours.

    Their writer was probably killed. If it is still at work, it writes them again.
    """
    for path in paths:
        if (match := _TEMPORARY.fullmatch(path.name)) and is_ours(match["name"]):
            with suppress(OSError):  # it is gone already or, on Windows, open
                path.unlink()
