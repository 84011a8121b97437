"""Every move that a run of one graph can make. It mirrors `gen.runtime.machine`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from gen.analysis import monitors
from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.analysis.values import terms
from gen.analysis.values.expressions import Test, Translator
from gen.analysis.values.moves import Assume, Move, Op, Place, Update
from gen.analysis.values.state import State, Value
from gen.analysis.values.storing import reduced, stored
from gen.analysis.values.terms import Term, Variable, all_of, any_of, negated
from gen.analysis.writes import Write, Writes
from gen.diagnostics.counterexample import StepKind
from gen.diagnostics.findings import Ref
from gen.model.node import Assignments, Level, Node, Row
from gen.model.rules import Always, enforced, invariants

_MOST_EARLIER_ROWS = 100  # that a row is known to have been tried after


class System:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.graph = facts, (graph := facts.graph)
        self.state, self._writes = State(graph), Writes(graph)
        self.translator = Translator(self.state)
        self._invariants = invariants(graph.rules.values())
        self.counts: dict[str, Variable] = {}  # by limited node
        self._running: dict[str, Variable] = {}  # by level: whether its timer can fire
        self._on_entry: dict[str, dict[Variable, Term]] = {}  # by node
        for node in graph.nodes.values():
            self._declare(node)
        self._assigned: dict[int, tuple[dict[Variable, Term], Term]] = {}

        assert graph.start is not None
        start = Move("start", None, None, tuple(self._starting()), (), None)
        self.starts = [x for x in self._arrivals(start, (), graph.start) if x.can_hold]
        self.moves: dict[Place, list[Move]] = {}
        todo = list(self.starts)
        while todo:
            if (place := todo.pop().place) and place not in self.moves:
                self.moves[place] = [
                    _after(place, x) for x in self._moves_from(place) if x.can_hold
                ]
                todo += self.moves[place]
        # Reading an expression may add variables, so all are read before any search.
        for rule in graph.rules.values():
            if isinstance(rule, Always):
                self.holds(rule)
        for name, node in graph.nodes.items():
            for field in node.irreversible.needed_when if node.irreversible else ():
                self.needs(name, field)

    @property
    def limiters(self) -> list[Variable]:
        """The counts of limits, and the flags that let a deadline fire only once."""
        return [*self.counts.values(), *self._running.values()]

    def holds(self, rule: Always) -> Term:
        return self.translator.test(rule.condition).holds

    def needs(self, step: str, field: str) -> Term:
        """Whether the step needs this approval."""
        irreversible = self.graph.nodes[step].irreversible
        when = irreversible and irreversible.needed_when.get(field)
        return negated(self.translator.test(when).fails) if when else True

    def is_due(self, step: str) -> Term:
        """Whether the node's work would be done, and not skipped."""
        irreversible = self.graph.nodes[step].irreversible
        guard = irreversible and irreversible.guard
        return negated(self._variable(guard)) if guard else True

    def changed_by(self, update: Update) -> Iterator[Variable]:
        """The variables that may be anything after it."""
        for name in update.fields:
            for variable in self.state.changed_with[name]:
                if variable not in update.values:
                    yield variable

    def _variable(self, field: Ref) -> Variable:
        variable = self.state.fields[field.name].number
        assert isinstance(variable, Variable)
        return variable

    def _declare(self, node: Node) -> None:
        def on_entry(refs: Iterable[Ref], variable: Variable, value: Term) -> None:
            for ref in refs:
                self._on_entry.setdefault(ref.name, {})[variable] = value

        itself = [Ref(node.name, node.span)]
        if limit := node.limit:
            count = self._variable(limit.counter) if limit.counter else Variable("Int")
            self.counts[node.name] = count
            on_entry(limit.reset, count, 0)
            on_entry(itself, count, terms.total(count, 1))
        if node.gate:
            on_entry(itself, self._variable(node.gate.field), False)
        if (step := node.irreversible) and step.guard:
            on_entry(step.reset, self._variable(step.guard), False)
        for level in self.graph.levels_at(node):
            if level.timer and (level is not node or self._has_time(level) is not True):
                self._running.setdefault(level.name, terms.flag())

    def _has_time(self, level: Level) -> Term:
        field = level.timer and level.timer.field
        return negated(self.state.fields[field.name].none) if field else True

    def _most(self, node: Node) -> Term:
        assert node.limit is not None
        most = node.limit.max
        return self._variable(most) if isinstance(most, Ref) else most

    def _starting(self) -> Iterator[Op]:
        values: dict[Variable, Term] = dict.fromkeys(self.counts.values(), 0)
        for name in (*self.graph.owned, *self.facts.assigned):
            field = self.graph.fields[name]
            assert field.default is not None
            default = self.state.default(field.type, field.default.value)
            values |= stored(self.state, name, default).values
        yield Update("owned", (), values)
        for name in self.counts:
            yield Assume(terms.at_most(1, self._most(self.graph.nodes[name])))
        yield from self._tests(self._invariants)

    def _tests(self, rules: Iterable[Always]) -> list[Op]:
        return [Assume(self.holds(rule), rule.condition.text) for rule in rules]

    def _moves_from(self, place: Place) -> Iterator[Move]:
        node, edges = self.graph.nodes[place.node], self.facts.edges[place.node]
        if place.turned_from is not None:
            edge = next(edge for edge in edges if edge.skips_node)
            move = Move("limit", node.name, edge, (), (), None)
            yield from self._arrivals(move, place.turned_from, edge.to.name)
            return
        failures: list[Move] = []
        if node.waits:
            ways = [*self._events(node), *self._timers(node, failures)]
        else:
            ways = list(self._work(node, failures))
        routes: list[Edge | None] = [*self.facts.error_edges(node)]
        routes = routes or [None]  # the run ends
        ways += [replace(x, edge=edge) for x in failures for edge in routes]
        if not place.cancelled and (cancel := self.facts.cancel_edge(node)):
            ways.append(Move("cancel", node.name, cancel, (), (), None))
        leaving = [self._update(write) for write in self._writes.leaving(node)]
        for move in ways:
            if move.edge is None:
                yield move
            elif move.edge.stays:
                yield replace(move, place=place)
            else:
                left = replace(move, ops=(*move.ops, *leaving))
                yield from self._arrivals(left, node.groups, move.edge.to.name)

    def _arrivals(self, move: Move, groups: tuple[str, ...], to: str) -> Iterator[Move]:
        """The move goes on into the node, or is turned away by its limit."""
        node, ops = self.graph.nodes[to], list(move.ops)
        if node.limit is not None:
            has_room = terms.less(self.counts[to], self._most(node))
            turned = replace(move, place=Place(to, groups), to=to)
            yield turned.then(negated(has_room))
            ops.append(Assume(has_room))
        for write in self._writes.arriving(groups, node):
            values = self._on_entry.get(to, {}) if write.cause == "owned" else None
            ops.append(self._update(write, values))
        timed = (x for x in self.graph.levels_at(node) if x.name in self._running)
        started = {
            self._running[x.name]: self._has_time(x)
            for x in timed
            if x.name not in groups
        }
        ops.append(Update("owned", (), started))
        kept = tuple(x for x in ops if isinstance(x, Assume) or x.fields or x.values)
        moments = (*move.moments, monitors.entering(node))
        yield replace(move, ops=kept, moments=moments, place=Place(to), to=to)

    def _update(
        self, write: Write, values: Mapping[Variable, Term] | None = None
    ) -> Update:
        if values is None:
            values = self._assign(write.values)[0]
        return Update(write.cause, tuple(ref.name for ref in write.fields), values)

    def _assign(
        self, assignments: Assignments, event: str | None = None
    ) -> tuple[dict[Variable, Term], Term]:
        """The new values, and whether one of them raises or is refused."""
        if id(assignments) not in self._assigned:
            values: dict[Variable, Term] = {}
            raises: list[Term] = []
            for field, expression, can_raise in assignments:
                result = self.translator.result(expression, event)
                own, refused = stored(self.state, field.name, result.value)
                values |= own
                raises += [result.raises, refused] if can_raise else []
            self._assigned[id(assignments)] = values, any_of(*raises)
        return self._assigned[id(assignments)]

    def _set(self, edge: Edge) -> tuple[Assume, Update]:
        """That its `set` does not raise, and what it writes."""
        values, raises = self._assign(edge.sets, edge.row and edge.row.event)
        text = ", ".join(x.value.text for x in edge.sets if x.can_raise)
        fields = tuple(assignment.field.name for assignment in edge.sets)
        return Assume(negated(raises), text), Update("set", fields, values)

    def _work(self, node: Node, failures: list[Move]) -> Iterator[Move]:
        name, due = node.name, self.is_due(node.name)

        def move(kind: StepKind, edge: Edge | None, *ops: Op) -> Move:
            moments = (monitors.finishing(node),) if kind == "work" else ()
            return Move(kind, name, edge, ops, moments, None)

        # Each way to pass the node, with what it does before any row is tried.
        ways: list[tuple[StepKind, list[Op]]] = [("pass", [])]
        if node.has_body:
            failures.append(move("error", None, Assume(due)))
            guard = node.irreversible and node.irreversible.guard
            fields = tuple(ref.name for ref in (*node.work_writes, guard) if ref)
            rules = enforced(self._invariants, node.work_writes)
            done: dict[Variable, Term] = {self._variable(guard): True} if guard else {}
            update = Update("work", fields, done, frozenset(x.name for x in rules))
            ways = [("work", [Assume(due), update, *self._tests(rules)])]
            ways += [("skip", [Assume(negated(due))])] if guard else []
        if node.terminal:
            yield from (move(kind, None, *ops) for kind, ops in ways)
        passed: list[Assume] = []
        for edge in self.facts.edges[name]:
            if edge.row is None:
                continue
            when, (assigns, update) = edge.row.when, self._set(edge)
            test = self.translator.test(when) if when else Test(True)
            text, earlier = when.text if when else "", _latest(passed)
            own = Assume(test.holds, text), assigns, update
            yield from (move(kind, edge, *ops, *earlier, *own) for kind, ops in ways)
            if not node.has_body:  # with one, it can fail whatever the rows do
                raises = any_of(
                    test.raises, all_of(test.is_true, negated(assigns.term))
                )
                failed = Assume(raises, ", ".join(filter(None, (text, assigns.text))))
                failures.append(move("error", None, *earlier, failed))
            passed += [Assume(test.fails, text)] if when else []

    def _timers(self, node: Node, failures: list[Move]) -> Iterator[Move]:
        for edge in self.facts.edges[node.name]:
            if edge.timer is None:
                continue
            fires: tuple[Op, ...] = ()
            if running := self._running.get(edge.group or node.name):
                fires = Assume(running), Update("owned", (), {running: False})
            assigns, update = self._set(edge)
            yield Move("timer", node.name, edge, (*fires, assigns, update), (), None)
            failed = Move("error", node.name, None, fires, (), None, timer=edge)
            failures.append(failed.then(negated(assigns.term), assigns.text))

    def _events(self, node: Node) -> Iterator[Move]:
        passed: dict[str, list[Assume]] = {}
        for edge in self.facts.edges[node.name]:
            if (row := edge.row) is None or (event := row.event) is None:
                continue
            # A value that the event does not declare is written before any row is tried.
            declared = self._declared_writes(row, event)
            loose = tuple(ref.name for ref in row.writes if ref.name not in declared)
            rules = enforced(self._invariants, row.writes)
            tested = frozenset(rule.name for rule in rules)
            ops: list[Op] = [Update("event", loose, {}, tested)]
            ops += _latest(passed.setdefault(event, []))
            values: dict[Variable, Term] = {}
            for name, value in declared.items():
                own, refused = stored(self.state, name, value)
                values |= own
                if not any(x.assumed for x in terms.variables_of(refused)):
                    ops.append(Assume(negated(refused)))
            ops.append(Update("event", tuple(declared), values, tested))
            if (when := row.when) is not None:
                ops.append(Assume(self.translator.test(when, event).holds, when.text))
                fails = self.translator.test(when, event, declared).fails
                passed[event].append(Assume(fails, when.text))
            ops += [*self._tests(rules), *self._set(edge)]
            if edge.approves and node.gate:
                gate = node.gate.field
                ops.append(Update("owned", (gate.name,), {self._variable(gate): True}))
            moments = (monitors.accepting(event),)
            yield Move("event", node.name, edge, tuple(ops), moments, None)

    def _declared_writes(self, row: Row, event: str) -> dict[str, Value]:
        given, fields = self.state.events.get(event, {}), self.graph.fields
        return {
            name: reduced(self.state.fields[name], fields[name].reducer, given[name])
            for name, _ in row.writes
            if name in given
        }


def _after(place: Place, move: Move) -> Move:
    """A run that has been cancelled stays so."""
    if move.place and (place.cancelled or move.kind == "cancel"):
        return replace(move, place=move.place._replace(cancelled=True))
    return move


def _latest(passed: list[Assume]) -> list[Assume]:
    """Past so many earlier rows, it is only assumed that the first of them do not hold."""
    if len(passed) <= _MOST_EARLIER_ROWS:
        return list(passed)
    return [
        Assume(terms.assumed_flag(), passed[0].text),
        *passed[-_MOST_EARLIER_ROWS:],
    ]
