"""Asking whether values can take a run to the faults that the structure allows."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator

from gen.analysis.hops import Hop, Hops, Spot
from gen.analysis.values.control import FAULT
from gen.analysis.values.examples import Route
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import IMPOSSIBLE, UNKNOWN, NoRoute, Prover
from gen.analysis.values.system import System
from gen.analysis.values.terms import Term, all_of
from gen.checks.approvals.causes import Cause, Causes
from gen.checks.approvals.claims import (
    FAULTS,
    Approval,
    Claim,
    Claims,
    Standing,
    after,
    each,
)
from gen.checks.approvals.faults import Fault
from gen.checks.approvals.survey import Arrival, Survey

# Once one claim of a cause is seen to fail, the others only add names to its finding. After
# routes of this many hops in all have been tried for those, the structure alone names them.
_SPARE_HOPS = 2000


def _hops_of(hops: Hops, spot: Spot | None, move: Move) -> list[Hop]:
    return hops.taking(spot, move.edge, move.kind == "skip", move.entered is not None)


def _walk_of(hops: Hops, route: Route) -> list[Hop]:
    walk: list[Hop] = []
    for move in route.moves:
        walk += _hops_of(hops, walk[-1].target if walk else None, move)
    return walk


def _matters(system: System, claim: Claim) -> tuple[Term, str]:
    """That the step would run and needs the approval, and the spec's words for that."""
    step = claim.step.name
    term = all_of(system.is_due(step), system.needs(step, claim.field.name))
    return term, claim.when.text if claim.when else ""


class _Watch:
    """Watches for a fault of one claim, or of several on one gate.

    With several it forgets which steps have run, so it never finds an approval used up.
    """

    start = None, Standing(Approval.NONE)

    def __init__(self, system: System, claims: Claims, bits: int, rule: str) -> None:
        self.claims, self.bit, self.rule = claims, next(each(bits)), rule
        self.matters = {
            claims[bit].step.name: _matters(system, claims[bit]) for bit in each(bits)
        }

    def after(
        self, memory: tuple[Spot | None, Standing], move: Move
    ) -> Iterator[tuple[Move, Hashable]]:
        if move.place is None:
            return
        spot, standing = memory
        for hop in _hops_of(self.claims.hops, spot, move):
            effect = next(x for x, bits in self.claims.effects(hop) if bits & self.bit)
            if effect.leaves_step and len(self.matters) > 1:
                effect = effect._replace(leaves_step=False)
            if (later := after(standing, hop, effect)) is None:
                return
            spot, standing = hop.target, later
        fails = FAULTS.get(standing.approval) == self.rule and not standing.done
        if fails and move.entered is not None and move.entered in self.matters:
            yield move.then(*self.matters[move.entered]), FAULT
        yield move, (spot, standing)


class Inquiry:
    """Tries the faults of one survey with values."""

    def __init__(self, prover: Prover, survey: Survey, causes: Causes) -> None:
        self.prover, self.survey, self.causes = prover, survey, causes
        self.claims = survey.claims
        # By rule: no values break these.
        self.cleared: dict[str, int] = defaultdict(int)
        self._spare = _SPARE_HOPS
        # By rule: the claims that one search may clear, with the others of their gate.
        self._together: dict[str, int] = defaultdict(int)
        reused = 0
        for fault in survey.faults:
            approval = fault.state[1].approval
            self._together[FAULTS[approval]] |= fault.bits
            reused |= fault.bits if approval is Approval.USED else 0
        self._together[FAULTS[Approval.USED]] &= ~reused

    def faults(self, cause: Cause, ends: list[Arrival]) -> Iterator[Fault]:
        """Those that stand. A route that values can take may have another cause."""
        claims, rule = self.claims, FAULTS[cause.approval]
        todo = deque((end.state, bit) for end in ends for bit in each(end.bits))
        left, stands = sum(bit for _, bit in todo), False
        while left := left & ~self.cleared[rule]:
            # The nearest is the one to show, and the route to the farthest passes the most.
            state, bit = todo.pop() if stands else todo.popleft()
            if not bit & left:
                continue
            walk = self.survey.walk_to(state, bit)
            self._spare -= len(walk) if stands else 0
            spent = stands and self._spare < 0
            found = UNKNOWN if spent else self._route(rule, bit, walk)
            if found is UNKNOWN:
                yield Fault(cause, claims.listed(bit, left), walk, undecided=True)
                return
            if isinstance(found, Route):
                fault, shown = Fault(cause, [claims[bit]], walk, found), bit
                if stands or _walk_of(claims.hops, found) != walk:
                    fault, shown = self._seen_on(found, rule, bit, left)
                left, stands = left & ~shown, True
                self._together[rule] &= ~shown
                yield fault

    def _route(self, rule: str, bit: int, walk: list[Hop]) -> Route | NoRoute:
        prover, claims = self.prover, self.claims
        edges = [hop.edge for hop in walk if hop.edge]
        route = prover.follow(edges, *_matters(prover.system, claims[bit]))
        # The same edges may skip a step, and so its write.
        if route and _walk_of(claims.hops, route) == walk:
            return route
        gate = next(bits for bits in claims.of_gate.values() if bits & bit)
        if (together := gate & self._together[rule]) & bit and together != bit:
            found = self._find(rule, together)
            if isinstance(found, Route):  # the rest may yet be cleared together
                together &= claims.of_step[claims.hops.flow.vertex[found.path[-1]]]
            self._together[rule] &= ~together
            if found is IMPOSSIBLE:
                return found
        return self._find(rule, bit)

    def _find(self, rule: str, bits: int) -> Route | NoRoute:
        watch = _Watch(self.prover.system, self.claims, bits, rule)
        if (found := self.prover.find(watch, rule)) is IMPOSSIBLE:
            self.cleared[rule] |= bits
        return found

    def _seen_on(
        self, route: Route, rule: str, bit: int, left: int
    ) -> tuple[Fault, int]:
        """The claim's fault, with the others that fail on its route for the same cause."""
        walk = _walk_of(self.claims.hops, route)
        survey = Survey.of_one_walk(
            self.claims, bit | left & ~self.claims.conditional, walk
        )
        faults = (x for x in survey.faults[::-1] if FAULTS[x.state[1].approval] == rule)
        cause, bits = next(
            (cause, bits)
            for cause, ends in self.causes.of(survey, faults).items()
            if (bits := sum(end.bits for end in ends)) & bit
        )
        return Fault(cause, self.claims.listed(bit, bits), walk, route), bits
