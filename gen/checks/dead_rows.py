"""`dead-row`: some run can take each row that has a condition."""

from collections.abc import Iterator
from contextlib import suppress

from gen.analysis.successors import Edge
from gen.analysis.values.budget import OutOfWork
from gen.analysis.values.control import Until
from gen.analysis.values.examples import Route
from gen.analysis.values.moves import Place
from gen.analysis.values.prover import ADVICE, IMPOSSIBLE, UNKNOWN, NoRoute, Prover
from gen.analysis.values.trials import Trial
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding, Span

_RULE = "dead-row"


class _Taken:
    """The rows that are known to be taken. One pass over the graph finds most."""

    def __init__(self, prover: Prover) -> None:
        self.prover = prover
        self.rows: set[Span] = set()
        self.places: set[Place | None] = set()
        self.go_on_from(prover.beginning)

    def go_on_from(self, first: Trial) -> None:
        """Try every move once, each after the first route that was found to its place."""
        todo, budget = [first], self.prover.budget(ADVICE)
        with suppress(OutOfWork):
            while todo:
                trial = todo.pop()
                for move in self.prover.moves_after(trial):
                    row = move.edge and move.edge.row
                    is_new = row and row.when and row.span not in self.rows
                    if move.place in self.places and not is_new:
                        continue
                    if isinstance(later := trial.along([move], budget), Trial):
                        self.rows.update([row.span] if row else [])
                        todo += [] if move.place in self.places else [later]
                        self.places.add(move.place)


def check_dead_rows(prover: Prover) -> Iterator[Finding | WaiverUse]:
    graph = prover.facts.graph
    # By place in the spec, since many nodes may inherit one row.
    rows: dict[Span, list[Edge]] = {}
    for edge in prover.facts.all_edges:
        if edge.row and edge.row.when:
            rows.setdefault(edge.row.span, []).append(edge)
    if not rows:
        return
    taken = _Taken(prover)
    for span, edges in rows.items():
        if span in taken.rows:
            continue
        found = _route_by(prover, edges)
        if isinstance(found, Route):
            taken.go_on_from(found.trial)
        elif found is IMPOSSIBLE and not _can_reach(prover, taken, edges):
            continue  # the fault is in what leads there
        elif waiver := graph.waiver(_RULE, edges[0].source):
            yield WaiverUse(waiver)
        elif found is not UNKNOWN:
            row = edges[0].row
            assert row is not None and row.when is not None
            message = f"no run can take this row of `{row.group or edges[0].source}`"
            help = "its condition is false there, or an earlier row is taken: mend it"
            yield graph.finding(_RULE, row.when.span, message, help, edges[0].source)


def _route_by(prover: Prover, edges: list[Edge]) -> Route | NoRoute:
    own = set(map(id, edges))
    return prover.find(Until(lambda move: id(move.edge) in own), ADVICE)


def _can_reach(prover: Prover, taken: _Taken, edges: list[Edge]) -> bool:
    nodes = {edge.source for edge in edges}
    if any(Place(name) in taken.places for name in nodes):
        return True
    return (
        prover.find(Until(lambda move: move.entered in nodes), ADVICE) is not IMPOSSIBLE
    )
