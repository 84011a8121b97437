"""The tables that the runtime reads."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.emit.python.durations import Durations
from gen.emit.python.functions import Functions
from gen.emit.python.quoting import (
    WIDTH,
    call,
    comment,
    constant,
    names,
    string,
    strings,
    surely_fits,
    tuple_of,
)
from gen.emit.python.types import Types
from gen.emit.python.work import WorkRows
from gen.model.node import (
    Gate,
    Irreversible,
    Level,
    Limit,
    Node,
    Row,
    Timer,
)
from gen.model.rules import Always, invariants


class Table(NamedTuple):
    name: str
    annotation: str
    about: str
    rows: list[tuple[str, str]]
    comments: Mapping[str, list[str]] = {}  # the lines above a row, by its key

    @property
    def one_line(self) -> str | None:
        """The whole statement, if it fits. The transitions are always a row a line."""
        rows = ", ".join(f"{key}: {value}" for key, value in self.rows[:WIDTH])
        line = f"{self.name}: {self.annotation} = {{{rows}}}"
        is_listed = self.name == "TRANSITIONS" or any(self.comments.values())
        return line if not rows or (surely_fits(line) and not is_listed) else None

    @property
    def argument(self) -> str:
        """The keyword under which the runtime's `Graph` takes it."""
        return self.name.strip("_").lower()


class Tables:
    def __init__(self, facts: Facts, types: Types) -> None:
        self.facts = facts
        self.edges = list(facts.all_edges)
        self.types, self.graph, self.scope = types, types.graph, types.scope
        self.rt = types.rt
        self.functions, self.durations = Functions(types), Durations()
        self.tables = [
            *self._edge_tables(),
            *self._level_tables(),
            *self._node_tables(),
            self._rules(),
            *self._version_tables(),
        ]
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
        ways = [(edge, edge.row) for edge in self.edges if edge.row]
        functions = self.functions.of_rows([(edge.source, row) for edge, row in ways])
        keys = [_key(*way, made.when) for way, made in zip(ways, functions)]
        rows = [(key, row) for key, (_, row) in zip(keys, ways)]
        key, text = f"{self.rt}.Edge", self.scope["str"]
        target = "Node | None" if any(row.stays for _, row in rows) else "Node"
        quotes = {
            when: string(row.when.text)
            for (edge, row), (when, _) in zip(ways, functions)
            if edge.kind == "on" and row.when and when
        }
        return [
            self._table(
                "TRANSITIONS",
                key,
                target,
                self._transitions_comment(),
                ((k, constant(None if row.stays else row.to.name)) for k, row in rows),
            ),
            self._table(
                "_EVENT_WRITES",
                key,
                f"{self.scope['tuple']}[{text}, ...]",
                "The values an event may carry.",
                ((k, names(row.writes)) for k, row in rows if row.writes),
            ),
            self._table(
                "_SETS",
                key,
                f"{self.rt}.Assign",
                "What a row sets.",
                ((k, made.sets) for k, made in zip(keys, functions) if made.sets),
            ),
            self._table(
                "_CONDITIONS",
                self.scope["object"],
                text,
                "What a refused event quotes.",
                quotes.items(),
            ),
            self._table(
                "_EVENT_VALUES",
                text,
                f"{self.rt}.Record",
                "The types of each declared event's values.",
                (
                    (string(k), self.types.record_kind(self.scope.events[k].checked, x))
                    for k, x in self.graph.events.items()
                ),
            ),
        ]

    def _transitions_comment(self) -> str:
        kinds = {edge.kind for edge in self.edges}
        words = {"on": "event", "goto": "goto choice", "next": "None for next"}
        second = " or ".join(word for kind, word in words.items() if kind in kinds)
        conditional = any(edge.conditional for edge in self.edges)
        third = ", condition if any" if conditional else ""
        stay = ", or None to stay" if any(edge.stays for edge in self.edges) else ""
        return f"({', '.join(filter(None, ('node', second)))}{third}): target{stay}."

    def _level_tables(self) -> list[Table]:
        """Those whose key may be a group."""
        graph, assign = self.graph, self.functions.assignments
        # In the order of the spec: a group comes just before its first node.
        levels = {
            level.name: level
            for node in graph.nodes.values()
            for level in reversed(graph.levels_at(node))
        }.items()
        key, rt = self.scope["str"] if graph.groups else "Node", self.rt
        whose = "a node or a group" if graph.groups else "a node"
        return [
            self._groups(),
            self._table(
                self.scope.own("TIMERS"),
                key,
                f"{rt}.After",
                f"Where {whose} leads when its time is up.",
                ((string(k), self._timer(x, x.timer)) for k, x in levels if x.timer),
            ),
            self._table(
                "_ON_ENTER",
                key,
                f"{rt}.Assign",
                f"What entering {whose} sets.",
                (
                    (string(k), assign(f"enter_{k}", x.on_enter))
                    for k, x in levels
                    if x.on_enter
                ),
            ),
            self._table(
                "_ON_EXIT",
                key,
                f"{rt}.Assign",
                f"What leaving {whose} sets.",
                (
                    (string(k), assign(f"exit_{k}", x.on_exit))
                    for k, x in levels
                    if x.on_exit
                ),
            ),
        ]

    def _groups(self) -> Table:
        """A group's `doc` stands above its first node."""
        docs = {name: group.doc for name, group in self.graph.groups.items()}
        rows, comments = [], {}
        for node in self.graph.nodes.values():
            if node.groups:
                rows.append((string(node.name), strings(node.groups)))
                comments[string(node.name)] = [
                    line
                    for name in node.groups
                    if (doc := docs.pop(name, ""))
                    for line in comment(f"`{name}`: {doc}", 4)
                ]
        names = f"{self.scope['tuple']}[{self.scope['str']}, ...]"
        about = "The groups around each node, outermost first."
        table = self._table("_GROUPS", "Node", names, about, rows)
        return table._replace(comments=comments)

    def _timer(self, level: Level, timer: Timer) -> str:
        delays = [self.durations.write(seconds) for seconds in timer.delays]
        if timer.field is not None:
            when = {"until" if timer.until else "delay": string(timer.field.name)}
        else:
            when = {"delay": delays[0] if len(delays) == 1 else tuple_of(delays)}
        if timer.sets:
            words = f"set_after_{level.name}"
            when["set"] = self.functions.assignments(words, timer.sets)
        return call(f"{self.rt}.After", string(timer.to.name), **when)

    def _node_tables(self) -> list[Table]:
        graph, rt = self.graph, self.rt
        work = WorkRows(self.facts, self.functions, self.durations)
        nodes = [(string(name), node) for name, node in graph.nodes.items()]
        errors = (edge for edge in self.edges if edge.is_failure and not edge.catch)
        sequence = self.scope["tuple"]
        routes = f"{sequence}[{sequence}[{self.scope['str']}, Node], ...]"
        definitions = [
            (
                ("ON_ERROR", "Node", "Where a node leads when it fails."),
                ((string(edge.source), string(edge.to.name)) for edge in errors),
            ),
            (
                ("_ERROR_ROUTES", routes, "The exceptions that lead somewhere else."),
                ((key, x) for key, n in nodes if (x := self._error_routes(n))),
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
                ((key, work.row(n, n.work)) for key, n in nodes if n.work),
            ),
        ]
        return [
            self._table(name, "Node", value, about, rows)
            for (name, value, about), rows in definitions
        ]

    def _rules(self) -> Table:
        """The other rules are only proved, so they need no code."""
        about = (
            "What must hold at the start, and after a write to a field that it reads."
        )
        rows = (
            (string(x.name), self._rule(x))
            for x in invariants(self.graph.rules.values())
        )
        return self._table("_RULES", self.scope["str"], f"{self.rt}.Rule", about, rows)

    def _version_tables(self) -> list[Table]:
        graph, scope = self.graph, self.scope
        renames = {
            "_WAS_NODES": ("a node", graph.was_nodes),
            "_WAS_FIELDS": ("a field", graph.was_fields),
        }
        return [
            *(
                self._table(
                    name,
                    scope["str"],
                    scope["str"],
                    f"What a saved run may call {what}, and its name now.",
                    ((string(old), string(new)) for old, new in rows.items()),
                )
                for name, (what, rows) in renames.items()
            ),
            self._table(
                "_MIGRATIONS",
                scope["int"],
                f"{self.rt}.Migration",
                "What turns the saved fields of a version into those of the next.",
                ((str(k), scope.imported(x)) for k, x in graph.migrations.items()),
            ),
        ]

    def _rule(self, rule: Always) -> str:
        return call(
            f"{self.rt}.Rule",
            self.functions.condition(f"rule_{rule.name}", rule.condition),
            string(rule.condition.text),
            reads=strings(sorted(rule.reads)) if rule.reads else None,
        )

    def _error_routes(self, node: Node) -> str | None:
        routes = [
            strings([str(edge.catch.error), edge.to.name])
            for edge in self.facts.error_edges(node)
            if edge.catch
        ]
        return tuple_of(routes) if routes else None

    def _limit(self, limit: Limit) -> str:
        return call(
            f"{self.rt}.Limit",
            max=constant(limit.max.name if isinstance(limit.max, Ref) else limit.max),
            otherwise=string(limit.otherwise.name),
            counter=string(limit.counter.name) if limit.counter else None,
            reset=names(limit.reset) if limit.reset else None,
        )

    def _gate(self, gate: Gate) -> str:
        covers = None if gate.covers is None else names(gate.covers)
        return call(f"{self.rt}.Gate", string(gate.field.name), covers=covers)

    def _irreversible(self, node: Node, step: Irreversible) -> str:
        assert step.guard is not None
        waived = self.facts.waived_tests[node.name]
        needed_when = ", ".join(
            f"{string(gate)}: {self.functions.condition(f'{node.name}_needs_{gate}', x)}"
            for gate, x in step.needed_when.items()
        )
        return call(
            f"{self.rt}.Irreversible",
            guard=string(step.guard.name),
            approval=names(step.approval) if step.approval else None,
            needed_when=f"{{{needed_when}}}" if needed_when else None,
            idempotent="True" if step.idempotent else None,
            key=step.key and self.functions.key(f"{node.name}_key", step.key),
            reset=names(step.reset) if step.reset else None,
            waived=strings(waived) if waived else None,
        )


def _key(edge: Edge, row: Row, when: str | None) -> str:
    trigger = row.choice if edge.kind == "goto" else row.event
    key = f"{string(edge.source)}, {constant(trigger)}"
    return f"({key}, {when})" if edge.conditional else f"({key})"
