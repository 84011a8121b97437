"""`gen audit`: report the faults in LangGraph code, and what could not be resolved."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from gen.cli.common import format_option, paths_argument, say
from gen.cli.printers import (
    annotation,
    as_annotation,
    as_data,
    print_findings,
    print_summary,
)
from gen.langgraph.audit import Audit, audit
from gen.langgraph.model import Graph
from gen.names import count, printable

_MOST_GAPS = 5  # of one graph, in text


@click.command("audit")
@paths_argument
@format_option
def command(paths: tuple[Path, ...], form: str) -> None:
    """Report the faults in LangGraph code, which is read and never run.

    PATHS are Python files or folders; by default, the working folder.
    """
    result = audit(paths or [Path()])
    if form == "json":
        say(_as_json(result))
    elif form == "github":
        _print_annotations(result)
    else:
        _print_text(result, ", ".join(map(str, paths)) or "this folder")
    sys.exit(0 if result.passed else 1)


def _print_text(result: Audit, where: str) -> None:
    findings = result.distinct(result.findings)
    print_findings(findings)
    for graph in result.graphs:
        _print_graph(graph)
    print_passed_over(result)
    if not result.graphs:
        say(f"Found no `StateGraph` in {printable(where)}.")
        return
    incomplete = sum(not graph.complete for graph in result.graphs)
    note = f" ({incomplete} incomplete)" if incomplete else ""
    waived = f", {len(result.distinct(result.waived))} waived" if result.waived else ""
    done = f"Audited {count(len(result.graphs), 'graph')}{note}"
    print_summary(f"\n{done}", findings, waived)


def _print_graph(graph: Graph) -> None:
    name = click.style(printable(graph.name), bold=True)
    size = f"{count(len(graph.nodes), 'node')}, {count(len(graph.pairs), 'edge')}"
    note = "" if graph.complete else "; " + click.style("incomplete", fg="yellow")
    say(f"{name} ({printable(repr(graph.place))}): {size}{note}")
    for line in _unresolved(graph):
        say(f"  {line}")


def _unresolved(graph: Graph) -> Iterator[str]:
    for gap in graph.unresolved[:_MOST_GAPS]:
        at = gap.place
        where = f"line {at.line}" if at.file is graph.place.file else repr(at)
        yield printable(f"{where}: {gap.why}")
    if more := len(graph.unresolved[_MOST_GAPS:]):
        yield f"and {more} more, which --format json lists"


def print_passed_over(result: Audit, err: bool = False) -> None:
    for path, why in result.passed_over:
        say(printable(f"Passed over {path}: {why}"), err)


def _print_annotations(result: Audit) -> None:
    for finding in result.distinct(result.findings):
        say(as_annotation(finding))
    for graph in (graph for graph in result.graphs if not graph.complete):
        head = f"not all of `{printable(graph.name)}` could be resolved"
        options = f"line={graph.place.line},title=incomplete"
        message = "\n".join([head, *_unresolved(graph)])
        say(annotation("notice", graph.place.file.source.path, options, message))
    for path, why in result.passed_over:
        say(annotation("notice", path, "title=passed over", printable(why)))


def _as_json(result: Audit) -> str:
    data = {
        "graphs": [_graph_as_data(graph) for graph in result.graphs],
        "findings": [as_data(x) | {"graph": index} for index, x in result.findings],
        "waived": [
            as_data(x) | {"graph": index, "reason": reason}
            for index, x, reason in result.waived
        ],
        "passed_over": [{"file": x, "reason": why} for x, why in result.passed_over],
    }
    return json.dumps(data, indent=2)


def _graph_as_data(graph: Graph) -> dict[str, object]:
    return {
        "name": graph.name,
        "file": graph.place.file.source.path,
        "line": graph.place.line,
        "nodes": list(graph.nodes),
        "edges": graph.pairs,
        "complete": graph.complete,
        "unresolved": [
            {"file": x.place.file.source.path, "line": x.place.line, "reason": x.why}
            for x in graph.unresolved
        ],
    }
