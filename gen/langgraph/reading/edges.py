"""The edges that routers and `Command`s make."""

from collections.abc import Iterable

from gen.langgraph.model import Body, Edge, Gap, Graph, Node, Route, Router
from gen.langgraph.python.calls import is_argument
from gen.langgraph.python.choices import any_of, leaves
from gen.langgraph.python.trace import Program
from gen.langgraph.python.values import (
    ABSENT,
    TRUE,
    Call,
    Choice,
    Const,
    External,
    Function,
    Undefined,
    Unknown,
    Value,
    text_of,
)
from gen.langgraph.reading.targets import Targets
from gen.langgraph.routes import declared_targets, hidden_routes


def add_router(program: Program, graph: Graph, router: Router) -> None:
    body, source, table = router.body, router.source, router.path_map
    # A `Send` names its node itself, whatever the path map says.
    free = [x for x in body.routes if table is None or x.payload is not None]
    node = graph.nodes.get(source)
    hint = () if table else body.hint
    declared: list[Value] = list(hint)
    is_open = False
    if not (table or hint):
        declared, unread = _computed(
            Targets(program, graph), body, free, node.body if node else None
        )
        is_open = bool(unread) or not body.followed
    targets, unsure = _by_target(declared, free), set()
    by_label = _ByLabel(body.routes)
    for label, value in (table or {}).items():
        for target in leaves(value):
            if (name := text_of(target)) is not None:
                targets[name] = [
                    *dict.fromkeys(targets.get(name, []) + by_label[label])
                ]
                unsure |= {name} if isinstance(value, Choice) else set()
            is_open |= name is None and target is not ABSENT
    if is_open and not isinstance(body.function, Undefined):
        why = f"not every target after `{source}` is known"
        graph.gaps.append(Gap(why, router.place, "exits"))
    for name, routes in targets.items():
        when = any_of(route.when for route in routes) if body.followed else TRUE
        certain = router.certain and name not in unsure
        graph.edges.append(
            Edge(
                source,
                name,
                "router",
                router.place,
                when,
                router,
                tuple(routes),
                certain,
            )
        )


def add_commands(program: Program, graph: Graph, node: Node) -> None:
    body, hidden = node.body, hidden_routes(node)
    declared = declared_targets(node)
    if not declared:
        declared, unread = _computed(Targets(program, graph), body, body.routes)
        places = [x.place for x in unread + hidden if not isinstance(x.label, Const)]
        places += [x.place for x in body.returned_calls if _may_be_a_command(x)]
        if places:
            why = f"not every `goto` of `{node.name}` is known"
            graph.gaps.append(Gap(why, places[0], "exits"))
    inner = _by_target((), hidden)
    for name, routes in _by_target(
        [*declared, *map(Const, inner)], body.routes
    ).items():
        when = any_of([body.returns_unknown, *(route.when for route in routes)])
        place = next((x.place for x in routes + inner.get(name, [])), node.place)
        when = TRUE if name in inner else when
        graph.edges.append(
            Edge(node.name, name, "command", place, when, None, tuple(routes))
        )
    if handler := node.handler:
        if not (
            handler.hint or all(isinstance(x.label, Const) for x in handler.routes)
        ):
            why = f"not every `goto` of the error handler of `{node.name}` is known"
            graph.gaps.append(Gap(why, node.place, "exits"))
        for name in _by_target(handler.hint, handler.routes):
            graph.edges.append(Edge(node.name, name, "error", node.place))


def _computed(
    targets: Targets, body: Body, routes: list[Route], just_before: Body | None = None
) -> tuple[list[Value], list[Route]]:
    """The names that the computed routes can be, and the routes that can be others too."""
    found = {
        x: targets.of(x, body, just_before)
        for x in routes
        if not isinstance(x.label, Const)
    }
    names: list[Value] = [Const(name) for each in found.values() for name in each.some]
    return names, [route for route, each in found.items() if not each.are_all]


def _may_be_a_command(result: Call) -> bool:
    """Whether a call that was not followed does the whole work of a node."""
    if isinstance(result.function, Function):
        return (
            not result.followed and "Command" in result.function.scope.file.source.text
        )
    return (
        isinstance(result.function, (External, Unknown))
        and not isinstance(result.function, Undefined)
        and any(map(is_argument, result.arguments.values))
    )


class _ByLabel:
    """The routes that may have a label: those that name it, and those that are computed."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self.named: dict[object, list[Route]] = {}
        self.computed: list[Route] = []
        for route in routes:
            if isinstance(route.label, Const):
                self.named.setdefault(route.label.value, []).append(route)
            else:
                self.computed.append(route)

    def __getitem__(self, label: object) -> list[Route]:
        return self.named.get(label, []) + self.computed


def _by_target(
    declared: Iterable[Value], routes: Iterable[Route]
) -> dict[str, list[Route]]:
    by_label = _ByLabel(routes)
    names = [*map(text_of, declared), *by_label.named]
    return {name: by_label[name] for name in names if isinstance(name, str)}
