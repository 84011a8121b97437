"""How long a run can be, and how often it can enter each node."""

from typing import NamedTuple

from gen.analysis.flow import Flow
from gen.analysis.nesting import nest

# The work allowed for searching over the counters: about one unit for each move tried.
_BUDGET = 200_000
_BUDGET_PER_VERTEX = 20
_ENDLESS = 10**30  # any number from here up stands for "no number can be given"

State = tuple[int, tuple[int, ...]]  # a vertex, and the counts of its component


class Bounds(NamedTuple):
    finite: bool  # every run ends, even if no number says when
    max_steps: int | None
    exact: bool
    entries: dict[str, int | None]


def measure(flow: Flow) -> Bounds:
    """No counter matters outside its component, so each is searched on its own."""
    entries, finite = _ceilings(flow)
    longest: dict[int, int] = {}  # from a vertex, on first coming to its component
    budget, exact = _Budget(_BUDGET + _BUDGET_PER_VERTEX * len(flow.nodes)), True
    for component in flow.components:
        if not flow.is_cycle(component):
            vertex = component[0]
            # The test of a node that is in no loop always lets the run in.
            onward = (
                flow.after[vertex][:1] if flow.is_test(vertex) else flow.after[vertex]
            )
            rest = max((longest[target] for target in onward), default=0)
            longest[vertex] = rest + (not flow.is_test(vertex))
            continue
        ceiling = sum(entries[v] for v in component if not flow.is_test(v))
        search = _Counters(flow, component, budget)
        if all(entries[v] < _ENDLESS for v in component) and search.explore():
            longest.update(search.longest(longest))
            entries.update(search.most_entries())
        else:
            exact = False
            exits = (
                longest.get(there, 0) for v in component for there in flow.after[v]
            )
            longest.update(dict.fromkeys(component, ceiling + max(exits)))
    by_name = {name: _number(entries.get(v, 0)) for name, v in flow.vertex.items()}
    return Bounds(
        finite, _number(longest[flow.start]) if finite else None, exact, by_name
    )


def _number(count: int) -> int | None:
    return count if count < _ENDLESS else None


def _most(flow: Flow, vertex: int) -> int:
    limit = flow.nodes[vertex].limit
    return limit.max if limit and isinstance(limit.max, int) else _ENDLESS


def _ceilings(flow: Flow) -> tuple[dict[int, int], bool]:
    """The entries of each vertex, bounded by the nesting of the loops alone.

    A loop's limits admit so many entries; before, between and after those, a run
    crosses the rest of the loop once.
    """
    entries = dict.fromkeys(flow.from_start.reached, 1)
    loops = nest(flow, flow.from_start.reached)
    crossings: list[int] = []
    for loop in loops:
        times = 1 if loop.outer is None else crossings[loop.outer]
        admitted = sum(_most(flow, v) for v in loop.bounds) if loop.bounds else _ENDLESS
        crossings.append(min(times * (admitted + 1), _ENDLESS))
        entries.update(dict.fromkeys(loop.members, crossings[-1]))
        entries.update({v: times * _most(flow, v) for v in loop.bounds})
    return entries, all(loop.bounds for loop in loops)


class _Budget:
    def __init__(self, units: int) -> None:
        self.units = units

    def spend(self, units: int) -> bool:
        if units > self.units:
            return False
        self.units -= units
        return True


class _Counters:
    """Every state of one bounded component, with the moves between them."""

    def __init__(self, flow: Flow, component: list[int], budget: _Budget) -> None:
        self.flow, self.members, self.budget = flow, set(component), budget
        limited = [vertex for vertex in component if vertex in flow.resetters]
        self.slot = {vertex: index for index, vertex in enumerate(limited)}
        self.zeroes: dict[int, list[int]] = {}
        for vertex, index in self.slot.items():
            for resetter in flow.resetters[vertex]:
                self.zeroes.setdefault(resetter, []).append(index)
        fresh = (0,) * len(limited)
        self.origins = [(v, fresh) for v in component if self._is_way_in(v)]
        self.moves: dict[State, list[State]] = {}  # each after all that it leads to

    def _is_way_in(self, vertex: int) -> bool:
        sources = (arc.source for arc in self.flow.arriving[vertex])
        return vertex == self.flow.start or not self.members.issuperset(sources)

    def _after(self, state: State) -> list[State]:
        vertex, counts = state
        onward = self.flow.after[vertex]
        if self.flow.is_test(vertex):
            node, otherwise = onward
            full = node in self.slot and counts[self.slot[node]] >= _most(
                self.flow, node
            )
            return [(otherwise if full else node, counts)]
        if vertex in self.zeroes or vertex in self.slot:
            changed = list(counts)
            for index in self.zeroes.get(vertex, ()):
                changed[index] = 0
            if vertex in self.slot:
                changed[self.slot[vertex]] += 1
            counts = tuple(changed)
        return [(target, counts) for target in onward]

    def explore(self) -> bool:
        """Find every state, unless the budget runs out first."""
        todo: list[tuple[State, list[State] | None]] = [(s, None) for s in self.origins]
        while todo:
            state, after = todo.pop()
            if after is not None:
                self.moves[state] = after
            elif state not in self.moves and state[0] in self.members:
                after = self._after(state)
                if not self.budget.spend((1 + len(after)) * (1 + len(self.slot) // 16)):
                    return False
                todo.append((state, after))
                todo.extend((later, None) for later in after)
        return True

    def longest(self, beyond: dict[int, int]) -> dict[int, int]:
        steps: dict[State, int] = {}
        for state, after in self.moves.items():
            rest = max(steps[s] if s in steps else beyond[s[0]] for s in after)
            steps[state] = rest + (not self.flow.is_test(state[0]))
        return {state[0]: steps[state] for state in self.origins}

    def most_entries(self) -> dict[int, int]:
        """The exact entries of the nodes with a body, as far as the budget goes."""
        found = {}
        for vertex in sorted(self.members):
            costly = self.flow.nodes[vertex].has_body and not self.flow.is_test(vertex)
            if costly and self.budget.spend(len(self.moves)):
                most: dict[State, int] = {}
                for state, after in self.moves.items():
                    rest = max(most.get(later, 0) for later in after)
                    most[state] = rest + (state[0] == vertex)
                found[vertex] = max(most[state] for state in self.origins)
        return found
