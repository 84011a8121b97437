"""A finding's counterexample in words and as data, with the command that replays it."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.checks.verdict import Verdict
from gen.diagnostics.counterexample import Step
from gen.diagnostics.findings import Finding, in_brief
from gen.emit.wording import time_of
from gen.names import listing
from gen.operate.walks.choices import values_in_words
from gen.operate.walks.examples import Examples

_FIRST, _LAST = 4, 8  # the steps that are told of a long run
_ENDS_AS_DATA = 20  # and those at each end of it that JSON has
_WIDEST_VALUES = 100


class Story(NamedTuple):
    facts: Facts
    steps: tuple[Step, ...]
    command: str

    def edge(self, step: Step) -> Edge | None:
        if step.node is None or step.edge is None:
            return None
        return self.facts.edges[step.node][step.edge]

    def _telling(self) -> list[int]:
        """The steps that say more than the path does."""
        return [
            number
            for number, step in enumerate(self.steps)
            if step.values or step.assumed or step.kind not in ("start", "work", "pass")
        ]

    def lines(self) -> Iterator[str]:
        """One for each step, or none if the path says it all."""
        if not (numbers := self._telling()):
            return
        last, most = len(self.steps) - 1, _FIRST + _LAST + 1
        numbers = [*range(last + 1)] if last < most else sorted({0, *numbers, last})
        if len(numbers) > most:
            numbers = numbers[:_FIRST] + numbers[-_LAST:]
        width, told = len(str(last + 1)), -1
        for number in numbers:
            if skipped := number - told - 1:
                yield f"{'':{width}}  ({skipped} more)"
            yield f"{number + 1:{width}}. {self.sentence(self.steps[number])}"
            told = number

    def assumed(self) -> str:
        """A sentence on what the checker could not work out, or nothing."""
        texts = list({text: None for step in self.steps for text in step.assumed})
        cause = f"the checker cannot work out {listing(texts)}"
        return f"{cause}, and took the results that lead here" if texts else ""

    def sentence(self, step: Step, with_values: bool = True) -> str:
        edge, values = self.edge(step), values_in_words(step.values)
        if len(values) > _WIDEST_VALUES:
            values = values[: _WIDEST_VALUES - 3] + "..."
        text = _what_happens(step, edge)
        if step.timer is not None:
            text += ", since the `set` of a timer raises"
        if values and with_values:
            text += f"{', leaving' if step.kind == 'work' else ' with'} {values}"
        if step.node is None:
            text += f" -> {self.facts.graph.start}"
        elif edge is None:
            text += ", and the run ends"
        else:
            text += ", and the run stays" if edge.stays else f" -> {edge.to.name}"
        return text + (f" (assumed: {listing(step.assumed)})" if step.assumed else "")

    def data(self) -> list[dict[str, object]]:
        """The steps that say more than the path does, each without its empty keys."""
        steps, numbers = [], self._telling()
        del numbers[_ENDS_AS_DATA:-_ENDS_AS_DATA]
        for number in numbers:
            step = self.steps[number]
            edge = self.edge(step)
            data: dict[str, object] = {
                "step": number + 1,
                "kind": step.kind,
                "node": step.node,
                "event": edge and edge.row and edge.row.event,
                "error": edge and edge.catch and str(edge.catch.error),
                "group": edge and edge.timer and edge.group,
                "to": edge and not edge.stays and edge.to.name,
                "values": step.values,
                "assumed": step.assumed,
            }
            steps.append({key: value for key, value in data.items() if value})
        return steps


def _what_happens(step: Step, edge: Edge | None) -> str:
    node = step.node
    if edge and edge.row and edge.row.event:
        return f"{node} gets `{edge.row.event}`"
    if edge and edge.timer:
        whose = f"the deadline of {edge.group}" if edge.group else "its timer"
        return f"{node} waits, and {whose} fires {time_of(edge.timer)}"
    if edge and edge.catch:
        return f"{node} fails with {edge.catch.error.name}"
    return {
        "start": "the run starts",
        "work": f"{node} succeeds",
        "skip": f"{node} has happened already, and is skipped",
        "pass": f"{node} is passed" if edge else f"{node} is reached",
        "error": f"{node} fails",
        "limit": f"{node} is at its limit",
        "cancel": f"the run is cancelled at {node}",
    }[step.kind]


def story(facts: Facts, examples: Examples, finding: Finding) -> Story:
    words = examples.arguments(finding.example, finding.user_rule or finding.rule)
    return Story(facts, finding.example, shlex.join(["gen", "run", *words]))


def stories(verdicts: Iterable[Verdict]) -> dict[int, Story]:
    """By the `id` of each finding that has an example, and is not told in brief."""
    found: dict[int, Story] = {}
    for verdict in verdicts:
        brief = in_brief(verdict.findings)
        findings = [x for x in verdict.findings if x.example and id(x) not in brief]
        if findings:
            examples = Examples(verdict.facts)
            found |= {id(x): story(verdict.facts, examples, x) for x in findings}
    return found
