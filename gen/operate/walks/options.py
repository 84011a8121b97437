"""The options of a walk's question in full: the kind of each, and where it leads."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.emit.wording import time_of
from gen.model.node import Goto, Node
from gen.operate.walks import questions
from gen.operate.walks.sketch import Fork

Kind = Literal["event", "choice", "outcome", "failure", "timer", "cancel"]


class Way(NamedTuple):
    """Where an option leads. One with several ways takes the first that holds."""

    to: str | None  # a node
    otherwise: str = ""  # with no node: what happens instead
    when: str = ""  # its condition
    is_fallback: bool = False  # it has none, and the ways before it have
    full: tuple[str, ...] = ()  # the nodes whose limits turn the run away to `to`


class Option(NamedTuple):
    word: str  # as `--choose` has it
    kind: Kind
    label: str
    ways: tuple[Way, ...]


CANCEL = Option("cancel", "cancel", "Cancel the run", ())


class Standpoint(NamedTuple):
    """A graph, and its nodes that are at their limits now."""

    facts: Facts
    full: frozenset[str]

    def way(self, to: str) -> Way:
        full: list[str] = []
        while to in self.full and to not in full:
            full.append(to)
            to = next(x.to.name for x in self.facts.edges[to] if x.skips_node)
        return Way(to, full=tuple(full))

    def ways(self, edges: Iterable[Edge]) -> tuple[Way, ...]:
        ways = []
        for edge in edges:
            way = Way(None, "stays here") if edge.stays else self.way(edge.to.name)
            when = edge.row.when.text if edge.row and edge.row.when else ""
            ways.append(
                way._replace(when=when, is_fallback=edge.conditional and not when)
            )
        return tuple(ways)

    def rows(self, node: str, event: str | None) -> list[Edge]:
        return [x for x in self.facts.edges[node] if x.row and x.row.event == event]

    def at_wait(
        self, node: Node, events: list[str], timers: Mapping[str, Edge]
    ) -> Iterator[Option]:
        for word in events:
            if (edge := timers.get(word)) and edge.timer:
                whose = f" (the deadline of {edge.group})" if edge.group else ""
                label = time_of(edge.timer) + whose
                yield Option(word, "timer", label, self.ways([edge]))
            else:
                yield Option(word, "event", word, self.ways(self.rows(node.name, word)))

    def at_body(self, node: Node, endings: questions.Endings) -> Iterator[Option]:
        for word in endings.wins:
            if isinstance(node.exit, Goto):
                yield Option(word, "outcome", f"Chooses {word}", (self.way(word),))
            else:
                ends = (Way(None, f"ends in {node.terminal}"),)
                ways = self.ways(self.rows(node.name, None)) or ends
                yield Option(word, "outcome", "Succeeds", ways)
        routes = self.facts.error_edges(node)
        if not routes:
            yield Option(endings.fails[0], "failure", "Any error", _ENDS_IN_FAILURE)
        for word, edge in zip(endings.fails, routes):
            other = "Any other error" if routes[1:] else "Any error"
            label = word if edge.catch else other
            yield Option(word, "failure", label, self.ways([edge]))

    def at_fork(self, fork: Fork) -> Iterator[Option]:
        event, words = fork.rows[0].event, questions.row_options(fork.rows)
        edges = self.rows(fork.node, event)
        for word in questions.which_row(fork.node, fork.rows).options:
            if own := [x for x, its in zip(edges, words, strict=True) if its == word]:
                label = "Stay" if own[0].stays else own[0].to.name
                yield Option(word, "choice", label, self.ways(own))
            else:
                routes = self.facts.error_edges(self.facts.graph.nodes[fork.node])
                fails = self.ways(routes[-1:]) or _ENDS_IN_FAILURE
                ways = fails if event is None else (Way(None, "the event is refused"),)
                yield Option(word, "choice", "No condition holds", ways)


_ENDS_IN_FAILURE = (Way(None, "ends in failure"),)
