"""`unknown-node`: a label that a router can return, and that leads nowhere."""

from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.annotations import generic, literals
from gen.langgraph.bodies import definition
from gen.langgraph.checks.conditions import Chance, Domain, chance, possible, terms
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.state import State
from gen.langgraph.model import END, Graph, Route, Router, Write
from gen.langgraph.python.choices import any_of, both, cases, leaves, negated
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Const,
    Key,
    Partial,
    Value,
    last_name,
    text_of,
)
from gen.names import nearest

_NEVER_RETURN = ("assert_never", "exit", "_exit", "abort")


class Label(NamedTuple):
    value: object
    place: Place
    certain: bool = True
    falls_off: bool = False


def path_map(router: Router) -> dict[object, Value] | None:
    """The one that it is given, or else that LangGraph makes of its hint."""
    body = router.body
    if router.path_map is not None or not body.hint_is_map:
        return router.path_map or None
    if isinstance(body.function, Partial) and not body.function.is_method:
        return None
    return {label.value: label for label in body.hint}


def check(graph: Graph) -> Iterator[Finding]:
    state, seen = State(graph), set()
    for router in graph.routers:
        table = path_map(router)
        if any(isinstance(key, Value) for key in table or ()):
            continue
        lacking: dict[object, Label] = {}
        for label in _Labels(state, router):
            # With no map, a name is judged with the graph's other names.
            fits = (
                isinstance(label.value, str) if table is None else label.value in table
            )
            if not fits and (label.certain or label.value not in lacking):
                lacking[label.value] = label
        for label in lacking.values():
            if (label.value, label.place) not in seen and not _is_reported(
                graph, table, label
            ):
                seen.add((label.value, label.place))
                yield _finding(router, table, label)


def _is_reported(graph: Graph, table: dict[object, Value] | None, label: Label) -> bool:
    """A list or a hint that misspells a node is one mistake, though the label is lost too."""
    typos = [
        key
        for key, target in (table or {}).items()
        if isinstance(key, str)
        and key == text_of(target)
        and key not in (END, *graph.nodes)
    ]
    name = "end" if label.value == END else label.value
    return isinstance(name, str) and nearest(name, typos) is not None


class _Labels:
    """What one router can return."""

    def __init__(self, state: State, router: Router) -> None:
        self.state, self.router = state, router
        self.source = state.graph.nodes.get(router.source)

    def __iter__(self) -> Iterator[Label]:
        body = self.router.body
        for route in body.routes:
            if route.payload is not None or not possible(route.when, self.written):
                continue
            if isinstance(route.label, Key):
                yield from self.of_key(route, route.label)
            elif not isinstance(route.label, Const):
                for label in body.hint:
                    yield Label(label.value, label.place or route.place, certain=False)
            elif route.label.value is None:
                yield from self.of_none(route)
            else:
                yield Label(route.label.value, route.place)

    def of_none(self, route: Route) -> Iterator[Label]:
        body = self.router.body
        exits = (x.when for x in body.calls if last_name(x.function) in _NEVER_RETURN)
        when = both(route.when, negated(any_of(exits)))
        if route.place != definition(body.function, body.place):
            if possible(when, self.declared):
                yield Label(None, route.place)
        elif likelihood := chance(when, self.declared):
            is_sure = likelihood is Chance.SURE
            if is_sure or (
                possible(when, self.ever_written) and not self.is_structured(when)
            ):
                yield Label(None, route.place, is_sure, falls_off=True)

    def of_key(self, route: Route, key: Key) -> Iterator[Label]:
        """`return state["next"]` gives what the node has just written."""
        found = [
            Label(leaf.value, leaf.place or write.place)
            for write in self.writes(key)
            for leaf, _ in cases(write.value, write.when)
            if isinstance(leaf, Const)
        ]
        if self.written(key) is None:
            found += [Label(x, route.place, False) for x in self.declared(key) or ()]
        for label in found:
            if possible(route.when, _only(key, label.value)):
                yield label

    def writes(self, key: Key) -> list[Write]:
        field = self.state.fields.get(key.name)
        if self.source is None or (field and field.reducer):
            return []
        return [x for x in self.source.body.writes if x.key == key.name]

    def written(self, term: Value) -> list[object] | None:
        """The constants of a key that the router's own node always writes."""
        if not (isinstance(term, Key) and self.source):
            return None
        writes = self.writes(term)
        is_always = any_of(x.when for x in writes) is TRUE
        return (
            _constants(writes)
            if is_always and self.source.body.returns_unknown is FALSE
            else None
        )

    def declared(self, term: Value) -> list[object] | None:
        """Those, or else the values of its `Literal`, its enum or `bool`."""
        field = self.state.fields.get(term.name) if isinstance(term, Key) else None
        return self.written(term) or (_values_of(field.annotation) if field else None)

    def ever_written(self, term: Value) -> list[object] | None:
        writers = self.state.writers.get(term.name, []) if isinstance(term, Key) else []
        return self.declared(term) or _constants([write for _, write in writers])

    def is_structured(self, when: Value) -> bool:
        """Whether it tests a model's structured output, whose schema limits the values."""
        values = [when]
        for key in terms(when):
            if isinstance(key, Key):
                values += [x.value for _, x in self.state.writers.get(key.name, ())]
        return any(
            text_of(x) == "with_structured_output" for y in values for x in terms(y)
        )


def _only(key: Key, value: object) -> Domain:
    return lambda term: [value] if term is key else None


def _constants(writes: list[Write]) -> list[object] | None:
    values = [leaf for write in writes for leaf in leaves(write.value)]
    known = [x.value for x in values if isinstance(x, Const)]
    return known if known and len(known) == len(values) else None


def _values_of(annotation: Value) -> list[object] | None:
    """An optional key is taken to have been set by the time that a router tests it."""
    kind, parts = generic(annotation)
    if kind in ("Optional", "Union"):
        each = [_values_of(x) for x in parts if not isinstance(x, Const)]
        return [x for part in each for x in part or ()] if all(each) else None
    if kind == "bool":
        return [True, False]
    is_list = bool(parts) and kind != "Literal"
    return None if is_list else [x.value for x in literals(annotation)] or None


def _shown(label: object) -> str:
    return (
        "END"
        if label == END
        else f'"{label}"' if isinstance(label, str) else repr(label)
    )


def _finding(
    router: Router, table: dict[object, Value] | None, label: Label
) -> Finding:
    shown, can = _shown(label.value), "can" if label.certain else "may"
    holder = "path map" if router.path_map else "`Literal` hint"
    does = (
        f"reach its end and return `{shown}`"
        if label.falls_off
        else f"return `{shown}`"
    )
    lacks = "is not a node" if table is None else f"its {holder} lacks"
    outcome = (
        "that branch ends"
        if table is None and label.value is not None
        else "the run fails"
    )
    names = {"end" if x == END else x: x for x in table or () if isinstance(x, str)}
    meant = "end" if label.value == END else label.value
    if label.value is None:
        advice = "return a label on every path, such as `END` to stop"
    elif table is None:
        advice = "pass a path map that gives it a node"
    elif isinstance(meant, str) and (near := nearest(meant, names)):
        advice = f"return `{_shown(names[near])}`, or add `{shown}` to the {holder}"
    else:
        advice = f"add `{shown}` to the {holder}"
    return finding(
        "unknown-node",
        label.place,
        f"the router after `{router.source}` {can} {does}, which {lacks}, so {outcome}",
        advice,
        router.source,
        also=[("the router is added here", router.place)],
        warns=not label.certain,
    )
