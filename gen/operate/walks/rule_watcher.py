"""Watching a walk for the moment at which it breaks one of the user's rules."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gen.analysis import monitors
from gen.model.graph import Graph
from gen.model.rules import Always, Eventually, Moments, Never
from gen.operate.walks.choices import values_in_words
from gen.operate.walks.stepping import Entry, Stepper


class Broken(NamedTuple):
    rule: str
    why: str
    values: Mapping[str, object] = {}  # for `always`: what it reads, as JSON data
    assumed: bool = False  # by the checker; the walk's values do not show it


class Watcher:
    """Follows one run. It gives each rule once, where it is first broken."""

    def __init__(self, graph: Graph, stepper: Stepper) -> None:
        self._graph, self._kinds = graph, stepper.graph.schema.kinds
        self._conditions = stepper.conditions()
        self._always = {rule.name: rule for rule in stepper.sketch.always}
        self._monitors = {
            rule: monitors.Monitor(rule)
            for rule in graph.rules.values()
            if not isinstance(rule, Always)
        }
        self._open = {rule: x.starts_open for rule, x in self._monitors.items()}
        self._state: Any = None
        self._on_the_way: list[Broken] = []  # by writes since the last entry

    def see(self, entry: Entry) -> Iterator[Broken]:
        """What a move's writes break is given with the node that it enters."""
        kind, value = entry
        if kind == "state":
            self._state = value
            rules = [rule for rule in self._always.values() if not rule.at]
            self._on_the_way += self._test(rules)
        elif kind == "entered":
            yield from self._arrive()
            now = monitors.entering(self._graph.nodes[value])
            yield from self._moment(now, f"`{value}` is entered")
            rules = [x for x in self._always.values() if monitors.matching(x.at) & now]
            yield from self._test(rules)
        elif kind == "done":
            yield from self._moment(
                monitors.finishing(self._graph.nodes[value]), f"`{value}` is done"
            )
        elif kind == "event":
            yield from self._moment(monitors.accepting(value), f"`{value}` is accepted")

    def _arrive(self) -> list[Broken]:
        broken, self._on_the_way = self._on_the_way, []
        return broken

    def rest(self, has_ended: bool) -> Iterator[Broken]:
        """The run has stopped moving, for now or for good."""
        yield from self._arrive()
        for rule, is_open in self._open.items() if has_ended else ():
            if isinstance(rule, Eventually) and is_open:
                why = f"the run ends without {_names(rule.eventually)}"
                yield Broken(rule.name, why + _clause("after", rule.after))

    def _moment(self, now: monitors.Now, words: str) -> Iterator[Broken]:
        for rule, is_open in list(self._open.items()):
            monitor = self._monitors[rule]
            self._open[rule] = monitor.is_open_after(is_open, now)
            if isinstance(rule, Never) and monitor.is_broken(is_open, now):
                del self._open[rule]
                when = _clause("after", rule.after) + _clause("before", rule.until)
                yield Broken(rule.name, words + when)

    def _test(self, rules: list[Always]) -> Iterator[Broken]:
        for rule in rules:
            try:
                if self._conditions[rule.name](self._state):
                    continue
                result = "is false"
            except Exception as error:  # noqa: BLE001 - then it does not hold
                result = f"raises {type(error).__name__}"
            del self._always[rule.name]
            values = {
                name: kind.encode(getattr(self._state, name))
                for name, kind in self._kinds.items()
                if name in rule.reads
            }
            given = f", with {values_in_words(values)}" if values else ""
            yield Broken(rule.name, f"`{rule.condition.text}` {result}{given}", values)


def _names(moments: Moments) -> str:
    return " or ".join(f"`{moment.written.name}`" for moment in moments)


def _clause(word: str, moments: Moments) -> str:
    return f" {word} {_names(moments)}" if moments else ""
