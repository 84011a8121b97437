"""The rules of `gen audit`. What could not be resolved never causes a finding."""

from collections.abc import Callable, Iterable

from gen.diagnostics.findings import Finding
from gen.langgraph.model import Graph

_CHECKS: tuple[Callable[[Graph], Iterable[Finding]], ...] = ()


def check(graph: Graph) -> list[Finding]:
    found = [finding for rule in _CHECKS for finding in rule(graph)]
    return sorted(dict.fromkeys(found), key=lambda x: (x.source.path, x.span))
