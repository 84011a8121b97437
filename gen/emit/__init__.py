"""`Verdict` -> {path: text}."""

from collections.abc import Collection, Sequence

from gen.checks.verdict import Verdict
from gen.emit.diagram.dot import dot
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from gen.emit.header import header
from gen.emit.python.module import python
from gen.emit.runtime import runtime_files
from gen.emit.sheet import sheet
from gen.emit.templating import render
from gen.model.graph import Graph


def emit(verdicts: Sequence[Verdict], targets: Collection[str] = ()) -> dict[str, str]:
    """Every file of the output folder, for graphs that passed."""
    # First, so that no module is written before what it imports.
    files = shared_files({"runner", *targets})
    for verdict in verdicts:
        graph, picture = verdict.graph, draw(verdict.facts)
        diagram = mermaid(picture)
        texts = {
            ".py": python(verdict.facts),
            ".mmd": diagram,
            ".dot": dot(picture),
            ".md": sheet(verdict, diagram),
        }
        if "temporal" in targets:
            texts["_temporal.py"] = render("temporal.py", name=graph.name)
        files |= _named(graph, texts)
    return files


def emit_code(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """Just the files that it takes to run these graphs on one machine."""
    files = shared_files()
    for verdict in verdicts:
        files |= _named(verdict.graph, {".py": python(verdict.facts)})
    return files


def _named(graph: Graph, by_suffix: dict[str, str]) -> dict[str, str]:
    texts = {graph.name + suffix: text for suffix, text in by_suffix.items()}
    return {k: f"{header(k, graph.source.path)}\n{text}" for k, text in texts.items()}


def shared_files(features: Collection[str] = ("runner",)) -> dict[str, str]:
    """What a folder holds once, however many graphs are in it."""
    texts = {"__init__.py": '"""Graphs compiled by gen, one module for each."""\n'}
    texts |= runtime_files(features)
    return {name: f"{header(name)}\n{text}" for name, text in texts.items()}
