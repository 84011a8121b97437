"""A spec's file in whatever state: checked, being checked, or broken."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from gen.analysis.facts import Facts
from gen.checks.promises import Promise
from gen.checks.statements import results
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding
from gen.emit import module_file
from gen.project.output import outdated
from gen.project.settings import Settings

Standing = Literal[
    "broken", "unchecked", "checking", "refused", "partly proved", "waived", "proved"
]


@dataclass(frozen=True)
class Spec:
    key: str
    path: Path
    settings: Settings
    name: str
    # These three are of the present text.
    findings: tuple[Finding, ...]  # until it is checked, those so far
    facts: Facts | None  # None if it is broken
    verdict: Verdict | None  # None if it is broken or not yet checked
    last_good: Verdict | None  # on the latest text that was checked and was not broken
    failure: str = ""  # why the checker could not finish

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def is_being_checked(self) -> bool:
        return bool(self.facts and not self.verdict and not self.failure)

    @property
    def drawn(self) -> Facts | None:
        """The present graph, or else the last good one."""
        return self.facts or (self.last_good.facts if self.last_good else None)

    @cached_property
    def results(self) -> list[Promise]:
        """Only ever of the present text."""
        return results(self.verdict) if self.verdict else []

    @cached_property
    def faulty_callees(self) -> list[str]:
        """The graphs that it calls, at any depth, which are refused or cannot be read."""
        if not self.verdict:
            return []
        every = (self.verdict, *self.verdict.callees)
        called = {call.graph.name: None for x in every for call in x.graph.calls}
        passed = {x.graph.name for x in self.verdict.callees if x.passed}
        return [name for name in called if name not in passed]

    @property
    def module(self) -> Path:
        return self.settings.out / f"{self.name}.py"

    def has_stale_code(self) -> bool:
        """Whether its module was built from another text, so that its proofs are not in force."""
        if not (self.verdict and self.verdict.passed and self.module.is_file()):
            return False
        return bool(outdated(self.settings.out, self._module_file))

    @cached_property
    def _module_file(self) -> dict[str, str]:
        assert self.verdict is not None
        return module_file(self.verdict, self.settings.targets, self.settings.runner)

    @property
    def standing(self) -> Standing:
        if not self.facts:
            return "broken"
        if not self.verdict:
            return "unchecked" if self.failure else "checking"
        if not self.verdict.passed:
            return "refused"
        statuses = {result.status for result in self.results}
        if self.faulty_callees or statuses - {"proved", "waived"}:
            return "partly proved"
        every = (self.verdict, *self.verdict.callees)
        return "waived" if any(x.waiver_uses for x in every) else "proved"
