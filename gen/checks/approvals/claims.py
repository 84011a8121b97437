"""What each hop does to the approvals that steps rely on.

A hundred steps that each need a hundred gates make ten thousand claims. So the searches follow
many at once, and a set of claims is an int with one bit for each.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from gen.analysis.hops import Hop, Hops
from gen.analysis.writes import Write
from gen.diagnostics.findings import Ref
from gen.model.node import Expression, Node


class Approval(IntEnum):
    NONE = auto()  # not given, or cleared by entering the gate
    APPROVED = auto()
    STALE = auto()  # a covered field may have changed since
    USED = auto()  # the step has already run on it
    UNKNOWN = auto()  # the run came by an edge that the reader refused


BYPASS, STALE = "gate-bypass", "stale-approval"
# The rule that a step breaks if it is due with this.
FAULTS = {Approval.NONE: BYPASS, Approval.USED: BYPASS, Approval.STALE: STALE}


class Claim(NamedTuple):
    """That a step runs only on a new approval in one field, of the values that it gets."""

    step: Node
    field: Ref  # as the step names it
    gate: Node | None
    covers: frozenset[str]

    @property
    def when(self) -> Expression | None:
        assert self.step.irreversible is not None
        return self.step.irreversible.needed_when.get(self.field.name)


class Standing(NamedTuple):
    """How a run stands with one claim."""

    approval: Approval
    done: bool = False  # the step's guard


class Effect(NamedTuple):
    """What one hop means for one claim."""

    leaves_step: bool
    sets_guard: bool
    approves: bool
    clears: bool
    writes_covered: bool
    resets: bool


def after(standing: Standing, hop: Hop, effect: Effect) -> Standing | None:
    """None if the run cannot make the hop."""
    approval, done = standing
    if effect.leaves_step:
        if hop.skipped != done:  # so a step that is skipped cannot fail either
            return None
        if not done and hop.edge and not hop.edge.is_failure:
            approval = approval if approval is Approval.NONE else Approval.USED
            done = effect.sets_guard
    if effect.approves:
        approval = Approval.APPROVED
    if effect.clears:
        approval = Approval.NONE
    if effect.writes_covered and approval is Approval.APPROVED:
        approval = Approval.STALE
    return Standing(approval, done and not effect.resets)


def each(bits: int) -> Iterator[int]:
    """Each bit alone, the lowest first."""
    while bits:
        yield (bit := bits & -bits)
        bits ^= bit


class Claims:
    def __init__(self, hops: Hops, claims: Sequence[Claim]) -> None:
        self.hops, self._claims = hops, claims
        self.all = (1 << len(claims)) - 1
        # These three are by vertex. The claims on a field that no gate sets are under None.
        self.of_step: dict[int, int] = defaultdict(int)
        self.of_gate: dict[int | None, int] = defaultdict(int)
        self._reset_at: dict[int, int] = defaultdict(int)
        self._covering: dict[str, int] = defaultdict(int)
        self.conditional = self._guarded = 0
        self._effects: dict[Hop, list[tuple[Effect, int]]] = {}

        vertex = hops.flow.vertex
        by_covers: dict[frozenset[str], int] = defaultdict(int)
        for bit, claim in zip(each(self.all), claims, strict=True):
            self.of_step[vertex[claim.step.name]] |= bit
            self.of_gate[vertex[claim.gate.name] if claim.gate else None] |= bit
            by_covers[claim.covers] |= bit
            self.conditional |= bit if claim.when else 0
        for covers, bits in by_covers.items():
            for name in covers:
                self._covering[name] |= bits
        for at, bits in self.of_step.items():
            step = hops.flow.nodes[at]
            self._guarded |= bits if hops.is_guarded(step) else 0
            for ref in step.irreversible.reset if step.irreversible else ():
                self._reset_at[vertex[ref.name]] |= bits

    def __getitem__(self, bit: int) -> Claim:
        return self._claims[bit.bit_length() - 1]

    def listed(self, first: int, others: int) -> list[Claim]:
        return [self[bit] for bit in (first, *each(others & ~first))]

    def approved_by(self, hop: Hop) -> int:
        if hop.source and hop.edge and hop.edge.approves:
            return self.of_gate.get(hop.source.vertex, 0)
        return 0

    def covered_writes(self, hop: Hop) -> Iterator[tuple[Write, Ref, int]]:
        """Each field that the hop may write, in order, and the claims that it makes stale."""

        def covered(
            writes: Iterable[Write], spared: int
        ) -> Iterator[tuple[Write, Ref, int]]:
            for write in writes:
                for ref in write.fields:
                    if bits := self._covering.get(ref.name, 0) & ~spared:
                        yield write, ref, bits

        yield from covered(self.hops.writes_along(hop), self.approved_by(hop))
        yield from covered(self.hops.writes_after(hop), 0)

    def effects(self, hop: Hop) -> list[tuple[Effect, int]]:
        """All the claims, divided by what the hop means for them."""
        if hop not in self._effects:
            parts: list[tuple[tuple[bool, ...], int]] = [((), self.all)]
            for true_of in self._true_of(hop):
                parts = [
                    ((*flags, flag), some)
                    for flags, bits in parts
                    for flag, some in ((True, bits & true_of), (False, bits & ~true_of))
                    if some
                ]
            self._effects[hop] = [(Effect(*flags), bits) for flags, bits in parts]
        return self._effects[hop]

    def _true_of(self, hop: Hop) -> tuple[int, ...]:
        """For each part of an `Effect`, the claims for which it is true."""
        leaves = self.of_step.get(hop.source.vertex, 0) if hop.source else 0
        if hop.edge and hop.edge.is_cancel:  # whether it is due or done, it stays so
            leaves = 0
        clears = self.of_gate.get(hop.target.vertex, 0)
        if hop.source is None:  # no run has an approval that no gate gives
            clears |= self.of_gate.get(None, 0)
        written = 0
        for _, _, bits in self.covered_writes(hop):
            written |= bits
        resets = 0 if hop.stays else self._reset_at.get(hop.target.vertex, 0)
        approves = self.approved_by(hop)
        return leaves, leaves & self._guarded, approves, clears, written, resets

    def after(
        self, standing: Standing, hop: Hop, bits: int
    ) -> Iterator[tuple[Standing, int]]:
        for effect, those in self.effects(hop):
            if (some := bits & those) and (later := after(standing, hop, effect)):
                yield later, some
