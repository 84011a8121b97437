"""The designs at some paths, as they are on disk now. Any thread may ask, and often."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding
from gen.diagnostics.rules import READING
from gen.errors import CannotRun
from gen.operate.designs.audits import Audits
from gen.operate.designs.checking import Round, sources_of
from gen.operate.designs.spec import Spec
from gen.operate.designs.spec_files import Listing, SpecFiles, error_in_words
from gen.project.selection import Selection, innermost
from gen.project.settings import Settings
from gen.project.specs import load

_Wanted = Callable[[Spec], bool]


class Contents(NamedTuple):
    specs: list[Spec]
    listing: Listing


class Catalog:
    """Asking costs a few `stat` calls, and gives the same verdicts until a file changes."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.audits = Audits(paths)
        self._files, self._lock = SpecFiles(paths), Lock()
        self._round = Round()
        self._listing: Listing | None = None  # that the round was made from
        self._contents = Contents([], Listing())
        # Both outlive a file, which an editor may remove for a moment as it saves.
        self._last_good: dict[Path, Verdict] = {}
        self._paths_by_key: dict[str, Path] = {}

    def of_graph(self, name: str, db: object = None) -> Spec | None:
        """The spec that a saved run of this graph follows.

        Of several with the name, that of the innermost project whose folder holds `db`.
        """
        specs = self.specs(lambda spec: spec.name == name)
        found = [x for x in specs if x.name == name and x.last_good]
        if found[1:]:
            project = innermost((x.settings for x in found), db)
            found = [x for x in found if x.settings == project]
        return found[0] if len(found) == 1 else None

    def spec(self, key: str, seconds: float | None = None) -> Spec | None:
        """An address with an earlier key still works, as after the graph is renamed."""

        def has_key(spec: Spec) -> bool:
            return spec.path == self._paths_by_key.get(key)

        return next(filter(has_key, self.specs(has_key, seconds)), None)

    def specs(self, wait_for: _Wanted, seconds: float | None = None) -> list[Spec]:
        return self.contents(wait_for, seconds).specs

    def contents(self, wait_for: _Wanted, seconds: float | None = None) -> Contents:
        """Every spec, once those to wait for are checked or the seconds are up."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            listing = self._files.listing(seconds)
            with self._lock:
                self._refresh(listing)
                contents, jobs = self._contents, self._round.unfinished.values()
            seconds = deadline and max(0, deadline - time.monotonic())
            awaited = (x for x in contents.specs if x.is_being_checked and wait_for(x))
            if seconds == 0 or not any(awaited):
                return contents
            wait(jobs, seconds, FIRST_COMPLETED)

    def _refresh(self, listing: Listing) -> None:
        if listing == self._listing and not self._round.is_out_of_date():
            return
        round, problems = Round(self._round), [*listing.problems]
        specs: dict[Path, Spec] = {}
        for selection in listing.selections:
            try:
                for spec in self._load(selection, round):
                    # A spec that another project calls is shown as its own project sees it.
                    if spec.path not in specs or spec.path in selection.files:
                        specs[spec.path] = spec
            except (CannotRun, OSError) as error:
                problems.append(error_in_words(error))
        round.finish()
        self._round, self._listing = round, listing
        self._contents = Contents(
            self._with_keys(specs), listing._replace(problems=problems)
        )

    def _with_keys(self, specs: dict[Path, Spec]) -> list[Spec]:
        """One that has not changed stays the same object, with all that it has worked out."""
        uses = Counter(x.name for x in specs.values())
        old = {x: x for x in self._contents.specs}
        keyed = [
            replace(x, key=x.name) if uses[x.name] == 1 else x for x in specs.values()
        ]
        self._paths_by_key |= {x.path.as_posix(): x.path for x in keyed}
        self._paths_by_key |= {x.key: x.path for x in keyed}
        return [old.get(x, x) for x in keyed]

    def _load(self, selection: Selection, round: Round) -> Iterator[Spec]:
        settings = selection.settings
        files = [*filter(os.path.lexists, selection.files)]
        round.stamps.watch(*selection.files, *settings.specs)
        project = load(files, settings.specs, round.read, round.check)
        verdicts = {Path(x.graph.source.path): x for x in project.verdicts}
        findings: dict[Path, list[Finding]] = {x: [] for x in (*files, *verdicts)}
        for finding in project.findings:
            findings.setdefault(Path(finding.source.path), []).append(finding)
        for path, own in findings.items():
            yield self._spec(path, settings, tuple(own), verdicts.get(path), round)

    def _spec(
        self,
        path: Path,
        settings: Settings,
        findings: tuple[Finding, ...],
        verdict: Verdict | None,
        round: Round,
    ) -> Spec:
        """`verdict` is a stand-in if the round could not finish its check."""
        good, key = self._last_good.get(path), path.as_posix()
        if not verdict or any(x.is_error and x.rule in READING for x in findings):
            named = good or verdict
            name = named.graph.name if named else path.stem
            return Spec(key, path, settings, name, findings, None, None, good)
        facts, sources = verdict.facts, sources_of(verdict.facts)
        spec = Spec(key, path, settings, facts.graph.name, findings, facts, None, good)
        if failure := next(filter(None, map(round.failures.get, sources)), None):
            return replace(spec, failure=failure)
        if any(source in round.unfinished for source in sources):
            return spec
        good = self._last_good[path] = good if good and good == verdict else verdict
        return replace(spec, verdict=good, last_good=good)
