"""`gate-bypass` and `stale-approval`: a step does only what a person approved."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from gen.analysis.flow import Arc, Flow
from gen.analysis.search import Search
from gen.analysis.writes import Write, Writes
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding, Ref
from gen.diagnostics.unread import unread_at
from gen.model.node import Irreversible, Node


class Approval(Enum):
    NONE = auto()  # not given, or cleared by entering the gate
    APPROVED = auto()
    STALE = auto()  # a covered field may have changed since
    USED = auto()  # the step has already run on it
    UNKNOWN = auto()  # the run came by an edge that the reader refused


class _State(NamedTuple):
    """Where a run is, in the search for one step and one of its approvals."""

    vertex: int
    approval: Approval
    done: bool  # the step's guard
    groups: tuple[str, ...] = ()  # between two nodes: those around the one it has left


class Change(NamedTuple):
    field: Ref  # where it is written
    cause: str
    path: tuple[str, ...] = ()


def check_approvals(flow: Flow, at_first: Approval) -> Iterator[Finding | WaiverUse]:
    """`at_first` is what a run at one of the flow's origins has."""
    cyclic = {v for part in filter(flow.is_cycle, flow.components) for v in part}
    writes = Writes(flow.graph)
    gates: dict[str, _Gate] = {}
    for vertex in range(flow.node_count):
        node = flow.nodes[vertex]
        if node.irreversible is None or vertex not in flow.from_start.reached:
            continue
        for ref in node.irreversible.approval:
            if ref.name not in gates:
                gates[ref.name] = _Gate(flow, ref.name, writes, at_first)
            if gates[ref.name].is_unread(node):
                continue
            if gates[ref.name].needs_search(vertex, vertex in cyclic):
                yield from _findings(gates[ref.name], node, node.irreversible, ref)


def change_after_approval(
    flow: Flow, node: Node, approval: str, fields: set[str]
) -> Change | None:
    """A write between an approval and its step, to one of the fields that it omits."""
    fields = {name for name in fields if flow.graph.fields[name].reducer != "const"}
    if not fields:
        return None
    gate = _Gate(flow, approval, Writes(flow.graph), Approval.NONE)
    gate.covers = frozenset(fields).difference(gate.covers, [approval])
    assert node.irreversible is not None
    goal = _State(flow.vertex[node.name], Approval.STALE, False)
    if not gate.covers or not gate.needs_search(goal.vertex, cyclic=True):
        return None
    search = _explore(gate, goal.vertex, node.irreversible)
    return _change(gate, search.walk_to(goal)) if goal in search.reached else None


class _Gate:
    """What each move does to one approval field."""

    def __init__(
        self, flow: Flow, field: str, writes: Writes, at_first: Approval
    ) -> None:
        self.flow, self.writes, self.at_first = flow, writes, at_first
        owner = flow.graph.owned.get(field)
        name = owner.node if owner and owner.role == "gate" else None
        self.node = flow.graph.nodes[name] if name is not None else None
        self.vertex = flow.vertex[name] if name is not None else None
        gate = self.node.gate if self.node else None
        self.covers = frozenset(flow.graph.covers(gate) if gate else ())
        if (
            gate
            and gate.covers is None
            and unread_at(flow.graph.unread, name, "covers")
        ):
            self.covers = frozenset()
        self._safe: set[int] = set()  # vertices where the approval is known to hold

    @cached_property
    def _groups_write(self) -> bool:
        groups = self.flow.graph.groups.values()
        assigned = (x for group in groups for x in (*group.on_enter, *group.on_exit))
        return any(assignment.field.name in self.covers for assignment in assigned)

    def is_unread(self, step: Node) -> bool:
        """Whether a refused key leaves it open what sets the field."""
        unread = self.flow.graph.unread
        if unread_at(unread, step.name, "duplicate"):
            return True
        if self.node is not None:
            return unread_at(unread, self.node.name, "gate")
        no_gates = unread.isdisjoint(("gate", "field"))
        return not no_gates or unread_at(unread, step.name, "approval")

    def approves(self, arc: Arc) -> bool:
        return arc.source == self.vertex and arc.edge is not None and arc.edge.approves

    def covered_write(
        self, arc: Arc, groups: tuple[str, ...], skipped: bool = False
    ) -> Change | None:
        """A covered field that the arc may change, once an approval stands.

        `groups` are those around the node that the move began at.
        """
        flow, writes = self.flow, self.writes
        found: list[Write] = []
        if arc.edge is not None and flow.is_node(arc.source):
            node = flow.nodes[arc.source]
            if not self.approves(arc):
                for stay in flow.stays.get(arc.source, ()):
                    found += writes.along(stay)
                found += writes.along(arc.edge, skipped)
            found += writes.leaving(node)
        if flow.is_node(arc.target):
            found += writes.arriving(groups, flow.nodes[arc.target])
        return self._first_covered(found)

    def _first_covered(self, writes: Iterable[Write]) -> Change | None:
        for write in writes:
            for ref in write.fields:
                if ref.name in self.covers:
                    return Change(ref, write.cause)
        return None

    def needs_search(self, step: int, cyclic: bool) -> bool:
        """False if every path back from the step meets `approve` before anything else.

        This is much cheaper than the full search, and settles most steps.
        """
        seen, todo = {step}, [step]
        while todo:
            vertex = todo.pop()
            if vertex in self.flow.starts or vertex == self.vertex:
                return True
            for arc in self.flow.incoming[vertex]:
                # Past a limit or a deadline, it is not known which groups the move left.
                if self._groups_write and not self.flow.is_node(arc.source):
                    return True
                groups = self.flow.nodes[arc.source].groups
                if arc.source == step or self.covered_write(arc, groups):
                    return True
                known = arc.source in seen or (not cyclic and arc.source in self._safe)
                if not known and not self.approves(arc):
                    seen.add(arc.source)
                    todo.append(arc.source)
        self._safe |= seen
        return False


def _groups(flow: Flow, state: _State) -> tuple[str, ...]:
    return (
        flow.nodes[state.vertex].groups if flow.is_node(state.vertex) else state.groups
    )


def _explore(gate: _Gate, vertex: int, step: Irreversible) -> Search[_State]:
    flow, resets = gate.flow, {gate.flow.vertex[ref.name] for ref in step.reset}
    guarded = step.guard is not None or unread_at(
        flow.graph.unread, flow.nodes[vertex].name, "guard"
    )

    def moves(state: _State) -> Iterator[tuple[_State, bool]]:
        groups, skipped = _groups(flow, state), state.done and state.vertex == vertex
        for arc in flow.arcs[state.vertex]:
            _, approval, done, _ = state
            if arc.source == vertex and arc.edge is not None:
                if not arc.is_failure and not done:
                    approval = approval if approval is Approval.NONE else Approval.USED
                    done = guarded
                elif arc.is_failure and done:
                    continue  # a body that is skipped cannot fail
            if gate.approves(arc):
                approval = Approval.APPROVED
            if arc.target == gate.vertex:
                approval = Approval.NONE
            if approval is Approval.APPROVED and gate.covered_write(
                arc, groups, skipped
            ):
                approval = Approval.STALE
            done = done and arc.target not in resets
            left = () if flow.is_node(arc.target) else groups
            yield _State(arc.target, approval, done, left), arc.edge is not None

    def first(start: int) -> _State:
        cleared = start == gate.vertex or gate.node is None
        return _State(start, Approval.NONE if cleared else gate.at_first, False)

    return Search(map(first, flow.starts), moves)


def _findings(
    gate: _Gate, node: Node, step: Irreversible, ref: Ref
) -> Iterator[Finding | WaiverUse]:
    flow, graph = gate.flow, gate.flow.graph
    vertex = flow.vertex[node.name]
    search = _explore(gate, vertex, step)
    for rule, approvals, explain in (
        ("gate-bypass", (Approval.NONE, Approval.USED), _bypass),
        ("stale-approval", (Approval.STALE,), _stale),
    ):
        states = [_State(vertex, approval, False) for approval in approvals]
        if reached := [state for state in states if state in search.reached]:
            walk = search.walk_to(min(reached, key=search.reached.__getitem__))
            at, message, help = explain(gate, node, ref, walk)
            path = flow.names([state.vertex for state in walk])
            finding = graph.finding(rule, at.span, message, help, node.name, path)
            waiver = graph.waiver(rule, node.name)
            yield WaiverUse(waiver, node.name, ref.name) if waiver else finding


def _bypass(
    gate: _Gate, node: Node, ref: Ref, walk: list[_State]
) -> tuple[Ref, str, str]:
    if gate.node is None:
        message = (
            f"`{node.name}` relies on `{ref.name}`, which no person's approval sets"
        )
        help = f"put a waiting node with `gate: {{field: {ref.name}}}` before it"
        return ref, message, help
    help = f"lead this path through `approve` at `{gate.node.name}`"
    message = f"`{node.name}` can be reached without approval at `{gate.node.name}`"
    if walk[-1].approval is Approval.USED:
        message = f"`{node.name}` can run twice on one approval at `{gate.node.name}`"
    for before, after in zip(walk[-2::-1], walk[::-1], strict=False):
        for arc in gate.flow.arcs[before.vertex]:
            if arc.target == after.vertex and arc.edge and not gate.approves(arc):
                if arc.edge.timer and arc.source == gate.vertex:
                    help = f"a timer never approves, so {help}"
                return arc.edge.to, message, help
    return ref, message, help


def _change(gate: _Gate, walk: list[_State]) -> Change:
    """The write that made the approval stale on this walk."""
    flow = gate.flow
    turn = max(i for i, x in enumerate(walk) if x.approval is not Approval.STALE)
    before, after = walk[turn : turn + 2]
    arcs = [arc for arc in flow.arcs[before.vertex] if arc.target == after.vertex]
    if before.approval is not Approval.APPROVED:
        arcs = list(filter(gate.approves, arcs))
    changes = (gate.covered_write(arc, _groups(flow, before)) for arc in arcs)
    path = flow.names([state.vertex for state in walk])
    return next(filter(None, changes))._replace(path=path)


def _stale(
    gate: _Gate, node: Node, ref: Ref, walk: list[_State]
) -> tuple[Ref, str, str]:
    written, cause, _ = _change(gate, walk)
    assert gate.node is not None
    between = f"between approval at `{gate.node.name}` and `{node.name}`"
    help = "write it before the gate, go through the gate again, or narrow `covers`"
    if cause in ("on_exit", "on_enter"):
        late = f"`{cause}` comes after the approval is recorded"
        help = f"{late}: use the `set` of the `approve` row, or narrow `covers`"
    return written, f"`{written.name}` can change {between}", help
