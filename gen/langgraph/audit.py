"""Auditing files: their graphs, each with its findings, and the files passed over."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.errors import CannotRun
from gen.langgraph.checks import check
from gen.langgraph.finding import find_graphs
from gen.langgraph.model import Graph
from gen.langgraph.python.files import PassedOver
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

    @property
    def passed(self) -> bool:
        return not any(finding.is_error for _, finding in self.findings)


def distinct(findings: Iterable[Reported | Waived]) -> list[Finding]:
    """Graphs that share a function share its faults. Here each comes once, at its worst."""
    kept: dict[object, Finding] = {}
    for x in (each.finding for each in findings):
        key = x.source.path, x.span, x.rule, x.message
        if key not in kept or x.is_error > kept[key].is_error:
            kept[key] = x
    return list(kept.values())


def audit(paths: Sequence[Path]) -> Audit:
    _require_python(paths)
    found = find_graphs(paths)
    findings = [
        Reported(index, finding)
        for index, graph in enumerate(found.graphs)
        for finding in check(graph)
    ]
    standing, waived = waive(found.graphs, findings, set(found.files))
    return Audit(found.graphs, standing, waived, found.passed_over)


def _require_python(paths: Iterable[Path]) -> None:
    """A script may have no suffix."""
    for path in paths:
        if path.is_file() and path.suffix.lower() not in ("", ".py", ".pyw"):
            advice = _ADVICE.get(path.suffix.lower(), "Name a .py file or a folder")
            raise CannotRun(f"{path} is not a Python file. {advice}.")
