"""Which findings a `# gen: allow` comment excuses, and the faults of such comments."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.diagnostics.rules import AUDITED, RULES
from gen.langgraph.comments import Waiver, waivers_in
from gen.langgraph.model import Graph, definition
from gen.langgraph.python.files import File, Files, Place
from gen.names import listing, suggest

_Lines = dict[File, set[int]]


class Reported(NamedTuple):
    graph: int  # its index
    finding: Finding


class Waived(NamedTuple):
    graph: int
    finding: Finding
    reason: str


def waive(
    graphs: Sequence[Graph], found: Sequence[Reported], files: Files
) -> tuple[list[Reported], list[Waived]]:
    """The findings that stand, with those about comments, and the findings that do not."""
    code = [_by_file(_places(graph)) for graph in graphs]
    asked = set(files.listed)  # any other may serve graphs that were not read
    reasons: dict[int, str] = {}
    faults = []
    for file in files.known:
        for waiver in waivers_in(file):
            fault = _fault(waiver)
            excused = [] if fault else _excused(waiver, graphs, found)
            reasons |= dict.fromkeys(excused, waiver.reason)
            if excused or not (owners := _owners(waiver, graphs, code)):
                continue
            if fault:
                faults.append(Reported(owners[0], fault))
            elif file in asked and all(graphs[x].complete for x in owners):
                faults.append(Reported(owners[0], _unused(waiver)))
    standing = [x for index, x in enumerate(found) if index not in reasons]
    return (
        sorted(standing + faults, key=lambda x: x.graph),
        [Waived(*found[index], reasons[index]) for index in sorted(reasons)],
    )


def _fault(waiver: Waiver) -> Finding | None:
    rule = waiver.rule
    help = f"the rules that can be waived here are {listing(AUDITED, most=20)}"
    if not rule:
        message, help = "the waiver names no rule", "write `# gen: allow RULE REASON`"
    elif rule not in RULES:
        message, help = f"there is no rule `{rule}`", suggest(rule, AUDITED, help)
    elif rule not in AUDITED:
        message = f"`{rule}` cannot be waived in LangGraph code"
    elif re.split(r"[\s,]", waiver.reason)[0] in AUDITED:
        message = "the waiver names more than one rule"
        help = "give each its own `# gen: allow RULE REASON`"
    elif not re.search(r"\w", waiver.reason):
        message = f"the waiver of `{rule}` gives no reason"
        help = "after the rule's name, say why it is safe here"
    else:
        return None
    return Finding("bad-value", waiver.file.source, waiver.span, message, help)


def _unused(waiver: Waiver) -> Finding:
    message = f"the waiver of `{waiver.rule}` excuses nothing"
    help = "remove it, or move it to the line of the finding"
    return Finding("unused-waiver", waiver.file.source, waiver.span, message, help)


def _excused(
    waiver: Waiver, graphs: Sequence[Graph], found: Sequence[Reported]
) -> list[int]:
    """Within a long statement, a waiver beside one finding leaves the others standing."""
    pointed = {
        index: _pointed_at(graphs[graph], finding, waiver.file)
        for index, (graph, finding) in enumerate(found)
        if finding.rule == waiver.rule
    }
    return [x for x, lines in pointed.items() if waiver.line in lines] or [
        x for x, lines in pointed.items() if not lines.isdisjoint(waiver.statement)
    ]


def _pointed_at(graph: Graph, finding: Finding, file: File) -> set[int]:
    """The lines of this file that a finding shows, and those of its nodes and routers."""
    names, path = set(finding.nodes), finding.path
    if finding.rule == "unbounded-loop" and path:
        names.update(path[path.index(path[-1]) :])
    bodies = [node.body for node in graph.nodes.values() if node.name in names]
    bodies += [router.body for router in graph.routers if router.source in names]
    places = [x for b in bodies for x in (b.place, b.definition)]
    lines = {place.line for place in places if place.file is file}
    if finding.source is file.source:
        lines |= {finding.span.line, *(ref.span.line for ref in finding.also)}
    return lines


def _places(graph: Graph) -> Iterator[Place]:
    """Enough of a graph's code to tell which files and functions it is in."""
    yield graph.place
    yield from (edge.place for edge in graph.edges)
    for schema in graph.schemas:
        yield from (x.place for x in schema.fields.values() if x.place)
    for body in graph.bodies:
        yield from (body.place, body.definition)
        yield from (definition(call.function, call.place) for call in body.calls)
        for parts in (body.reads, body.writes, body.routes, body.calls, body.stores):
            yield from (part.place for part in parts)


def _by_file(places: Iterator[Place]) -> _Lines:
    lines: _Lines = {}
    for place in places:
        lines.setdefault(place.file, set()).add(place.line)
    return lines


def _owners(waiver: Waiver, graphs: Sequence[Graph], code: list[_Lines]) -> list[int]:
    """The graphs that use its statement, or else its function, or else its file."""
    file = waiver.file
    around = _functions_around(file, max(waiver.span.line, *waiver.statement, 0))
    whole = range(len(file.source.lines) + 1)
    for stretch in (waiver.statement, *(around or [whole])):
        using = [
            index
            for index, lines in enumerate(code)
            if any(line in stretch for line in lines.get(file, ()))
        ]
        if using:
            return using
    return [index for index, graph in enumerate(graphs) if graph.place.file is file]


def _functions_around(file: File, line: int) -> list[range]:
    """The innermost is first."""
    functions = (
        range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for node in ast.walk(file.tree)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    )
    return sorted((lines for lines in functions if line in lines), key=len)
