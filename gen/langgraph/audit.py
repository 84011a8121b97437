"""Auditing files: their graphs, each with its findings, and the files passed over."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.errors import CannotRun
from gen.langgraph.checks import check
from gen.langgraph.model import Graph
from gen.langgraph.python.files import PassedOver
from gen.langgraph.reading import find_graphs
from gen.langgraph.waivers import Reported, Waived, waive

_SPEC = "If it is a spec, use `gen check`"
_ADVICE = {
    ".ipynb": "Export the notebook first, with `jupyter nbconvert --to script`",
    ".yaml": _SPEC,
    ".yml": _SPEC,
    ".json": _SPEC,
}


class Audit(NamedTuple):
    graphs: list[Graph]
    findings: list[Reported]
    waived: list[Waived]
    passed_over: list[PassedOver]
    read: list[Path]  # the files at the paths, and those that they import

    @property
    def passed(self) -> bool:
        return not any(finding.is_error for _, finding in self.findings)

    def distinct(self, reported: Iterable[Reported | Waived]) -> list[Finding]:
        """Graphs that share a function share its faults. Here each comes once, at its worst."""
        kept: dict[object, Finding] = {}
        seen: Counter[object] = Counter()
        for each in reported:
            finding = each.finding
            fault = _fault(self.graphs[each.graph], finding)
            seen[each.graph, fault] += 1  # within one graph, nothing is left out
            key = fault, seen[each.graph, fault]
            if key not in kept or finding.is_error > kept[key].is_error:
                kept[key] = finding
        return list(kept.values())


def _fault(graph: Graph, finding: Finding) -> object:
    """What a finding says, whatever name its node's function has in this graph."""
    message = finding.message
    if node := graph.nodes.get(finding.node or ""):
        function = node.body.definition
        message = message.replace(f"`{node.name}`", repr(function), 1)
    return finding.source.path, finding.span, finding.rule, message


def audit(paths: Sequence[Path]) -> Audit:
    require_python(paths)
    found = find_graphs(paths)
    findings = [
        Reported(index, finding)
        for index, graph in enumerate(found.graphs)
        for finding in check(graph)
    ]
    standing, waived = waive(found.graphs, findings, found.program.files)
    read = [file.path for file in found.program.files.known]
    return Audit(found.graphs, standing, waived, found.passed_over, read)


def require_python(paths: Iterable[Path]) -> None:
    """A script may have no suffix."""
    for path in paths:
        if path.is_file() and path.suffix.lower() not in ("", ".py", ".pyw"):
            advice = _ADVICE.get(path.suffix.lower(), "Name a .py file or a folder")
            raise CannotRun(f"{path} is not a Python file. {advice}.")
