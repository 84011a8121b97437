"""Whether a run under way would skip or repeat an irreversible step, or be refused it.

Each danger has a bit. It is real at a node where the old routes can bring a run into it,
and the new ones lead on to the step.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from gen.analysis.flow import Arc
from gen.analysis.writes import Write, Writes
from gen.checks.verdict import Verdict
from gen.diff.conditions import implies, term
from gen.diff.notes import Note, quoted, some
from gen.diff.positions import DRAIN, places
from gen.diff.promises import covered
from gen.diff.renames import declared
from gen.diff.spreading import Bits, Routes, gathered
from gen.diff.stored import Stored
from gen.model.node import Irreversible, Node


class _Danger(NamedTuple):
    """Nodes are those of the old graph, up to `steps`; from there on, of the new."""

    words: str  # what befalls the run
    fix: str
    at_first: bool = False  # a run is in it from its start
    after_leaving: str | None = None  # it begins as this step is done, or gate approves
    until_entering: Sequence[str] = ()
    until_approved: str | None = None  # at this gate
    after_writing: Sequence[str] = ()  # these fields
    steps: Sequence[str] = ()
    unless_entering: Sequence[str] = ()
    unless_approved: str | None = None  # at this gate
    by_values: bool = False  # so the routes alone do not tell which nodes have it


class Steps:
    def __init__(
        self, old: Verdict, new: Verdict, stored: Stored, differs: bool
    ) -> None:
        """`differs`: some node is not as it was."""
        self.old, self.new, self.stored, self.differs = old, new, stored, differs
        self.renames = declared(new.graph)
        # The old steps, by their new names.
        self.before = {self.renames.node(x.name): x for x, _ in _steps(old)}
        self.by_values = by_values(new)
        self.needers: dict[str, list[tuple[Node, Irreversible]]] = {}
        for node, step in _steps(new):
            for ref in step.approval:
                self.needers.setdefault(ref.name, []).append((node, step))

    def notes(self) -> Iterator[Note]:
        dangers = [*self._repeats(), *self._skips()]
        for field in self.needers:
            dangers += self._approvals(field)
        if not dangers:
            return
        behind, ahead = self._behind(dangers), self._ahead(dangers)
        real = {k: x & ahead.get(self.renames.node(k), 0) for k, x in behind.items()}
        for index, where in places(self.old.graph, real):
            danger = dangers[index]
            if danger.by_values:
                where = f"at or on its way to {some(danger.steps, 'or')}"
            yield Note("runs", "stranded", f"a run {where} {danger.words}", danger.fix)

    def _guard_stays(self, name: str) -> bool:
        was = self.before.get(name)
        old, new = was and was.irreversible, self.new.graph.nodes[name].irreversible
        if not (old and new and old.guard and new.guard):
            return False
        return self.renames.field(old.guard.name) == new.guard.name

    def _repeats(self) -> Iterator[_Danger]:
        for was, step in _steps(self.old):
            node = self.new.graph.nodes.get(self.renames.node(was.name))
            if node and not self._guard_stays(node.name):
                yield _Danger(
                    f"will not open if it has done {quoted(was.name)}, "
                    "since no guard would say so",
                    f"keep its guard, or rename that with `was`; or {DRAIN}",
                    after_leaving=was.name,
                    until_entering=_resets(step),
                    steps=[node.name],
                    unless_entering=_resets(node.irreversible),
                )

    def _skips(self) -> Iterator[_Danger]:
        old = self.old.graph
        for node, step in _steps(self.new):
            origin = step.guard and self.stored.origins.get(step.guard.name)
            if not origin or self._guard_stays(node.name):
                continue
            owner = old.owned.get(origin.name)
            setter = owner.node if owner and owner.role == "guard" else None
            yield _Danger(
                f"will not open if {quoted(origin.name)} is true, "
                f"since {quoted(node.name)} would be skipped",
                "give the step a new field as its guard",
                at_first=setter is None,
                after_leaving=setter,
                until_entering=(
                    _resets(old.nodes[setter].irreversible) if setter else ()
                ),
                steps=[node.name],
                unless_entering=_resets(step),
            )

    def _approvals(self, field: str) -> Iterator[_Danger]:
        old, new = self.old.graph, self.new.graph
        if (covers := covered(new, field)) is None:
            return
        gate, origin = new.owned[field].node or "", self.stored.origins.get(field)
        saw = origin and covered(old, origin.name)
        old_gate = old.owned[origin.name].node if origin and saw is not None else None
        if old_gate and self.renames.node(old_gate) != gate:
            old_gate = None  # nobody approved at this gate, so the field is cleared
        waived = self.new.facts.waived_tests
        needers = self.needers[field]
        strict = [x.name for x, _ in needers if "stale-approval" not in waived[x.name]]
        seen = {*map(self.renames.field, saw or ())}
        unseen = [x for x in covers if x not in seen or self._is_reshaped(x)]
        if old_gate and unseen and strict:
            yield _Danger(
                f"will not open if it is approved, since the approval at {quoted(gate)} "
                f"did not see {some(unseen)} as {some(strict, 'or')} would get it",
                f"keep the gate's `covers` to what it saw, or {DRAIN}",
                after_leaving=old_gate,
                until_entering=[old_gate],
                steps=strict,
                unless_entering=[gate],
            )
        still = set(covers)
        written = [x for x in saw or () if self.renames.field(x) in still]
        for node, step in needers:
            is_new = not (old_gate and self._was_needed(node.name, step, field))
            rests_on_values = (node.name, field) in self.by_values
            if "gate-bypass" in waived[node.name]:
                continue
            if is_new or (self.differs and not rests_on_values):
                yield _Danger(
                    f"may have come past {quoted(gate)} with no approval that stands, "
                    f"and {quoted(node.name)} would then be refused",
                    "let such runs finish first, or give the step a new node and keep "
                    "the old route under `allow: {unreachable: ...}`",
                    at_first=True,
                    until_approved=old_gate,
                    after_writing=() if waived[node.name] else written,
                    steps=[node.name],
                    unless_entering=[gate],
                    unless_approved=gate,
                    by_values=rests_on_values,
                )

    def _is_reshaped(self, field: str) -> bool:
        fit = self.stored.fits.get(field)
        return fit is not None and fit.reshaped

    def _was_needed(self, name: str, step: Irreversible, field: str) -> bool:
        """Whether the old step tested this approval wherever the new one does."""
        origin, was = self.stored.origins[field].name, self.before.get(name)
        if was is None or (old := was.irreversible) is None:
            return False
        if origin not in (ref.name for ref in old.approval):
            return False
        waived = self.old.facts.waived_tests[was.name]
        then = term(old.needed_when.get(origin), self.renames.field)
        return {*waived} <= {*self.new.facts.waived_tests[name]} and implies(
            term(step.needed_when.get(field), str), then
        )

    def _behind(self, dangers: list[_Danger]) -> Bits:
        """By old node, the dangers that a run there may be in."""
        graph, routes = self.old.graph, Routes(self.old.facts)
        begun = _by_name(dangers, lambda x: [x.after_leaving or ""])
        ended = _by_name(dangers, lambda x: x.until_entering)
        gates = _by_name(dangers, lambda x: [x.until_approved or ""])
        spoilt, writes = _by_name(dangers, lambda x: x.after_writing), Writes(graph)

        def spoils(made: Iterable[Write]) -> int:
            bits = (spoilt.get(ref.name, 0) for write in made for ref in write.fields)
            return reduce(or_, bits, 0)

        def effect(arc: Arc) -> tuple[int, int]:
            cleared = added = 0
            if (edge := arc.edge) is not None:
                source, target = graph.nodes[edge.source], graph.nodes[edge.to.name]
                cleared = gates.get(source.name, 0) * edge.approves
                added = spoils(writes.along(edge)) & ~cleared
                if edge.approves or (edge.row and source.irreversible):
                    added |= begun.get(source.name, 0)
                added |= spoils(writes.leaving(source))
                added |= spoils(writes.arriving(source.groups, target))
            reset = routes.on_entry(ended, arc)
            return cleared | reset, added & ~reset | routes.on_entry(gates, arc)

        at_first = sum(x.at_first << index for index, x in enumerate(dangers))
        # A run at a node that is kept for it may have done anything that it had to.
        kept = sum((not x.until_approved) << index for index, x in enumerate(dangers))
        seeds = {head.name: kept for head, _ in routes.flow.lost_regions}
        for vertex, stays in routes.flow.stays.items():
            made = (write for edge in stays for write in writes.along(edge))
            name = routes.flow.nodes[vertex].name
            seeds[name] = seeds.get(name, 0) | spoils(made)
        start = graph.start or ""
        return routes.forwards(seeds | {start: seeds.get(start, 0) | at_first}, effect)

    def _ahead(self, dangers: list[_Danger]) -> Bits:
        """By new node, the dangers whose step a run there may still come to."""
        routes = Routes(self.new.facts)
        avoided = _by_name(dangers, lambda x: x.unless_entering)
        gates = _by_name(dangers, lambda x: [x.unless_approved or ""])

        def effect(arc: Arc) -> tuple[int, int]:
            edge, cleared = arc.edge, routes.on_entry(avoided, arc)
            if edge and edge.approves:
                cleared |= gates.get(edge.source, 0)
            return cleared, 0

        return routes.backwards(_by_name(dangers, lambda x: x.steps), effect)


def _by_name(
    dangers: list[_Danger], names: Callable[[_Danger], Sequence[str]]
) -> dict[str, int]:
    return gathered((x, 1 << i) for i, y in enumerate(dangers) for x in names(y))


def _steps(verdict: Verdict) -> Iterator[tuple[Node, Irreversible]]:
    nodes = verdict.graph.nodes.values()
    return ((node, node.irreversible) for node in nodes if node.irreversible)


def _resets(step: Irreversible | None) -> list[str]:
    return [ref.name for ref in step.reset] if step else []


def by_values(verdict: Verdict) -> set[tuple[str, str]]:
    """Each step and approval that a route can join without the gate, if values allow."""
    found = {(x.step, x.field) for x in verdict.holds_by_values if x.field}
    return found | {
        (x.name, k) for x, step in _steps(verdict) for k in step.needed_when
    }
