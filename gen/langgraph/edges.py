"""The edges that routers and `Command`s make."""

from collections.abc import Iterable

from gen.langgraph.model import Edge, Gap, Graph, Node, Route, Router
from gen.langgraph.python.choices import any_of, leaves
from gen.langgraph.python.values import (
    ABSENT,
    TRUE,
    Const,
    Items,
    Mapping,
    Undefined,
    Value,
    text_of,
)


def add_routed(graph: Graph) -> None:
    for router in graph.routers:
        _add_router(graph, router)
    for node in graph.nodes.values():
        _add_commands(graph, node)


def _add_router(graph: Graph, router: Router) -> None:
    body, source = router.body, router.source
    # A `Send` names its node itself, whatever the path map says.
    sends = [route for route in body.routes if route.payload is not None]
    labelled = [route for route in body.routes if route.payload is None]
    if router.path_map is None:
        targets = _by_target(body.hint, body.routes)
        is_open = not body.hint and not (body.followed and _all_named(body.routes))
    else:
        targets = _by_target((), filter(lambda x: text_of(x.label), sends))
        is_open = False
        for label, value in router.path_map.items():
            for target in leaves(value):
                if (name := text_of(target)) is not None:
                    taking = [x for x in labelled + sends if _may_be(x, label)]
                    targets[name] = [*dict.fromkeys(targets.get(name, []) + taking)]
                is_open |= name is None and target is not ABSENT
    if is_open and not isinstance(body.function, Undefined):
        graph.gaps.append(
            Gap(f"not every target after `{source}` is known", router.place, "exits")
        )
    for name, routes in targets.items():
        when = any_of(route.when for route in routes) if body.followed else TRUE
        graph.edges.append(
            Edge(source, name, "router", router.place, when, router, tuple(routes))
        )


def declared_targets(node: Node) -> list[Value]:
    """Where its hint and its `destinations` say that it may go."""
    return [*node.body.hint, *_destinations(node.options.get("destinations"))]


def _add_commands(graph: Graph, node: Node) -> None:
    body = node.body
    declared = declared_targets(node)
    if not (declared or _all_named(body.routes)):
        unread = next(x for x in body.routes if not isinstance(x.label, Const))
        graph.gaps.append(
            Gap(f"not every `goto` of `{node.name}` is known", unread.place, "exits")
        )
    for name, routes in _by_target(declared, body.routes).items():
        when = any_of([body.returns_unknown, *(route.when for route in routes)])
        place = routes[0].place if routes else node.place
        graph.edges.append(
            Edge(node.name, name, "command", place, when, None, tuple(routes))
        )


def _destinations(value: Value | None) -> list[Value]:
    if isinstance(value, Mapping):
        return [Const(name) for name in value.entries]
    return [entry.value for entry in value.entries] if isinstance(value, Items) else []


def _by_target(
    declared: Iterable[Value], routes: Iterable[Route]
) -> dict[str, list[Route]]:
    routes = list(routes)
    names = map(text_of, [*declared, *(route.label for route in routes)])
    return {x: [r for r in routes if _may_be(r, x)] for x in names if x is not None}


def _may_be(route: Route, label: object) -> bool:
    return not isinstance(route.label, Const) or route.label.value == label


def _all_named(routes: list[Route]) -> bool:
    return all(isinstance(route.label, Const) for route in routes)
