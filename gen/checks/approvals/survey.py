"""Finding the shortest walk on which each claim fails, for many claims at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from gen.analysis.hops import Hop, Spot
from gen.checks.approvals.claims import FAULTS, Approval, Claims, Standing

State = tuple[Hashable, Standing]  # a place, and how the run stands there


class Arrival(NamedTuple):
    """The first time that the search reaches a state with these claims."""

    before: State
    hop: Hop
    state: State
    bits: int


def suspects(claims: Claims) -> int:
    """All but the claims where every way back from the step meets `approve` first.

    This looks only between gates and their steps, and settles most claims.
    """
    hops, standing = claims.hops, Standing(Approval.APPROVED)
    todo = {spot: bits for v, bits in claims.of_step.items() for spot in hops.at(v)}
    needed: dict[Spot, int] = defaultdict(int, todo)  # where the approval must stand
    # The farthest from the start go first, so that the ways back from many steps join up.
    distance, found = hops.flow.from_start.reached, 0
    queue = sorted((-distance[spot.vertex], spot) for spot in todo)
    while queue:
        bits = todo.pop(spot := heappop(queue)[1]) & ~found
        for hop in hops.into[spot] if bits else ():
            if hop.source is None:
                found |= bits
                continue
            for later, some in claims.after(standing, hop, bits):
                if later != standing:
                    found |= some
                elif new := some & ~claims.approved_by(hop) & ~needed[hop.source]:
                    needed[hop.source] |= new
                    if hop.source not in todo:
                        heappush(queue, (-distance[hop.source.vertex], hop.source))
                    todo[hop.source] = todo.get(hop.source, 0) | new
    return found


class Survey:
    """A breadth-first search. `onward` gives each hop from a place, and the next place."""

    def __init__(
        self,
        claims: Claims,
        origin: State,
        bits: int,
        onward: Callable[[Any], Iterable[tuple[Hop, Hashable]]],
    ) -> None:
        self.claims, self._onward = claims, onward
        self.arrivals: list[Arrival] = []  # the nearest first
        self.faults: list[Arrival] = []  # at a due step, with its claims that fail
        self._at: dict[State, list[Arrival]] = defaultdict(list)
        reached: dict[State, int] = defaultdict(int)
        todo = list(self._moves(origin, bits, counts=False))
        while todo:
            layer: dict[State, int] = defaultdict(int)
            first = len(self.arrivals)
            todo.reverse()
            while todo:
                before, hop, state, bits = todo.pop()
                if new := bits & ~reached[state]:
                    reached[state] |= new
                    layer[state] |= new
                    self.arrivals.append(Arrival(before, hop, state, new))
                    self._at[state].append(self.arrivals[-1])
                    todo += reversed(list(self._moves(state, new, counts=False)))
            # Of two walks as long, one with no approval at all is the plainer to show.
            faults = self._failing(self.arrivals[first:])
            self.faults += sorted(faults, key=lambda x: x.state[1].approval)
            todo = [x for at in layer.items() for x in self._moves(*at, counts=True)]

    @classmethod
    def of_all_walks(cls, claims: Claims, at_first: Approval) -> "Survey":
        def onward(spot: Spot | None) -> Iterator[tuple[Hop, Spot]]:
            return ((hop, hop.target) for hop in claims.hops.out_of[spot])

        return cls(claims, (None, Standing(at_first)), suspects(claims), onward)

    @classmethod
    def of_one_walk(cls, claims: Claims, bits: int, walk: Sequence[Hop]) -> "Survey":
        def onward(done: int) -> Iterator[tuple[Hop, int]]:
            return ((hop, done + 1) for hop in walk[done : done + 1])

        return cls(claims, (0, Standing(Approval.NONE)), bits, onward)

    def _moves(self, state: State, bits: int, counts: bool) -> Iterator[Arrival]:
        place, standing = state
        for hop, there in self._onward(place):
            if hop.counts == counts:
                for later, some in self.claims.after(standing, hop, bits):
                    yield Arrival(state, hop, (there, later), some)

    def _failing(self, arrivals: list[Arrival]) -> Iterator[Arrival]:
        for arrival in arrivals:
            approval, done = arrival.state[1]
            own = self.claims.of_step.get(arrival.hop.target.vertex, 0)
            if approval in FAULTS and not done and (bits := arrival.bits & own):
                yield arrival._replace(bits=bits)

    def walk_to(self, state: State, bit: int) -> list[Hop]:
        walk = []
        while state in self._at:
            arrival = next(x for x in self._at[state] if x.bits & bit)
            walk.append(arrival.hop)
            state = arrival.before
        return walk[::-1]
