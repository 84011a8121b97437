"""The tables that the runtime reads, and the small functions that they point to."""

from collections.abc import Iterable
from typing import NamedTuple, assert_never

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.characters import lower
from gen.diagnostics.findings import Ref
from gen.emit.python.bodies import parameters
from gen.emit.python.expressions import condition, expression
from gen.emit.python.quoting import call, constant, string, strings
from gen.emit.python.types import Types
from gen.model.node import (
    Body,
    Call,
    Each,
    Gate,
    Irreversible,
    Limit,
    Node,
    Parallel,
    Row,
    Task,
    Work,
)
from gen.names import identifier


class Function(NamedTuple):
    signature: str
    result: str


class Table(NamedTuple):
    name: str
    annotation: str
    about: str
    rows: list[tuple[str, str]]

    @property
    def argument(self) -> str:
        """The keyword under which the runtime's `Graph` takes it."""
        return self.name.lstrip("_").lower()


class Tables:
    def __init__(self, facts: Facts, types: Types) -> None:
        self.facts = facts
        self.edges = [edge for edges in facts.edges.values() for edge in edges]
        self.types, self.graph, self.scope = types, types.graph, types.scope
        self.rt = types.rt
        self.functions: list[Function] = []
        self._condition_texts: list[tuple[str, str]] = []  # function, quoted text
        self.tables = [*self._edge_tables(), *self._node_tables()]
        self.tables = [x for x in self.tables if x.rows or x.name == "TRANSITIONS"]

    def _table(
        self,
        name: str,
        key: str,
        value: str,
        about: str,
        rows: Iterable[tuple[str, str]],
    ) -> Table:
        return Table(name, f"{self.scope['dict']}[{key}, {value}]", about, list(rows))

    def _edge_tables(self) -> list[Table]:
        rows = [(self._key(e, e.row), e.row) for e in self.edges if e.row]
        key = f"{self.rt}.Edge"
        names = f"{self.scope['tuple']}[{self.scope['str']}, ...]"
        targets = ((edge, string(row.to.name)) for edge, row in rows)
        writes = ((edge, _names(row.writes)) for edge, row in rows if row.writes)
        return [
            self._table(
                "TRANSITIONS", key, "Node", self._transitions_comment(), targets
            ),
            self._table(
                "_EVENT_WRITES", key, names, "The values an event may carry.", writes
            ),
            self._table(
                "_CONDITIONS",
                self.scope["object"],
                self.scope["str"],
                "What a refused event quotes.",
                self._condition_texts,
            ),
        ]

    def _transitions_comment(self) -> str:
        kinds = {edge.kind for edge in self.edges}
        words = {"on": "event", "goto": "goto choice", "next": "None for next"}
        second = " or ".join(word for kind, word in words.items() if kind in kinds)
        conditional = any(edge.conditional for edge in self.edges)
        third = ", condition if any" if conditional else ""
        return f"({', '.join(filter(None, ('node', second)))}{third}): target."

    def _key(self, edge: Edge, row: Row) -> str:
        trigger = row.to.name if edge.kind == "goto" else row.event
        key = f"{string(edge.source)}, {constant(trigger)}"
        if not edge.conditional:
            return f"({key})"
        if row.when is None:
            return f"({key}, None)"
        words = filter(None, (edge.source, row.event, "to", row.to.name))
        name = self._function_name("_".join(words))
        signature = f"{name}(state: State) -> {self.scope['bool']}"
        self.functions.append(Function(signature, condition(row.when, self.scope)))
        if edge.kind == "on":
            self._condition_texts.append((name, string(row.when.text)))
        return f"({key}, {name})"

    def _function_name(self, words: str) -> str:
        return self.scope.unique_name(identifier(lower(f"_{words}")))

    def _node_tables(self) -> list[Table]:
        graph, rt = self.graph, self.rt
        nodes = [(string(name), node) for name, node in graph.nodes.items()]
        errors = (edge for edge in self.edges if edge.is_failure)
        definitions = [
            (
                ("ON_ERROR", "Node", "Where a node leads when it fails."),
                ((string(edge.source), string(edge.to.name)) for edge in errors),
            ),
            (
                ("LIMITS", f"{rt}.Limit", "How often a node may be entered."),
                ((key, self._limit(n.limit)) for key, n in nodes if n.limit),
            ),
            (
                (
                    "_GATES",
                    f"{rt}.Gate",
                    "The field that `approve` sets, and the values that it approves.",
                ),
                ((key, self._gate(n.gate)) for key, n in nodes if n.gate),
            ),
            (
                ("_IRREVERSIBLE", f"{rt}.Irreversible", "What must not happen twice."),
                (
                    (k, self._irreversible(n, n.irreversible))
                    for k, n in nodes
                    if n.irreversible
                ),
            ),
            (
                ("_TERMINALS", f"{rt}.Terminal", "Where a run ends."),
                ((key, string(n.terminal)) for key, n in nodes if n.terminal),
            ),
            (
                ("_BODIES", f"{rt}.Body", "Each body's method, and what it may write."),
                ((key, self._work(n, n.work)) for key, n in nodes if n.work),
            ),
        ]
        return [
            self._table(name, "Node", value, about, rows)
            for (name, value, about), rows in definitions
        ]

    def _limit(self, limit: Limit) -> str:
        return call(
            f"{self.rt}.Limit",
            max=constant(limit.max.name if isinstance(limit.max, Ref) else limit.max),
            otherwise=string(limit.otherwise.name),
            counter=string(limit.counter.name) if limit.counter else None,
            reset=_names(limit.reset) if limit.reset else None,
        )

    def _gate(self, gate: Gate) -> str:
        covers = None if gate.covers is None else _names(gate.covers)
        return call(f"{self.rt}.Gate", string(gate.field.name), covers=covers)

    def _irreversible(self, node: Node, step: Irreversible) -> str:
        assert step.guard is not None
        waived = self.facts.waived_tests[node.name]
        return call(
            f"{self.rt}.Irreversible",
            guard=string(step.guard.name),
            approval=_names(step.approval) if step.approval else None,
            idempotent="True" if step.idempotent else None,
            reset=_names(step.reset) if step.reset else None,
            waived=strings(waived) if waived else None,
        )

    def _work(self, node: Node, work: Work) -> str:
        match work:
            case Body() | Call():
                return self._task(node, work)
            case Each(field, _, concurrency, task):
                name, width = string(field.name), str(concurrency)
                each = call(f"{self.rt}.Each", name, concurrency=width)
                return self._task(node, task, each)
            case Parallel(branches):
                rows = (f"{string(b.name)}: {self._task(node, b)}" for b in branches)
                return call(f"{self.rt}.Body", parallel=f"{{{', '.join(rows)}}}")
            case _:
                assert_never(work)

    def _task(self, node: Node, task: Task, each: str | None = None) -> str:
        attempts, backoff = task.retry.attempts, task.retry.backoff
        return call(
            f"{self.rt}.Body",
            string(task.member),
            writes=_names(task.writes) if task.writes else None,
            attempts=str(attempts) if attempts > 1 else None,
            backoff=constant(backoff) if backoff and attempts > 1 else None,
            each=each,
            call=self._call(node, task) if isinstance(task, Call) else None,
        )

    def _call(self, node: Node, child: Call) -> str:
        output = ", ".join(
            f"{string(a.name)}: {string(b.name)}" for a, b in child.output
        )
        shared = self.facts.round_trip_fields[child.name]
        return call(
            f"{self.rt}.Call",
            f"{self.scope.called_module(child.graph.name)}._GRAPH",
            input=self._input(node, child) if child.input else None,
            output=f"{{{output}}}" if output else None,
            shared=_names(shared) if shared else None,
        )

    def _input(self, node: Node, child: Call) -> str:
        scope, name = self.scope, self._function_name(f"{child.name}_input")
        returns = f"{scope['dict']}[{scope['str']}, {scope['object']}]"
        has_item = isinstance(node.work, Each)
        values = ", ".join(
            f"{string(ref.name)}: {expression(value, scope, has_item)}"
            for ref, value in child.input
        )
        signature = f"{name}({parameters(self.types, node)}) -> {returns}"
        self.functions.append(Function(signature, f"{{{values}}}"))
        return name


def _names(refs: Iterable[Ref]) -> str:
    return strings(ref.name for ref in refs)
