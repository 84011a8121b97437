"""`unbounded-loop`: a cycle that no counter, shrinking list, step budget or person bounds.

`moves.py` finds where a run can go, and `bounds.py` takes away what each bound cuts. What
is left is an error if `dead_caps.py` or `detours.py` can explain it, or else a warning.
"""

from collections.abc import Iterable, Iterator

from gen.analysis import search
from gen.diagnostics.findings import Finding
from gen.langgraph.checks.loops import bounds, branches, dead_caps, detours, messages
from gen.langgraph.checks.loops.bounds import Endless
from gen.langgraph.checks.loops.caps import caps_of
from gen.langgraph.checks.loops.causes import Cause, Explained
from gen.langgraph.checks.loops.counting import Counting
from gen.langgraph.checks.loops.cycles import loops_in, nodes_of
from gen.langgraph.checks.loops.moves import Move, moves_of, relevant
from gen.langgraph.checks.loops.steps import steps_of
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Edge, Graph
from gen.langgraph.python.effort import meter
from gen.langgraph.python.values import FALSE

_MAX_WORK = 500_000


def check(graph: Graph) -> list[Finding]:
    if not _has_cycle(graph.edges):
        return []
    with meter.allowing(_MAX_WORK):
        steps = list(steps_of(graph))
        if not _has_cycle(step.edge for step in steps if step.is_resolved):
            return []
        about = relevant(steps)
        caps = caps_of(graph, about)
        counts = [Counting(graph, about, cap) for cap in caps]
        moves = moves_of(steps, about)
        doubtful = branches.held_back(graph, steps, about, caps)
        sure = [x for x in moves if x.step.is_resolved and x.step not in doubtful]
        loops = list(bounds.endless(bounds.unattended(sure), counts))
        causes = _one_for_each(_causes(loops, moves, counts))
        return [messages.report(graph, cause) for cause in causes]


def _has_cycle(edges: Iterable[Edge]) -> bool:
    after: dict[str, list[str]] = {}
    for edge in edges:
        after.setdefault(edge.source, []).append(edge.target)
    return bool(search.cycles(after, after.__getitem__))


def _causes(
    loops: list[Endless], moves: list[Move], counts: list[Counting]
) -> Iterator[Cause]:
    counts = [x for x in counts if x.cap.way is not Way.EITHER and not x.drifts]
    pending = loops[::-1]
    while pending:
        loop, undoing = pending.pop()
        nodes = nodes_of(loop)
        touching = [x for x in (nodes_of(y.moves) for y in loops) if x & nodes]
        found = next(
            filter(None, _explain(loop, moves, counts, nodes.union(*touching))), None
        )
        yield found.cause if found else Cause("no cap", loop, undoing)
        if found and not undoing:  # or else its inner cycles are listed already
            pending += map(Endless, loops_in(found.rest))


def _explain(
    loop: list[Move], moves: list[Move], counts: list[Counting], endless: set[str]
) -> Iterator[Explained | None]:
    for cycle in loops_in(filter(_is_forced, loop)):
        yield Explained(Cause("plain", cycle), [])
    yield from (dead_caps.explain(loop, moves, count) for count in counts)
    # A cycle that counts and tests for itself is not one that another's cap is for.
    own = [x for x in counts if detours.is_own(loop, x)]
    yield from (detours.explain(loop, moves, count, endless) for count in own or counts)


def _is_forced(move: Move) -> bool:
    return move.step.edge.kind == "plain" and all(
        part.waits is FALSE and part.stops is FALSE for part in move.step.parts
    )


def _one_for_each(causes: Iterable[Cause]) -> list[Cause]:
    """One error for each cap, and one warning for all the cycles that share a node."""
    errors: dict[object, Cause] = {}
    warnings: list[Cause] = []
    for cause in causes:
        nodes = nodes_of(cause.moves)
        if cause.kind != "no cap":
            errors.setdefault(cause.cap.slot if cause.cap else frozenset(nodes), cause)
            continue
        joined = [x for x in warnings if nodes & nodes_of(x.moves)]
        warnings = [x for x in warnings if x not in joined]
        moves = [move for x in (*joined, cause) for move in x.moves]
        warnings.append((*joined, cause)[0]._replace(moves=moves))
    blamed = [nodes_of(cause.moves) for cause in errors.values()]
    apart = [x for x in warnings if not any(nodes_of(x.moves) <= y for y in blamed)]
    return [*errors.values(), *apart]
