"""`unknown-node`: a label that a router can return, and that leads nowhere."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.api import is_call_of
from gen.langgraph.checks.conditions import Domain, is_sure, possible, terms
from gen.langgraph.checks.domains import Domains
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.state import State
from gen.langgraph.model import END, Body, Graph, Route, Router
from gen.langgraph.python.choices import any_of, both, cases, negated, tests
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    Call,
    Const,
    Key,
    Operation,
    Value,
    last_name,
    text_of,
)
from gen.names import nearest

_COMMAND = object()  # stands for any `Command` that a router returns
_NEVER_RETURN = ("assert_never", "exit", "_exit", "abort")


class Label(NamedTuple):
    value: object
    place: Place
    certain: bool = True
    steered: bool = False  # the router gives it only for what some node has written


def path_map(router: Router) -> dict[object, Value] | None:
    """The one that it is given, or else that LangGraph makes of its hint."""
    body = router.body
    if router.path_map is not None or not body.hint_is_map:
        return router.path_map or None
    return {label.value: label for label in body.hint}


def check(graph: Graph) -> Iterator[Finding]:
    state = State(graph)
    mapped = {
        (router.body.definition, label)
        for router in graph.routers
        for label in router.path_map or ()
    }
    found: dict[object, Finding] = {}
    for router in graph.routers:
        function = router.body.definition
        for label in _lacking(state, router):
            # A router that follows several nodes may keep a label for one of the others.
            if (function, label.value) in mapped and router.body.routes[1:]:
                if label.steered:
                    continue
                label = label._replace(certain=False)
            key = function, label.value
            if key not in found or (label.certain and not found[key].is_error):
                found[key] = _finding(router, label)
    yield from found.values()


def _lacking(state: State, router: Router) -> Iterator[Label]:
    table = path_map(router)
    if any(isinstance(key, Value) for key in table or ()):
        return
    # A list or a hint that misspells a node is one mistake, though a label is lost too.
    typos = [
        name
        for key, target in (table or {}).items()
        if (name := text_of(target)) and name == key != END
        if name not in state.graph.nodes
    ]
    for label in _labels(Domains(state, router.source), router.body):
        if table is None:
            # With no map, a name is judged with the graph's other names.
            if not isinstance(label.value, str):
                yield label
        elif label.value not in table and not _near(label.value, typos):
            yield label


def _labels(domains: Domains, body: Body) -> Iterator[Label]:
    for route in body.routes:
        if route.payload is not None or not possible(route.when, domains.written):
            continue
        if isinstance(route.label, Key):
            yield from _of_key(domains, route, route.label, body)
        elif isinstance(route.label, Call) and is_call_of(route.label, "Command"):
            yield Label(_COMMAND, route.label.place)
        elif not isinstance(route.label, Const):
            yield from (
                Label(x.value, x.place or route.place, False) for x in body.hint
            )
        elif route.label.value is None:
            yield from _of_none(domains, route, body)
        else:
            certain = possible(route.when, domains.likely)
            steered = domains.is_up_to_other_nodes(route.when)
            yield Label(route.label.value, route.place, certain, steered)


def _of_none(domains: Domains, route: Route, body: Body) -> Iterator[Label]:
    """None is what is left over, so it counts only if the tests before it leave a case."""
    exits = (x.when for x in body.calls if last_name(x.function) in _NEVER_RETURN)
    when = both(route.when, negated(any_of(exits)))
    if not possible(when, domains.ever_written) or domains.is_left_to_a_model(when):
        return
    checks_a_type = any(
        isinstance(x, Operation) and x.operator == "isinstance" for x in tests(when)
    )
    yield Label(
        None, route.place, is_sure(when, domains.declared) and not checks_a_type
    )


def _of_key(domains: Domains, route: Route, key: Key, body: Body) -> Iterator[Label]:
    """`return state["next"]` gives what the node has just written."""
    found = [
        Label(
            leaf.value,
            leaf.place or write.place,
            not domains.is_up_to_other_nodes(when),
        )
        for write in domains.writes(key)
        for leaf, when in cases(write.value, write.when)
        if isinstance(leaf, Const)
    ]
    if domains.written(key) is None:
        found += [Label(x, route.place, False) for x in domains.declared(key) or ()]
        defaults = (x.default for x in body.reads if x.key == key.name)
        found += [
            Label(text, route.place, False) for x in defaults if (text := text_of(x))
        ]
    tested = [x.value for x in terms(route.when) if isinstance(x, Const)]
    for label in found:
        only = _only(key, label.value)
        # A router that looks out for this value may well deal with it.
        is_seen_to = label.value in tested and possible(negated(route.when), only)
        if possible(route.when, only) and not is_seen_to:
            yield label


def _only(key: Key, value: object) -> Domain:
    return lambda term: [value] if term is key else None


def _near(label: object, choices: Iterable[object]) -> str | None:
    """`END` is near to "end"."""
    names = {"end" if x == END else x: x for x in choices if isinstance(x, str)}
    near = isinstance(label, str) and nearest("end" if label == END else label, names)
    return names[near] if near else None


def _shown(label: object) -> str:
    if label == END:
        return "`END`"
    if label is _COMMAND:
        return "a `Command`"
    return f'`"{label}"`' if isinstance(label, str) else f"`{label!r}`"


def _finding(router: Router, label: Label) -> Finding:
    table, shown = path_map(router), _shown(label.value)
    holder = "path map" if router.path_map else "`Literal` hint"
    fault = f"its {holder} lacks, so the run fails"
    advice = f"add {shown} to the {holder}"
    if label.value is None:
        fault = "leads nowhere, so the run fails"
        advice = "return a label on every path, such as `END` to stop"
    elif label.value is _COMMAND:
        fault = "only a node may return, so LangGraph does not follow it"
        advice = "return the target's name, and make any update in a node"
    elif table is None:
        fault = "is not a node, so that branch ends"
        advice = "pass a path map that gives it a node"
    elif near := _near(label.value, table):
        advice = f"did you mean {_shown(near)}? If not, {advice}"
    can = "can" if label.certain else "may"
    return finding(
        "unknown-node",
        label.place,
        f"the router after `{router.source}` {can} return {shown}, which {fault}",
        advice,
        router.source,
        also=[("the router is added here", router.place)],
        warns=not label.certain,
    )
