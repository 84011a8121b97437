"""LangGraph runs a set of nodes in each step. This finds every set that it can reach.

A gen run is at one node, so each set becomes one node of the spec. That keeps the order
of branches of unequal length, of joins and of deferred nodes just as it was.
"""

from typing import NamedTuple

from gen.langgraph.importing.choices import (
    Choice,
    TooMany,
    choices_after,
    repeatedly,
    together,
)
from gen.langgraph.model import START, Graph, Node
from gen.langgraph.python.values import Const

_MOST_EXTRA = 200  # steps, beyond one for each node


class Step(NamedTuple):
    nodes: tuple[str, ...] = ()
    sends: tuple[str, ...] = ()  # the nodes that run once for each `Send`
    arrived: frozenset[tuple[int, str]] = frozenset()  # at a join, by its number
    deferred: frozenset[str] = frozenset()  # due when nothing else is

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.nodes + self.sends))

    @property
    def is_mixed(self) -> bool:
        """Whether it has `Send`s to one node, and other work too."""
        return bool(self.sends and (self.nodes or self.sends[1:]))


FIRST, LAST = Step((START,)), Step()


def is_deferred(node: Node) -> bool:
    defer = node.options.get("defer")
    return isinstance(defer, Const) and bool(defer.value)


class Steps:
    """`moves` has the step that follows each choice. Raises `TooMany`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._deferred = {x.name for x in graph.nodes.values() if is_deferred(x)}
        self.choices = {name: choices_after(graph, name) for name in graph.leaving}
        self.moves: dict[Step, dict[Choice, Step]] = {}
        queue = [FIRST]
        for step in queue:  # which grows meanwhile
            if step in self.moves or step == LAST:
                continue
            groups = [self.choices[name] for name in step.nodes]
            groups += [repeatedly(self.choices[name]) for name in step.sends]
            self.moves[step] = {x: self._after(step, x) for x in together(groups)}
            queue += self.moves[step].values()
            if len(self.moves) > len(graph.nodes) + _MOST_EXTRA:
                raise TooMany

    def _after(self, step: Step, choice: Choice) -> Step:
        asked, arrived = choice.nodes | step.deferred, set(step.arrived)
        full: list[tuple[str, set[tuple[int, str]]]] = []
        for number, (sources, target, _) in enumerate(self._graph.joins):
            needed = {(number, name) for name in sources}
            if target in self._graph.nodes:
                arrived |= {pair for pair in needed if pair[1] in step.members}
                full += [(target, needed)] * (needed <= arrived)
        due = asked | {target for target, _ in full}
        # A deferred node waits for other nodes, though not for `Send`s.
        due = (due - self._deferred) or due
        if not (due or choice.sends):
            return LAST
        arrived.difference_update(*(pairs for name, pairs in full if name in due))
        nodes, sends = tuple(sorted(due)), tuple(sorted(choice.sends))
        return Step(nodes, sends, frozenset(arrived), asked - due)
