"""How the view `/design` names findings, and steps through a selected one."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.diagnostics.excerpts import Excerpt, excerpts
from gen.diagnostics.findings import Finding
from gen.langgraph.model import END, START
from gen.operate.walks.examples import Examples
from gen.operate.walks.stories import story

# How many of a long example are listed on each side of the current one.
_STEPS_ROUND = 6


class Listed(NamedTuple):
    id: str  # in an address. It stays the same as lines and other findings come and go
    finding: Finding
    lines: list[Excerpt]


class Stop(NamedTuple):
    node: str | None  # where the run is; None at the start
    words: str
    values: Mapping[str, object] = {}


class Trail(NamedTuple):
    """A finding's counterexample, or if it has none, its path."""

    stops: Sequence[Stop]
    command: str = ""  # that replays the example
    assumed: str = ""

    def number(self, asked: str) -> int:
        """The nearest step that there is, counting from 1."""
        number = int(asked) if asked.isdecimal() and len(asked) < 12 else 1
        return max(1, min(number, len(self.stops)))

    def near(self, number: int) -> list[int]:
        """The steps to list: those round this one, the first and the last."""
        last = len(self.stops)
        first = max(1, min(number - _STEPS_ROUND, last - 2 * _STEPS_ROUND))
        return sorted({1, *range(first, min(first + 2 * _STEPS_ROUND, last) + 1), last})


def listed(findings: Iterable[Finding]) -> dict[str, Listed]:
    found = {}
    uses: Counter[str] = Counter()
    for finding in findings:
        said = ascii((finding.node, finding.message)).encode()
        uses[id := f"{finding.rule}-{hashlib.sha256(said).hexdigest()[:6]}"] += 1
        id += f"-{uses[id]}" * (uses[id] > 1)
        found[id] = Listed(id, finding, excerpts(finding))
    return found


def trail(finding: Finding, facts: Facts | None = None) -> Trail:
    if not (facts and finding.example):
        ends = {START: "the start", END: "the end"}
        return Trail([Stop(x, f"at {ends.get(x, f'`{x}`')}") for x in finding.path])
    told = story(facts, Examples(facts), finding)
    stops = [
        Stop(x.node, told.sentence(x, with_values=False), x.values) for x in told.steps
    ]
    # An example tells each move, so it may end with one to the node at fault.
    last = told.steps[-1]
    edge = told.edge(last)
    reached = facts.graph.start if last.node is None else edge and edge.to.name
    if reached and reached != last.node and (reached,) == finding.path[-1:]:
        stops.append(Stop(reached, f"the run comes to {reached}"))
    return Trail(stops, told.command, told.assumed())
