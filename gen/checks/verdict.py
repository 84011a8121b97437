"""What the checker found out about one graph."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gen.analysis.bounds import Bounds
from gen.analysis.facts import Facts
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph, Waiver
from gen.model.rules import UserRule


class WaiverUse(NamedTuple):
    """A waiver excused a finding. One for the whole graph may be used many times."""

    waiver: Waiver
    # For a finding about an approval: the irreversible step, and the approval's field.
    step: str | None = None
    field: str | None = None


class RuleResult(NamedTuple):
    rule: UserRule
    status: Literal["proved", "waived", "broken", "unproved"]
    assumes_exact_decimals: bool = False  # its proof may rest on Decimal arithmetic
    is_vacuous: bool = False  # no run reaches its `after` or its `at`


class EndsByValues(NamedTuple):
    """No limit bounds a loop through these nodes, but no values can keep it going."""

    nodes: tuple[str, ...]


class HoldsByValues(NamedTuple):
    """A route would break one of our rules at this step, but no values can take one."""

    rule: str
    step: str
    field: str | None = None  # of the approval


@dataclass(frozen=True)
class Verdict:
    facts: Facts
    findings: tuple[Finding, ...]  # the reader's too, in the order of the file
    waiver_uses: frozenset[WaiverUse]
    # Each is `unproved` if another error must be mended first.
    rules: tuple[RuleResult, ...] = ()
    ends_by_values: tuple[EndsByValues, ...] = ()
    holds_by_values: frozenset[HoldsByValues] = frozenset()
    # Whether what holds by values may rest on Decimal arithmetic.
    assumes_exact_decimals: bool = False
    bounds: Bounds | None = None  # of a graph that passes
    endless_calls: tuple[str, ...] = ()  # called graphs that are not known to end
    keeps_nodes: bool = False  # whether it has nodes that only a saved run can be at
    # On every graph that it calls, at any depth. These leave out their own `callees`.
    callees: tuple["Verdict", ...] = ()

    @property
    def graph(self) -> Graph:
        return self.facts.graph

    @property
    def passed(self) -> bool:
        return not any(finding.is_error for finding in self.findings)

    @property
    def max_steps(self) -> int | None:
        return self.bounds.max_steps if self.bounds else None


def unless_waived(graph: Graph, finding: Finding) -> Finding | WaiverUse:
    waiver = graph.waiver(finding.rule, finding.node)
    return WaiverUse(waiver) if waiver else finding
