"""The tables that the runtime reads, and the small functions that they point to."""

from collections.abc import Iterable
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.emit.python.bodies import parameters
from gen.emit.python.expressions import condition, expression
from gen.emit.python.quoting import call, constant, string, strings
from gen.emit.python.types import Types
from gen.model.graph import Branch, Call, Irreversible, Limit, Node, Row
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
    def __init__(self, types: Types) -> None:
        self.types, self.graph, self.scope = types, types.graph, types.scope
        self.rt = types.rt
        self.functions: list[Function] = []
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
        edges: list[tuple[str, Row]] = []
        for node in self.graph.nodes.values():
            tested = {row.event for row in node.rows if row.when}
            edges += [
                (self._key(node, row, row.event in tested), row) for row in node.rows
            ]
        key, names = (
            f"{self.rt}.Edge",
            f"{self.scope['tuple']}[{self.scope['str']}, ...]",
        )
        targets = ((edge, string(row.to.name)) for edge, row in edges)
        writes = ((edge, _names(row.writes)) for edge, row in edges if row.writes)
        return [
            self._table("TRANSITIONS", key, "Node", self._about_edges(), targets),
            self._table(
                "_EVENT_WRITES", key, names, "The values an event may carry.", writes
            ),
        ]

    def _about_edges(self) -> str:
        nodes = self.graph.nodes.values()
        exits = {node.exit for node in nodes}
        words = {"on": "event", "goto": "goto choice", "next": "None for next"}
        second = " or ".join(word for exit, word in words.items() if exit in exits)
        tested = any(row.when for node in nodes for row in node.rows)
        third = ", condition if any" if tested else ""
        return f"({', '.join(filter(None, ('node', second)))}{third}): target."

    def _key(self, node: Node, row: Row, tested: bool) -> str:
        trigger = row.to.name if node.exit == "goto" else row.event
        key = f"{string(node.name)}, {constant(trigger)}"
        if not tested:
            return f"({key})"
        if row.when is None:
            return f"({key}, None)"
        words = filter(None, (node.name, row.event, "to", row.to.name))
        name = self._function_name("_".join(words))
        signature = f"{name}(state: State) -> {self.scope['bool']}"
        self.functions.append(Function(signature, condition(row.when, self.scope)))
        return f"({key}, {name})"

    def _function_name(self, words: str) -> str:
        return self.scope.fresh(identifier(f"_{words}".lower()))

    def _node_tables(self) -> list[Table]:
        graph, rt = self.graph, self.rt
        nodes = [(string(name), node) for name, node in graph.nodes.items()]
        errors = [(key, graph.error_target(node)) for key, node in nodes]
        definitions = [
            (
                ("ON_ERROR", "Node", "Where a node leads when it fails."),
                ((key, string(target.name)) for key, target in errors if target),
            ),
            (
                ("LIMITS", f"{rt}.Limit", "How often a node may be entered."),
                ((key, self._limit(n.limit)) for key, n in nodes if n.limit),
            ),
            (
                (
                    "_GATES",
                    self.scope["str"],
                    "The field that `approve` sets at a gate.",
                ),
                ((key, string(n.gate.field.name)) for key, n in nodes if n.gate),
            ),
            (
                ("_IRREVERSIBLE", f"{rt}.Irreversible", "What must not happen twice."),
                (
                    (k, self._step(n, n.irreversible))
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
                ((key, self._body(n)) for key, n in nodes if n.has_body),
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

    def _step(self, node: Node, step: Irreversible) -> str:
        assert step.guard is not None
        tested = step.approval and not self.graph.waiver("gate-bypass", node.name)
        return call(
            f"{self.rt}.Irreversible",
            guard=string(step.guard.name),
            approval=_names(step.approval) if tested else None,
            idempotent="True" if step.idempotent else None,
            reset=_names(step.reset) if step.reset else None,
        )

    def _body(self, node: Node) -> str:
        if node.branches:
            rows = ", ".join(
                f"{string(b.name)}: {self._work(b)}" for b in node.branches
            )
            return call(f"{self.rt}.Body", parallel=f"{{{rows}}}")
        each = None
        if node.each is not None:
            field, width = string(node.each.field.name), str(node.each.concurrency)
            each = call(f"{self.rt}.Each", field, concurrency=width)
        child = self._call(node, node.call) if node.call else None
        return self._work(node, each=each, call=child)

    def _work(self, body: Node | Branch, **more: str | None) -> str:
        attempts, backoff = body.retry
        return call(
            f"{self.rt}.Body",
            string(identifier(body.name)),
            writes=_names(body.writes) if body.writes else None,
            attempts=str(attempts) if attempts > 1 else None,
            backoff=constant(backoff) if backoff and attempts > 1 else None,
            **more,
        )

    def _call(self, node: Node, child: Call) -> str:
        output = ", ".join(
            f"{string(a.name)}: {string(b.name)}" for a, b in child.output
        )
        shared = self.graph.handed_back(node)
        return call(
            f"{self.rt}.Call",
            f"{self.scope.sibling(child.graph.name)}._GRAPH",
            input=self._input(node, child) if child.input else None,
            output=f"{{{output}}}" if output else None,
            shared=_names(shared) if shared else None,
        )

    def _input(self, node: Node, child: Call) -> str:
        scope, name = self.scope, self._function_name(f"{node.name}_input")
        returns = f"{scope['dict']}[{scope['str']}, {scope['object']}]"
        values = ", ".join(
            f"{string(ref.name)}: {expression(value, scope, node.each is not None)}"
            for ref, value in child.input
        )
        self.functions.append(
            Function(
                f"{name}({parameters(self.types, node)}) -> {returns}", f"{{{values}}}"
            )
        )
        return name


def _names(refs: Iterable[Ref]) -> str:
    return strings(ref.name for ref in refs)
