"""`unknown-node`: a name in an edge, a path map, a hint or a route that is no node."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import possible
from gen.langgraph.checks.labels import path_map
from gen.langgraph.checks.reporting import Suggester, finding
from gen.langgraph.model import END, START, Graph, Node, Route, Router
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import Value, text_of
from gen.langgraph.routes import declared_targets, hidden_routes
from gen.names import did_you_mean

_CONSTANTS = {START: "START", END: "END"}
_REFUSED = "LangGraph refuses to compile the graph"
_IGNORED = "LangGraph ignores it, and that branch ends"


class Mention(NamedTuple):
    name: str
    place: Place
    by: str  # the start of a sentence that the name ends
    outcome: str
    node: str | None
    also_valid: str | None = END  # besides the nodes


def check(graph: Graph) -> Iterator[Finding]:
    by_name, near = defaultdict(list), Suggester(graph.nodes)
    for mention in unknown_names(graph):
        by_name[mention.name].append(mention)
    for name, (first, *others) in by_name.items():
        yield finding(
            "unknown-node",
            first.place,
            f"{first.by} `{_CONSTANTS.get(name, name)}`, which is not a node, so {first.outcome}",
            _help(first, near(name)),
            first.node,
            also=[
                ("named here too", x) for x in dict.fromkeys(x.place for x in others)
            ],
        )


def unknown_names(graph: Graph) -> list[Mention]:
    if graph.may_lack_nodes:
        return []
    mentions = _mentions(graph)
    return [
        x
        for x in mentions
        if x.name not in graph.nodes and x.name != x.also_valid
        if not x.name.startswith("__error_handler__")  # LangGraph adds these itself
    ]


def _help(mention: Mention, near: str | None) -> str:
    name, constant = mention.name, "START" if mention.also_valid == START else "END"
    if name == END and mention.also_valid is None:
        return "return `END` itself, with no `Send`"
    if name in (START, END):
        return "name a node: edges only leave `START`, and only enter `END`"
    if name.strip("_").upper() == constant:
        return f"use the constant `{constant}` from `langgraph.graph`"
    return did_you_mean(near, "add it with `add_node`, or correct the name")


def _mentions(graph: Graph) -> Iterator[Mention]:
    for edge in graph.edges:
        if edge.kind in ("plain", "join"):
            source, target, place = edge.source, edge.target, edge.place
            yield Mention(source, place, "an edge starts at", _REFUSED, None, START)
            yield Mention(
                target, place, f"the edge from `{source}` goes to", _REFUSED, source
            )
    for router in graph.routers:
        yield from _of_router(router)
    for node in graph.nodes.values():
        yield from _of_node(node)
    for name, place in graph.stop_places.items():
        when = "before" if name in graph.interrupt_before else "after"
        yield Mention(name, place, f"`interrupt_{when}` names", _REFUSED, None, "*")


def _of_router(router: Router) -> Iterator[Mention]:
    source, table = router.source, path_map(router)
    yield Mention(source, router.place, "a router follows", _REFUSED, None, START)
    kind = "path map" if router.path_map else "router's hint"
    for value in (table or {}).values():
        for name, place in _names(value, router.place):
            by = f"the {kind} after `{source}` names"
            yield Mention(name, place, by, _REFUSED, source)
    for route in router.body.routes:
        if table is None or route.payload is not None:
            yield from _of_route(route, f"the router after `{source}`", source)


def _of_node(node: Node) -> Iterator[Mention]:
    for label in declared_targets(node):
        for name, place in _names(label, node.place):
            by = f"`{node.name}` declares that it may go to"
            yield Mention(name, place, by, _REFUSED, node.name)
    for route in node.body.routes:
        yield from _of_route(route, f"`{node.name}`", node.name)
    for route in node.handler.routes if node.handler else ():
        yield from _of_route(route, f"the error handler of `{node.name}`", node.name)
    for route in hidden_routes(node):
        yield from _of_route(route, f"a `Command` inside `{node.name}`", node.name)


def _of_route(route: Route, who: str, source: str) -> Iterator[Mention]:
    if (name := text_of(route.label)) is None or not possible(route.when):
        return
    if route.payload is None:
        yield Mention(name, route.place, f"{who} can go to", _IGNORED, source)
    else:
        outcome = "the run fails" if name == END else _IGNORED
        yield Mention(name, route.place, f"{who} can `Send` to", outcome, source, None)


def _names(value: Value, otherwise: Place) -> Iterator[tuple[str, Place]]:
    """Each is placed where it is written, unless that is a constant somewhere else."""
    for leaf in leaves(value):
        if (name := text_of(leaf)) is not None:
            place = getattr(leaf, "place", None)
            yield name, place if place and place.file is otherwise.file else otherwise
