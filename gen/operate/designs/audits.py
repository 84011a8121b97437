"""The LangGraph graphs at some paths, audited again in the background as files are saved."""

import atexit
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import NamedTuple

from gen.errors import CannotRun
from gen.langgraph.audit import require_python
from gen.langgraph.python.files import MAX_BYTES, PassedOver, python_files
from gen.langgraph.reading import may_build_graph
from gen.operate.designs.audit_report import Audited, Report
from gen.operate.designs.background import Background
from gen.operate.designs.spec_files import error_in_words
from gen.operate.designs.stamps import stamp
from gen.project.specs import is_code

_PROGRAM = "from gen.operate.designs.audit_report import main; main()"
_MANY_FILES = 100  # with more, a saved file is audited alone before all of them are
_LEAST_REST, _REST_FOR_EACH_SECOND = 0.2, 10
_REST_AFTER_A_FAILURE = 5


class Findings(NamedTuple):
    graphs: Sequence[Audited] = ()
    passed_over: Sequence[PassedOver] = ()
    problems: Sequence[str] = ()
    # False while the code is being read, for the first time or again.
    is_current: bool = False


class _File(NamedTuple):
    stamp: object
    digest: bytes
    may_build: bool


class Audits:
    """A process of its own does the audit, which can take minutes and would slow the pages."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths or [Path()]
        self._findings = Findings()
        self._files: dict[Path, _File] = {}
        self._audited: dict[Path, bytes] | None = None  # the digests that it is about
        self._faults: dict[Path, str] = {}  # why each path cannot be audited, if so
        self._imported: list[Path] = []  # from outside the paths
        self._background = Background(self._try_look)

    def findings(self, seconds: float | None = 0) -> Findings:
        """What is known, after waiting at most so long for a look that is under way."""
        has_changed = any(map(self._differs, self._shown()))
        self._background.start_if_due(hurry=has_changed)
        if seconds != 0 and (has_changed or not self._findings.is_current):
            self._background.wait(seconds)
        found = self._findings
        is_stale = has_changed and any(map(self._differs, self._shown()))
        return found._replace(is_current=False) if is_stale else found

    def _shown(self) -> set[Path]:
        return {Path(graph.path) for graph in self._findings.graphs}

    def _differs(self, path: Path) -> bool:
        return self._file(path).digest != (self._audited or {}).get(path)

    def _file(self, path: Path) -> _File:
        now, known = stamp(path), self._files.get(path)
        if known is None or known.stamp != now:
            data = b""
            with suppress(OSError):
                if path.is_file():
                    with path.open("rb") as stream:
                        data = stream.read(MAX_BYTES + 1)
            may_build = may_build_graph(data.decode(errors="replace"))
            known = self._files[path] = _File(
                now, hashlib.sha256(data).digest(), may_build
            )
        return known

    def _try_look(self) -> float:
        try:
            return self._look()
        except OSError as error:
            problem = f"the Python files cannot be audited: {error_in_words(error)}"
            self._findings, self._audited = Findings((), (), [problem], True), None
            return _REST_AFTER_A_FAILURE

    def _look(self) -> float:
        began = time.monotonic()
        faults = {x: _fault(x) for x in self._paths if x.is_dir() or is_code(x)}
        paths = [path for path, fault in faults.items() if not fault]
        listed = [*_code_at(paths)]
        digests = {x: self._file(x).digest for x in (*listed, *self._imported)}
        rest = max(_LEAST_REST, (time.monotonic() - began) * _REST_FOR_EACH_SECOND)
        is_same = digests == self._audited and faults == self._faults
        if is_same and self._findings.is_current:
            return rest
        self._faults = faults
        self._findings = self._findings._replace(is_current=False)
        building = [x for x in listed if self._files[x].may_build]
        if len(listed) > _MANY_FILES:
            self._preview([x for x in building if self._differs(x)], digests)
        is_needed = building or self._findings.graphs or any(map(is_code, paths))
        report = self._audit(paths, digests) if is_needed else Report([], [], [])
        if report is None:
            return 0
        real = set(map(os.path.realpath, listed)) if report.read else set()
        self._imported = [x for x in report.read if str(x) not in real]
        self._audited = {
            x: digests.get(x) or self._file(x).digest
            for x in (*listed, *self._imported)
        }
        problems = list(filter(None, [*faults.values(), report.problem]))
        self._findings = Findings(
            self._kept(report), report.passed_over, problems, True
        )
        return rest

    def _preview(self, saved: list[Path], digests: dict[Path, bytes]) -> None:
        if saved and (report := self._audit(saved, digests)):
            others = [x for x in self._findings.graphs if Path(x.path) not in saved]
            fresh = [x for x in self._kept(report) if Path(x.path) in saved]
            graphs = sorted([*others, *fresh], key=lambda x: x.path)
            self._findings = self._findings._replace(graphs=graphs)

    def _kept(self, report: Report) -> list[Audited]:
        """Its graphs, and the last good ones of each file that no longer parses."""
        faults = dict(report.passed_over)
        old = (x for x in self._findings.graphs if x.path in faults)
        kept = [x._replace(broken=faults[x.path]) for x in old]
        return sorted([*report.graphs, *kept], key=lambda x: x.path)

    def _audit(self, paths: list[Path], digests: dict[Path, bytes]) -> Report | None:
        """None if the file of a graph on show is saved meanwhile, so that it is in vain."""
        command = [sys.executable, "-P", "-c", _PROGRAM, *map(str, paths)]
        shown = self._shown() & digests.keys()
        with Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as child:
            atexit.register(child.kill)
            try:
                while all(self._file(x).digest == digests[x] for x in shown):
                    with suppress(TimeoutExpired):
                        return _report(
                            *child.communicate(timeout=_LEAST_REST), child.returncode
                        )
            finally:
                child.kill()
                atexit.unregister(child.kill)
        return None


def _fault(path: Path) -> str:
    try:
        require_python([path])
    except CannotRun as error:
        return str(error)
    return "" if path.exists() else f"{path} does not exist"


def _code_at(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        yield from python_files(path) if path.is_dir() else [path]


def _report(out: bytes, errors: bytes, status: int) -> Report:
    if status == 0:
        report: Report = pickle.loads(out)
        return report
    cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
    return Report([], [], [], f"`gen audit` failed: {cause or f'status {status}'}")
