"""`gate-bypass` and `stale-approval`: a step does only what a person approved."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from gen.analysis.flow import Arc, Flow
from gen.analysis.search import Search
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


def check_approvals(flow: Flow, at_first: Approval) -> Iterator[Finding | WaiverUse]:
    """`at_first` is what a run at one of the flow's origins has."""
    cyclic = {v for part in filter(flow.is_cycle, flow.components) for v in part}
    on_entry = _written_on_entry(flow)
    gates: dict[str, _Gate] = {}
    for vertex in range(flow.node_count):
        node = flow.nodes[vertex]
        if node.irreversible is None or vertex not in flow.from_start.reached:
            continue
        for ref in node.irreversible.approval:
            if ref.name not in gates:
                gates[ref.name] = _Gate(flow, ref.name, on_entry, at_first)
            if gates[ref.name].is_unread(node):
                continue
            if gates[ref.name].needs_search(vertex, vertex in cyclic):
                yield from _findings(gates[ref.name], node, node.irreversible, ref)


def _written_on_entry(flow: Flow) -> dict[int, list[Ref]]:
    """The owned fields that entering each node may change."""
    written: dict[int, list[Ref]] = {}
    for owner in flow.graph.owners:
        if owner.node is None:
            continue
        node, names = flow.graph.nodes[owner.node], [owner.node]
        if owner.role == "counter" and node.limit:
            names += [ref.name for ref in node.limit.reset]
        elif owner.role == "guard" and node.irreversible:
            names = [ref.name for ref in node.irreversible.reset]
        for name in names:
            written.setdefault(flow.vertex[name], []).append(owner.field)
    return written


class _Gate:
    """What each move does to one approval field."""

    def __init__(
        self, flow: Flow, field: str, on_entry: dict[int, list[Ref]], at_first: Approval
    ) -> None:
        self.flow, self.on_entry, self.at_first = flow, on_entry, at_first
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

    def covered_write(self, arc: Arc) -> Ref | None:
        """A covered field that the move, or the entry after it, may change."""
        written: list[Ref] = []
        if arc.edge is not None and arc.edge.row is not None and not self.approves(arc):
            node = self.flow.nodes[arc.source]
            written += (*node.work_writes, *arc.edge.row.writes)
            if node.irreversible and node.irreversible.guard:
                written.append(node.irreversible.guard)
        written += self.on_entry.get(arc.target, ())
        return next((ref for ref in written if ref.name in self.covers), None)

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
                if arc.source == step or self.covered_write(arc):
                    return True
                known = arc.source in seen or (not cyclic and arc.source in self._safe)
                if not known and not self.approves(arc):
                    seen.add(arc.source)
                    todo.append(arc.source)
        self._safe |= seen
        return False


def _explore(gate: _Gate, vertex: int, step: Irreversible) -> Search[_State]:
    flow, resets = gate.flow, {gate.flow.vertex[ref.name] for ref in step.reset}
    guarded = step.guard is not None or unread_at(
        flow.graph.unread, flow.nodes[vertex].name, "guard"
    )

    def moves(state: _State) -> Iterator[tuple[_State, bool]]:
        for arc in flow.arcs[state.vertex]:
            _, approval, done = state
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
            if approval is Approval.APPROVED and gate.covered_write(arc):
                approval = Approval.STALE
            done = done and arc.target not in resets
            yield _State(arc.target, approval, done), arc.edge is not None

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
                return arc.edge.to, message, help
    return ref, message, help


def _stale(
    gate: _Gate, node: Node, ref: Ref, walk: list[_State]
) -> tuple[Ref, str, str]:
    turn = max(
        i for i, state in enumerate(walk) if state.approval is not Approval.STALE
    )
    source, target = walk[turn].vertex, walk[turn + 1].vertex
    arcs = (arc for arc in gate.flow.arcs[source] if arc.target == target)
    written = next(filter(None, map(gate.covered_write, arcs)))
    assert gate.node is not None
    between = f"between approval at `{gate.node.name}` and `{node.name}`"
    help = "write it before the gate, go through the gate again, or narrow `covers`"
    return written, f"`{written.name}` can change {between}", help
