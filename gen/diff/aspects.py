"""Each part of a spec as a few aspects, in a form that two specs can be compared by.

What a spec only lays out differently, by order, spelling or groups, has equal aspects.
"""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, assert_never

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.diff.conditions import term
from gen.diff.notes import joined, quoted, some
from gen.diff.renames import Renames
from gen.emit.wording import time_of
from gen.model import datatypes as t
from gen.model.graph import Field
from gen.model.node import (
    Assignments,
    Body,
    Call,
    Each,
    Expression,
    Group,
    Irreversible,
    Level,
    Node,
    Parallel,
    Retry,
    Task,
    Timer,
    Work,
)


class Aspect(NamedTuple):
    key: Hashable  # equal if, and only if, it means the same
    words: str
    routes: bool = True  # it bears on where a run goes
    edges: tuple[Edge, ...] = ()
    rows: tuple["Aspect", ...] = ()  # one for each of the edges


Aspects = dict[str, Aspect]  # by a label such as "limit" or "on `approve`"


class Describer:
    """Keys hold the names that `renames` gives; words, those of this spec."""

    def __init__(self, facts: Facts, renames: Renames) -> None:
        self.facts, self.graph, self.renames = facts, facts.graph, renames

    def whole(self) -> Aspects:
        graph, node = self.graph, self.renames.node
        start = graph.start or ""
        found = {"start": Aspect(node(start), quoted(start))}
        if to := graph.on_cancel:
            found["on cancel"] = Aspect(node(to.name), f"to {quoted(to.name)}")
        if field := graph.error_field:
            found["error field"] = self._fields([field])._replace(routes=False)
        return found

    def node(self, node: Node) -> Aspects:
        found = self._ways(node) | self._hooks(node)
        if node.terminal:
            found["end"] = Aspect(node.terminal, node.terminal)
        if limit := node.limit:
            most = limit.max
            cap = self._fields([most]) if isinstance(most, Ref) else _plain(most)
            reset = self._nodes(limit.reset)
            per = f" for each entry of {reset.words}" * bool(limit.reset)
            found["limit"] = Aspect((cap.key, reset.key), f"{cap.words}{per}")
            if limit.counter:
                found["counter"] = self._fields([limit.counter])
        if gate := node.gate:
            found["gate"] = self._fields([gate.field])
            found["covers"] = (
                _plain("every field")
                if gate.covers is None
                else self._fields(gate.covers)
            )
        if node.irreversible:
            found |= self._step(node.irreversible)
        if node.work:
            found["work"] = self._work(node.work)
            for task in node.tasks:
                of = f" of {quoted(task.name)}" * isinstance(node.work, Parallel)
                found |= {label + of: x for label, x in self._task(task)}
        if isinstance(node.work, Each):
            found["concurrency"] = _plain(node.work.concurrency, routes=False)
        return found

    def group(self, group: Group) -> Aspects:
        """Its rows and its `on_error` are among the aspects of the nodes in it."""
        found = self._hooks(group)
        return found | ({"deadline": self._timer(group.timer)} if group.timer else {})

    def _ways(self, node: Node) -> Aspects:
        ways: dict[str, list[Edge]] = defaultdict(list)
        for edge in self.facts.edges[node.name]:
            if edge.row and edge.row.event is not None:
                ways[f"on {quoted(edge.row.event)}"].append(edge)
            elif edge.kind in _WAYS and not (edge.timer and edge.group):
                ways[_WAYS[edge.kind]].append(edge)
        found = {}
        for label, edges in ways.items():
            rows = [self._edge(edge) for edge in edges]
            keys = [row.key for row in rows]
            key = frozenset(keys) if edges[0].kind == "goto" else tuple(keys)
            words = joined((row.words for row in rows), "or")
            found[label] = Aspect(key, words, edges=tuple(edges), rows=tuple(rows))
            if writes := [ref for x in edges if x.row for ref in x.row.writes]:
                found[f"writes {label}"] = self._fields(writes)._replace(routes=False)
        return found

    def _edge(self, edge: Edge) -> Aspect:
        if edge.timer:
            return self._timer(edge.timer)
        to = None if edge.stays else self.renames.node(edge.to.name)
        words = "stays" if edge.stays else f"to {quoted(edge.to.name)}"
        when, sets = edge.row and edge.row.when, self._sets(edge.sets)
        error = edge.catch and edge.catch.error
        words += f" if {_text(when)}" if when else ""
        words += f" on {quoted(error)}" if error else ""
        words += f" setting {sets.words}" * bool(edge.sets)
        return Aspect((to, self._term(when or None), error, sets.key), words)

    def _timer(self, timer: Timer) -> Aspect:
        field, sets = timer.field, self._sets(timer.sets)
        time = self.renames.field(field.name) if field else timer.delays
        words = f"to {quoted(timer.to.name)} {time_of(timer, quoted)}"
        words += f" setting {sets.words}" * bool(timer.sets)
        return Aspect((self.renames.node(timer.to.name), time, sets.key), words)

    def _hooks(self, level: Level) -> Aspects:
        hooks = {"on entry": level.on_enter, "on exit": level.on_exit}
        return {label: self._sets(sets) for label, sets in hooks.items() if sets}

    def _step(self, step: Irreversible) -> Aspects:
        guard = self._fields([step.guard] if step.guard else [])
        found = {"irreversible": Aspect(guard.key, f"guarded by {guard.words}")}
        if needs := [(x.name, step.needed_when.get(x.name)) for x in step.approval]:
            keys = ((self.renames.field(x), self._term(when)) for x, when in needs)
            words = (quoted(x) + (f" when {_text(y)}" if y else "") for x, y in needs)
            found["approval"] = Aspect(frozenset(keys), joined(words))
        if step.reset:
            found["reset"] = self._nodes(step.reset)
        if step.key:
            found["key"] = Aspect(self._term(step.key), _text(step.key))
        if step.idempotent:
            found["idempotent"] = _plain("yes", routes=False)
        return found

    def _work(self, work: Work) -> Aspect:
        match work:
            case Body():
                return _plain("a body")
            case Call():
                return _plain(f"a call of {quoted(work.graph.name)}")
            case Each(field, task=task):
                one, items = self._work(task), self._fields([field])
                words = f"{one.words} for each of {items.words}"
                return Aspect((one.key, items.key), words)
            case Parallel(branches):
                keys = frozenset((x.name, self._work(x).key) for x in branches)
                parts = (f"{quoted(x.name)} ({self._work(x).words})" for x in branches)
                return Aspect(keys, f"{joined(parts)} in parallel")
            case _:
                assert_never(work)

    def _task(self, task: Task) -> Iterator[tuple[str, Aspect]]:
        if task.retry.attempts > 1:
            yield "retry", _retry(task.retry)
        if task.timeout is not None:
            yield "timeout", Aspect(task.timeout, task.timeout.text, routes=False)
        if not isinstance(task, Call):
            if task.writes:
                yield "writes", self._fields(task.writes)._replace(routes=False)
            return
        # The called graph's own fields are not renamed here, so this is no routing.
        given = {(x.name, self._term(y)): f"{x.name} = {y.text}" for x, y in task.input}
        taken = {
            (self.renames.field(x.name), y.name): f"{x.name} = {y.name}"
            for x, y in task.output
        }
        if given:
            yield "input", Aspect(frozenset(given), some(given.values()), False)
        if taken:
            yield "output", Aspect(frozenset(taken), some(taken.values()), False)

    def _sets(self, sets: Assignments) -> Aspect:
        keys = ((self.renames.field(x.field.name), self._term(x.value)) for x in sets)
        words = some(f"{x.field.name} = {x.value.text}" for x in sets)
        return Aspect(frozenset(keys), words)

    def _term(self, expression: Expression | None) -> Hashable:
        return term(expression, self.renames.field)

    def _fields(self, refs: Iterable[Ref]) -> Aspect:
        names = dict.fromkeys(ref.name for ref in refs)
        key = frozenset(map(self.renames.field, names))
        return Aspect(key, some(names) or "nothing")

    def _nodes(self, refs: Iterable[Ref]) -> Aspect:
        names = [ref.name for ref in refs]
        return Aspect(frozenset(map(self.renames.node, names)), some(names, "or"))


_WAYS = {
    "next": "next",
    "goto": "goto",
    "after": "timer",
    "limit": "at its limit",
    "error": "on error",
}


def of_field(field: Field) -> Aspects:
    found = {"type": Aspect(_shape(field.type), quoted(spelt(field.type)), False)}
    if field.default is not None:
        data = field.default.value
        text = json.dumps(data, ensure_ascii=False)
        found["default"] = Aspect(_unordered(data), quoted(text), False)
    if field.reducer != "last":
        found["reducer"] = _plain(quoted(field.reducer), routes=False)
    return found


def spelt(type_: t.Type) -> str:
    """The type with what each name stands for, since that is what may have changed."""
    match type_:
        case t.LiteralType(members):
            return str(t.LiteralType(members))
        case t.ImportedType(_, target, dump, load):
            return ", ".join(str(x) for x in (target, dump, load) if x)
        case t.ListType(item):
            return f"list[{spelt(item)}]"
        case t.DictType(key, item):
            return f"dict[{spelt(key)}, {spelt(item)}]"
        case t.OptionalType(inner):
            return f"{spelt(inner)} | None"
    return str(type_)


def _shape(type_: t.Type) -> Hashable:
    match type_:
        case t.LiteralType(members):
            return frozenset(map(repr, members))
        case t.ListType(item) | t.OptionalType(item):
            return type(type_).__name__, _shape(item)
        case t.DictType(key, item):
            return _shape(key), _shape(item)
        case t.StandardType(target):
            return target
    return spelt(type_)


def _unordered(data: object) -> Hashable:
    if isinstance(data, Mapping):
        return frozenset((key, _unordered(item)) for key, item in data.items())
    return tuple(map(_unordered, data)) if isinstance(data, list) else repr(data)


def _retry(retry: Retry) -> Aspect:
    words = [f"{retry.attempts} attempts"]
    words += [f"backoff {retry.backoff:g}s"] if retry.backoff else []
    words += [f"at most {retry.max_backoff:g}s"] if retry.max_backoff else []
    words += ["jitter"] * retry.jitter
    words += [f"only after {some(retry.only, 'or')}"] * bool(retry.only)
    words += [f"never after {some(retry.never, 'or')}"] * bool(retry.never)
    key = retry[:4], frozenset(retry.only), frozenset(retry.never)
    return Aspect(key, ", ".join(words), routes=False)


def _plain(value: object, routes: bool = True) -> Aspect:
    return Aspect(value, str(value), routes)


def _text(expression: Expression) -> str:
    return quoted(expression.text.strip())
