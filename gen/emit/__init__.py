"""The text of every file in an output folder, by its path there."""

from collections.abc import Collection, Sequence

from gen.checks.verdict import Verdict
from gen.emit import runtime
from gen.emit.diagram.dot import dot
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from gen.emit.header import header
from gen.emit.python.module import python, temporal
from gen.emit.sheet import sheet
from gen.model.graph import Graph
from gen.names import RUNTIME_FOLDER

_PACKAGE_INIT = "__init__.py"
# Has GitHub fold the runtime in a pull request. It is out of the way of the user's own.
_ATTRIBUTES = f"{RUNTIME_FOLDER}/.gitattributes"
# A file of the user's own may stand in for either.
REPLACEABLE = (_PACKAGE_INIT, _ATTRIBUTES)


def emit(
    verdicts: Sequence[Verdict], targets: Collection[str] = (), runner: bool = True
) -> dict[str, str]:
    """Every file of the output folder, for graphs that passed."""
    files = graph_files(verdicts, targets, runner)
    features = features_for(targets, runner) | runtime.features_used_in(files)
    # Shared files come first, so that no module is written before what it imports.
    return folder_files(features) | files


def emit_code(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """Just the files that it takes to run these graphs with `Runner`."""
    files: dict[str, str] = {}
    for verdict in verdicts:
        files |= module_file(verdict, (), runner=True)
    return shared_files({runtime.RUNNER} | runtime.features_used_in(files)) | files


def features_for(targets: Collection[str], runner: bool) -> set[str]:
    """The features that choose the runtime's optional packages."""
    return {*targets, runtime.RUNNER} if runner else set(targets)


def graph_files(
    verdicts: Sequence[Verdict], targets: Collection[str], runner: bool
) -> dict[str, str]:
    """The modules, diagrams and design sheet of each graph."""
    files: dict[str, str] = {}
    for verdict in verdicts:
        graph, picture = verdict.graph, draw(verdict.facts)
        diagram = mermaid(picture)
        texts = {
            ".mmd": diagram,
            ".dot": dot(picture),
            ".md": sheet(verdict, diagram),
        }
        if "temporal" in targets:
            texts["_temporal.py"] = temporal(verdict.facts)
        files |= module_file(verdict, targets, runner) | _with_headers(graph, texts)
    return files


def module_file(
    verdict: Verdict, targets: Collection[str], runner: bool
) -> dict[str, str]:
    """The graph's own module, as a build writes it."""
    text = python(verdict.facts, runner, "temporal" in targets)
    return _with_headers(verdict.graph, {".py": text})


def _with_headers(graph: Graph, by_suffix: dict[str, str]) -> dict[str, str]:
    texts = {graph.name + suffix: text for suffix, text in by_suffix.items()}
    return {k: f"{header(k, graph.source.path)}\n{text}" for k, text in texts.items()}


def folder_files(features: Collection[str]) -> dict[str, str]:
    """What a folder holds once, however many graphs are in it."""
    attributes = f"{header(_ATTRIBUTES)}\n* linguist-generated=true\n"
    return shared_files(features) | {_ATTRIBUTES: attributes}


def shared_files(features: Collection[str] = (runtime.RUNNER,)) -> dict[str, str]:
    """The code that the graphs of a folder share."""
    texts = {_PACKAGE_INIT: '"""Graphs compiled by gen, one module for each."""\n'}
    texts |= runtime.runtime_files(features)
    return {name: f"{header(name)}\n{text}" for name, text in texts.items()}
