"""The rules of `gen audit`. What could not be resolved never causes a finding."""

from collections.abc import Callable, Iterable

from gen.diagnostics.findings import Finding
from gen.langgraph.checks import (
    keys,
    labels,
    loops,
    parallel_writes,
    repeated_effects,
    undefined_names,
    unknown_nodes,
    unreachable,
)
from gen.langgraph.model import Gap, Graph
from gen.langgraph.python.effort import TooMuchWork

_CHECKS: tuple[Callable[[Graph], Iterable[Finding]], ...] = (
    undefined_names.check,
    unknown_nodes.check,
    labels.check,
    unreachable.check,
    keys.check,
    parallel_writes.check,
    repeated_effects.check,
    loops.check,
)


def check(graph: Graph) -> list[Finding]:
    """If a rule gives up, the graph is left incomplete, and the other rules still apply."""
    found: list[Finding] = []
    gave_up = False
    for rule in _CHECKS:
        try:
            found += rule(graph)
        except (TooMuchWork, RecursionError):
            gave_up = True
    if gave_up:
        why = "it has too many paths for every rule to be checked"
        graph.gaps.append(Gap(why, graph.place, "nothing"))
    return sorted(dict.fromkeys(found), key=lambda x: (x.source.path, x.span))
