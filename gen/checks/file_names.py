"""`bad-name` and `reserved-name`: each graph's files can be written on any system."""

import re
from collections.abc import Iterator, Sequence

from gen.diagnostics.findings import Finding
from gen.model.graph import Graph

WINDOWS_DEVICE = re.compile("con|prn|aux|nul|com[1-9]|lpt[1-9]", re.IGNORECASE)


def check_reserved(graphs: Sequence[Graph]) -> Iterator[Finding]:
    for graph in graphs:
        if WINDOWS_DEVICE.fullmatch(graph.name):
            message = f"`{graph.name}.py` is a reserved file name on Windows"
            help = f"write `name: {graph.name}_graph`"
            yield graph.finding("reserved-name", graph.span, message, help)


def check_clashes(graphs: Sequence[Graph]) -> Iterator[Finding]:
    """Two graphs may not write one file, even where file names ignore case."""
    taken: dict[str, Graph] = {}
    for graph in graphs:
        names = [f"{graph.name}{suffix}".casefold() for suffix in ("", "_temporal")]
        if other := next((taken[name] for name in names if name in taken), None):
            clash = f"the graph `{other.name}` in {other.source.path}"
            message = f"`{graph.name}` would share an output file with {clash}"
            yield graph.finding("bad-name", graph.span, message, "rename one of them")
        else:
            taken.update(dict.fromkeys(names, graph))
