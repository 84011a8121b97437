"""What LangGraph may choose to run after a node: each set of nodes and `Send`s."""

from collections.abc import Iterable
from typing import NamedTuple

from gen.langgraph import annotations
from gen.langgraph.importing.datatypes import LISTS
from gen.langgraph.importing.functions import (
    all_bodies,
    bodies_of,
    commanding,
    function_of,
    unasked,
)
from gen.langgraph.model import END, Body, Edge, Gap, Graph, Route
from gen.langgraph.python.choices import both, negated
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Condition,
    Const,
    Key,
    Value,
    text_of,
)

MOST = 128  # choices after one step


class TooMany(Exception):
    """The sets of nodes that may run together are too many to write out."""


class Choice(NamedTuple):
    nodes: frozenset[str] = frozenset()
    sends: frozenset[str] = frozenset()

    def __or__(self, other: "Choice") -> "Choice":
        return Choice(self.nodes | other.nodes, self.sends | other.sends)

    def __str__(self) -> str:
        """As the bridge spells it."""
        parts = [*sorted(self.nodes), *(f"send:{x}" for x in sorted(self.sends))]
        return "|".join(parts) or END


NOTHING = Choice()


def together(groups: Iterable[Iterable[Choice]]) -> list[Choice]:
    """Each way of taking one choice from every group."""
    found = [NOTHING]
    for group in map(list, groups):
        found = list(dict.fromkeys(one | other for one in found for other in group))
        if len(found) > MOST:
            raise TooMany
    return found


def repeatedly(choices: list[Choice]) -> list[Choice]:
    """What one or more runs of a node may choose between them."""
    return together([choices, *([NOTHING, x] for x in choices)])


def choices_after(graph: Graph, source: str, when: Condition = TRUE) -> list[Choice]:
    """`when` is known to hold in the node's own body."""
    edges = graph.leaving[source]
    groups = [[_going(graph, x.target)] for x in edges if x.kind == "plain"]
    if node := graph.nodes.get(source):
        commands = [x for x in edges if x.kind == "command"]
        may_be_any = node.body.returns_unknown is not FALSE
        own = _of_body(graph, node.body, commands, when) + [NOTHING] * may_be_any
        # A subgraph goes to at most one place, and a `ToolNode` to one for each call.
        inner = all_bodies(node.subgraph) if node.subgraph else []
        own += [_named(graph, x) for body in inner for x in body.outward]
        groups.append(list(dict.fromkeys(own)))
        for tool in commanding(node)[1:]:
            groups.append([NOTHING, *(_named(graph, x) for x in tool.routes)])
    for router in graph.routers:
        if router.source == source:
            routed = [x for x in edges if x.router is router]
            groups.append(_of_body(graph, router.body, routed))
    return together(groups)


def choices_unasked(graph: Graph, name: str) -> list[Choice]:
    """Those of a node that returns with no answer from `interrupt()`."""
    own, *others = map(unasked, bodies_of(graph, name))
    routers = others[len(graph.nodes[name].tools) :]
    return [] if FALSE in (own, *routers) else choices_after(graph, name, own)


def open_bodies(graph: Graph) -> dict[Body, Gap]:
    """The routers and nodes that compute a target, with no path map or hint to bound it."""
    gaps = {gap.place: gap for gap in graph.gaps if gap.hides == "exits"}
    found = {x.body: gaps[x.place] for x in graph.routers if x.place in gaps}
    for body in (node.body for node in graph.nodes.values()):
        found.update((body, gaps[x.place]) for x in body.routes if x.place in gaps)
    return found


def _going(graph: Graph, target: str, is_sent: bool = False) -> Choice:
    names = frozenset({target} & graph.nodes.keys())
    return Choice(sends=names) if is_sent else Choice(names)


def _named(graph: Graph, route: Route) -> Choice:
    return _going(graph, text_of(route.label) or END, route.payload is not None)


def _of_body(
    graph: Graph, body: Body, edges: list[Edge], known: Condition = TRUE
) -> list[Choice]:
    """Follows each route both ways, as far as the conditions on them allow."""
    paths: list[tuple[Choice, Condition]] = [(NOTHING, known)] if body.followed else []
    for route in body.routes:
        options = _options(graph, body, route, edges)
        after = [(x, both(when, negated(route.when))) for x, when in paths]
        after += [(x | y, both(when, route.when)) for x, when in paths for y in options]
        paths = [path for path in dict.fromkeys(after) if path[1] is not FALSE]
        if len(paths) > 8 * MOST:
            raise TooMany
    found = [choice for choice, _ in paths]
    # A target that is declared stays, even if the body seems never to take it.
    found += [_going(graph, x.target) for x in edges if not x.routes]
    if not body.followed and body in open_bodies(graph):
        found += [_going(graph, target) for target in (*graph.nodes, END)]
    return list(dict.fromkeys(found)) or [NOTHING]


def _options(graph: Graph, body: Body, route: Route, edges: list[Edge]) -> list[Choice]:
    is_sent = route.payload is not None
    targets = [x.target for x in edges if any(route is y for y in x.routes)]
    if is_sent and isinstance(route.label, Const):
        targets = [str(route.label.value)]
    elif body in open_bodies(graph) and not (
        targets and isinstance(route.label, Const)
    ):
        targets = [*graph.nodes, END]
    options = [_going(graph, target, is_sent) for target in targets]
    if route.repeated or _may_be_a_list(graph, body, route.label):
        return together([x, NOTHING] for x in options)
    return options


def _may_be_a_list(graph: Graph, body: Body, label: Value) -> bool:
    if isinstance(label, Const):
        return False
    if isinstance(label, Key):
        fields = graph.fields_named(label.name)
        if any(annotations.generic(x.annotation)[0] in LISTS for x in fields):
            return True
    function = function_of(body.function)
    if function and (returns := getattr(function.node, "returns", None)):
        text = function.place._replace(node=returns).text
        return any(word in text for word in LISTS)
    return False
