"""The designs at some paths, as they are on disk now. Any thread may ask, and often."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding
from gen.diagnostics.rules import READING
from gen.errors import CannotRun
from gen.operate.checking import Round, sources_of
from gen.operate.stamps import Stamps
from gen.project.selection import Selection, select
from gen.project.settings import Settings
from gen.project.specs import Read, load


class Design(NamedTuple):
    """A spec that can be read, or that could earlier. It may be refused."""

    key: str  # names it in an address: its graph's name, or if others have that, its path
    path: Path
    # The PRESENT verdict if `is_current`. If not, the spec on disk is broken, and this is
    # the LAST GOOD one: draw it and say so, but never call it proved or act on it.
    verdict: Verdict
    is_current: bool
    settings: Settings  # of its project


class Spec(NamedTuple):
    """A spec's file in whatever state: checked, being checked, or broken."""

    key: str
    path: Path
    settings: Settings
    name: str
    findings: tuple[
        Finding, ...
    ]  # of the present text; while it is checked, those so far
    facts: Facts | None  # of the present text; None if that is broken
    verdict: Verdict | None  # on the present text; None if broken or being checked
    last_good: Verdict | None  # on the latest text that was not broken

    @property
    def is_being_checked(self) -> bool:
        return self.facts is not None and self.verdict is None


class Catalog:
    """Asking costs a few `stat` calls, and gives the same verdicts until a file changes."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._lock = Lock()
        self._round, self._stamps = Round(), Stamps()
        self._specs: dict[Path, Spec] = {}
        self._last_good: dict[Path, Verdict] = {}
        self._selections: list[Selection] | None = None

    def designs(self) -> dict[str, Design]:
        """By key. It waits for every check; `design` and `of_graph` wait only for one."""
        return {x.key: x for x in self._designs(lambda spec: True)}

    def design(self, key: str) -> Design | None:
        return next(self._designs(lambda spec: spec.key == key), None)

    def of_graph(self, name: str) -> Design | None:
        """The spec that a saved run of this graph follows. None if several have the name."""
        found = list(self._designs(lambda spec: spec.name == name))
        return found[0] if len(found) == 1 else None

    def _designs(self, is_wanted: Callable[[Spec], bool]) -> Iterator[Design]:
        for x in filter(is_wanted, self.specs(is_wanted)):
            if x.last_good:
                yield Design(x.key, x.path, x.last_good, bool(x.verdict), x.settings)

    def specs(
        self, wait_for: Callable[[Spec], bool], seconds: float = 1e6
    ) -> list[Spec]:
        """All of them, once those to wait for are checked or the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            with self._lock:
                self._refresh()
                specs, jobs = [*self._specs.values()], self._round.unfinished.values()
            left = deadline - time.monotonic()
            if left <= 0 or not any(x.is_being_checked and wait_for(x) for x in specs):
                return specs
            wait(jobs, left, FIRST_COMPLETED)

    def _refresh(self) -> None:
        try:
            selections = select(self.paths)
        except (CannotRun, OSError):
            selections = []
        jobs = self._round.unfinished.values()
        if selections == self._selections and not (
            any(job.done() for job in jobs) or self._stamps.have_changed()
        ):
            return
        round, self._stamps = Round(self._round), Stamps()
        specs = {x.path: x for each in selections for x in self._load(each, round)}
        round.finish()
        uses = Counter(x.name for x in specs.values())
        for path, spec in specs.items():
            spec = spec._replace(key=spec.name) if uses[spec.name] == 1 else spec
            specs[path] = self._specs[path] if self._specs.get(path) == spec else spec
        self._specs, self._round, self._selections = specs, round, selections

    def _load(self, selection: Selection, round: Round) -> Iterator[Spec]:
        settings, _, files = selection

        def read(file: Path) -> Read:
            self._stamps.watch(file, file.parent)
            return round.read(file)

        project = load(files, settings.specs, read, round.check)
        verdicts = {Path(x.graph.source.path): x for x in project.verdicts}
        findings: dict[Path, list[Finding]] = {x: [] for x in (*files, *verdicts)}
        for finding in project.findings:
            findings.setdefault(Path(finding.source.path), []).append(finding)
        for path, own in findings.items():
            verdict, facts = verdicts.get(path), None
            if verdict and not any(x.is_error and x.rule in READING for x in own):
                facts = verdict.facts
            sources = sources_of(facts) if facts else ()
            if verdict and facts and round.unfinished.keys().isdisjoint(sources):
                if self._last_good.get(path) != verdict:
                    self._last_good[path] = verdict
                checked = self._last_good[path]
            else:
                checked = None
            good = self._last_good.get(path)
            named = verdict if facts else good or verdict
            name = named.graph.name if named else path.stem
            yield Spec(
                path.as_posix(), path, settings, name, tuple(own), facts, checked, good
            )
