"""What the checker found out about one graph."""

from dataclasses import dataclass

from gen.analysis.bounds import Bounds
from gen.analysis.facts import Facts
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph, Waiver


@dataclass(frozen=True)
class Verdict:
    facts: Facts
    findings: tuple[Finding, ...]  # the reader's too, in the order of the file
    excused: frozenset[Waiver]  # the waivers that excuse something
    bounds: Bounds | None = None  # of a graph that passes
    endless_calls: tuple[str, ...] = ()  # called graphs that are not known to end

    @property
    def graph(self) -> Graph:
        return self.facts.graph

    @property
    def passed(self) -> bool:
        return not any(finding.is_error for finding in self.findings)

    @property
    def max_steps(self) -> int | None:
        return self.bounds.max_steps if self.bounds else None
