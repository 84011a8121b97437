"""How long a run can be, and how often it can enter each node."""

from typing import NamedTuple

from gen.analysis.flow import Flow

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


def find_bounds(flow: Flow) -> Bounds:
    """Search each strongly connected component alone: a run never returns to one."""
    entries, finite = _entry_upper_bounds(flow)
    longest: dict[int, int] = {}  # most steps left, on entering a component there
    budget, exact = _Budget(_BUDGET + _BUDGET_PER_VERTEX * len(flow.nodes)), True
    for component in flow.components:
        if not flow.is_cycle(component):
            vertex = component[0]
            # A limit outside any loop is never reached, so its `else` is not taken.
            onward = (
                flow.targets[vertex][:1]
                if flow.is_limit_test(vertex)
                else flow.targets[vertex]
            )
            rest = max((longest[target] for target in onward), default=0)
            longest[vertex] = rest + flow.is_node(vertex)
            continue
        ceiling = sum(entries[v] for v in component if flow.is_node(v))
        search = _CounterSearch(flow, component, budget)
        if all(entries[v] < _ENDLESS for v in component) and search.explore():
            longest.update(search.longest(longest))
            entries.update(search.most_entries())
        else:
            exact = False
            exits = (
                longest.get(there, 0) for v in component for there in flow.targets[v]
            )
            longest.update(dict.fromkeys(component, ceiling + max(exits)))
    by_name = {
        name: _finite_or_none(entries.get(v, 0)) for name, v in flow.vertex.items()
    }
    most = max(longest[start] for start in flow.starts)
    return Bounds(finite, _finite_or_none(most) if finite else None, exact, by_name)


def _finite_or_none(count: int) -> int | None:
    return count if count < _ENDLESS else None


def _max_entries(flow: Flow, vertex: int) -> int:
    if vertex in flow.once:
        return 1
    limit = flow.nodes[vertex].limit
    return limit.max if limit and isinstance(limit.max, int) else _ENDLESS


def _entry_upper_bounds(flow: Flow) -> tuple[dict[int, int], bool]:
    """An upper bound on each vertex's entries, and whether every loop has a limit.

    If a loop's limits allow N entries, a run passes through the rest of the loop at
    most N + 1 times: before, between and after them.
    """
    entries = dict.fromkeys(flow.from_start.reached, 1)
    loops = flow.loops
    crossings: list[int] = []
    for loop in loops:
        times = 1 if loop.outer is None else crossings[loop.outer]
        admitted = (
            sum(_max_entries(flow, v) for v in loop.limits) if loop.limits else _ENDLESS
        )
        crossings.append(min(times * (admitted + 1), _ENDLESS))
        entries.update(dict.fromkeys(loop.members, crossings[-1]))
        entries.update({v: times * _max_entries(flow, v) for v in loop.limits})
    return entries, all(loop.limits for loop in loops)


class _Budget:
    def __init__(self, units: int) -> None:
        self.units = units

    def spend(self, units: int) -> bool:
        if units > self.units:
            return False
        self.units -= units
        return True


class _CounterSearch:
    """Every state of one bounded component, with the moves between them."""

    def __init__(self, flow: Flow, component: list[int], budget: _Budget) -> None:
        self.flow, self.members, self.budget = flow, set(component), budget
        limited = [vertex for vertex in component if vertex in flow.resetters]
        self.counter_index = {vertex: index for index, vertex in enumerate(limited)}
        self.resets: dict[int, list[int]] = {}
        for vertex, index in self.counter_index.items():
            for resetter in flow.resetters[vertex]:
                self.resets.setdefault(resetter, []).append(index)
        fresh = (0,) * len(limited)
        self.origins = [(v, fresh) for v in component if self._is_entrance(v)]
        self.moves: dict[State, list[State]] = {}  # in reverse topological order

    def _is_entrance(self, vertex: int) -> bool:
        sources = (arc.source for arc in self.flow.incoming[vertex])
        return vertex in self.flow.starts or not self.members.issuperset(sources)

    def _next_states(self, state: State) -> list[State]:
        vertex, counts = state
        onward = self.flow.targets[vertex]
        if self.flow.is_limit_test(vertex):
            node, otherwise = onward
            full = node in self.counter_index and counts[
                self.counter_index[node]
            ] >= _max_entries(self.flow, node)
            return [(otherwise if full else node, counts)]
        if vertex in self.flow.once and counts[self.counter_index[vertex]]:
            return []
        if vertex in self.resets or vertex in self.counter_index:
            changed = list(counts)
            for index in self.resets.get(vertex, ()):
                changed[index] = 0
            if vertex in self.counter_index:
                changed[self.counter_index[vertex]] += 1
            counts = tuple(changed)
        return [(target, counts) for target in onward]

    def explore(self) -> bool:
        """Find every state, unless the budget runs out first."""
        todo: list[tuple[State, list[State] | None]] = [(s, None) for s in self.origins]
        cost = 1 + len(self.counter_index) // 16  # of one move
        while todo:
            state, after = todo.pop()
            if after is not None:
                self.moves[state] = after
            elif state not in self.moves and state[0] in self.members:
                after = self._next_states(state)
                if not self.budget.spend((1 + len(after)) * cost):
                    return False
                todo.append((state, after))
                todo += [(later, None) for later in after]
        return True

    def longest(self, beyond: dict[int, int]) -> dict[int, int]:
        steps: dict[State, int] = {}
        for state, after in self.moves.items():
            onward = [steps[s] if s in steps else beyond[s[0]] for s in after]
            steps[state] = max(onward, default=0) + self.flow.is_node(state[0])
        return {state[0]: steps[state] for state in self.origins}

    def most_entries(self) -> dict[int, int]:
        """The exact entries of the nodes with a body, as far as the budget goes."""
        found = {}
        for vertex in sorted(self.members):
            costly = self.flow.is_node(vertex) and self.flow.nodes[vertex].has_body
            if costly and self.budget.spend(len(self.moves)):
                most: dict[State, int] = {}
                for state, after in self.moves.items():
                    rest = max((most.get(later, 0) for later in after), default=0)
                    most[state] = rest + (state[0] == vertex)
                found[vertex] = max(most[state] for state in self.origins)
        return found
