"""Which specs there are at some paths, as files come and go and settings change."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from gen.errors import CannotRun
from gen.operate.designs.background import Background
from gen.operate.designs.stamps import Stamps
from gen.project.selection import Selection, default_projects, select
from gen.project.settings import PYPROJECT, Settings, pyproject_folders
from gen.project.specs import bytes_of, find_specs, is_code

_NODES = re.compile(rb"""\bnodes["']?\s*:""")
_QUICK = 0.1  # the seconds of work that a page may wait for
_LEAST_REST, _REST_FOR_EACH_SECOND = 0.5, 10


class Listing(NamedTuple):
    selections: Sequence[Selection] = ()
    problems: Sequence[str] = ()  # why some specs may be missing
    # How many YAML and JSON files were passed over, as they are no specs.
    others: int = 0
    is_ready: bool = True  # or else the first search is still going on


def error_in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


class SpecFiles:
    """A small tree is searched as soon as it changes, and a large one in the background."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._listing, self._stamps = Listing(is_ready=False), Stamps()
        self._seen: set[Path] = set()
        self._is_quick = False
        self._lock, self._background = Lock(), Background(self._search)

    def listing(self, seconds: float | None) -> Listing:
        """`seconds` is how long to wait for the first search."""
        with self._lock:
            if self._is_quick and self._stamps.have_changed():
                self._background.wait()
                self._search()
            else:
                self._background.start_if_due()
        if not self._listing.is_ready:
            self._background.wait(seconds)
        return self._listing

    def _search(self) -> float:
        began, work = time.monotonic(), time.thread_time()
        problems: list[str] = []
        found = list(self._select(problems))
        kept = [x._replace(files=self._specs_among(x)) for x in found]
        files = {file for x in kept for file in x.files}
        self._seen |= files
        folders = {Path(), *(file.parent for file in files)}
        stamps = Stamps()
        stamps.watch(*self._paths, *folders, *(p for x in kept for p in x.paths))
        # If the working folder is gone, that is among the problems already.
        with suppress(OSError):
            stamps.watch(
                *(r / PYPROJECT for x in folders for r in pyproject_folders(x))
            )
        others = len({file for x in found for file in x.files} - files)
        self._listing = Listing(kept, list(dict.fromkeys(problems)), others)
        self._stamps, self._is_quick = stamps, time.thread_time() - work < _QUICK
        return max(_LEAST_REST, (time.monotonic() - began) * _REST_FOR_EACH_SECOND)

    def _select(self, problems: list[str]) -> Iterator[Selection]:
        """Where the search fails, as when settings are half written, the last one stands."""
        paths = [path for path in self._paths if not is_code(path)]
        last = self._listing.selections
        try:
            yield from select(paths) if paths else self._defaults(problems)
        except (CannotRun, OSError) as error:
            problems.append(error_in_words(error))
            faults = {path: _fault(path) for path in paths}
            problems += filter(None, faults.values())
            sound = [path for path in paths if not faults[path]]
            yield from (x for x in last if not paths or any(map(faults.get, x.paths)))
            try:
                yield from select(sound) if sound else ()
            except (CannotRun, OSError) as later:
                problems.append(error_in_words(later))

    def _defaults(self, problems: list[str]) -> list[Selection]:
        """A project with only LangGraph code needs no `specs` folder."""
        found = []
        for settings in [] if self._paths else default_projects():
            there = [path for path in settings.specs if path.exists()]
            if settings.specs != (Path(os.path.normpath(settings.root / "specs")),):
                missing = (x for x in settings.specs if x not in there)
                where = settings.root / PYPROJECT
                problems += (
                    f"{x} does not exist, and {where} lists it" for x in missing
                )
            found.append(Selection(settings, [*settings.specs], find_specs(there)))
        return found

    def _specs_among(self, selection: Selection) -> list[Path]:
        """A folder of code also holds such files as `package.json`."""
        known = {*self._paths, *self._seen}
        return [
            x for x in selection.files if x in known or _is_spec(x, selection.settings)
        ]


def _fault(path: Path) -> str | None:
    try:
        select([path])
    except (CannotRun, OSError) as error:
        return error_in_words(error)
    return None


def _is_spec(file: Path, settings: Settings) -> bool:
    try:
        return settings.lists(file) or bool(
            file.is_file() and _NODES.search(bytes_of(file))
        )
    except OSError:
        return True  # so that the page says why it cannot be read
