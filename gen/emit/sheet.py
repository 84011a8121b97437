"""`NAME.md`, the design sheet."""

import json
from collections.abc import Iterable, Iterator

from gen.checks.promises import length_in_words, promises
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Ref
from gen.emit.diagram.mermaid import too_large
from gen.emit.markdown import code, prose, row
from gen.emit.templating import render
from gen.model.graph import Branch, Edge, Field, Graph, Node


def sheet(verdict: Verdict, diagram: str) -> str:
    graph = verdict.graph
    return render(
        "sheet.md",
        name=graph.name,
        title=prose(graph.name),
        doc=prose(graph.doc),
        diagram=None if too_large(diagram) else diagram,
        promises=[row(p.claim, p.status, prose(p.evidence)) for p in promises(verdict)],
        length=length_in_words(verdict),
        waivers=[
            row(code(w.rule), code(w.node) if w.node else "the graph", prose(w.reason))
            for w in graph.waivers
        ],
        costs=list(_costs(verdict)),
        fields=[_field(graph, field) for field in graph.fields.values()],
        nodes=[_node(graph, node) for node in graph.nodes.values()],
    )


def _names(refs: Iterable[Ref]) -> str:
    return ", ".join(code(ref.name) for ref in refs)


def _costs(verdict: Verdict) -> Iterator[str]:
    """The most calls of each body in one run, retries included."""
    assert verdict.bounds is not None
    for node in verdict.graph.nodes.values():
        bodies: Iterable[Node | Branch] = node.branches or [node]
        for body in bodies if node.has_body else ():
            entries = verdict.bounds.entries[node.name]
            calls = (
                "no fixed number"
                if entries is None
                else str(entries * body.retry.attempts)
            )
            if node.call:
                child = node.call.graph.name
                calls += f" × the calls of one run of [{code(child)}]({child}.md)"
            if node.each:
                calls += f", for each item of {code(node.each.field.name)}"
            yield row(code(body.name), calls)


def _field(graph: Graph, field: Field) -> str:
    default = "required"
    if field.default is not None:
        default = code(json.dumps(field.default.value, ensure_ascii=False))
    owner = graph.owned.get(field.name)
    write = prose(str(owner)) if owner else code(str(field.reducer))
    return row(
        code(field.name), code(str(field.type)), default, write, prose(field.doc)
    )


def _node(graph: Graph, node: Node) -> str:
    leads = "; ".join(map(_edge, graph.edges(node)))
    does = "; ".join(_does(graph, node))
    return row(code(node.name), does, _names(node.body_writes), leads, prose(node.doc))


def _does(graph: Graph, node: Node) -> Iterator[str]:
    if node.name == graph.start:
        yield "start"
    if node.gate:
        covered = ", ".join(map(code, graph.covers(node.gate))) or "nothing"
        yield f"gate for {code(node.gate.field.name)}, covering {covered}"
    elif node.waits:
        yield "waits"
    if step := node.irreversible:
        yield "irreversible, idempotent" if step.idempotent else "irreversible"
        if step.approval:
            yield f"needs {_names(step.approval)}"
        if step.reset:
            yield f"due again after {_names(step.reset)}"
    if node.branches:
        yield f"in parallel: {', '.join(code(branch.name) for branch in node.branches)}"
    if node.each:
        yield f"for each of {code(node.each.field.name)}, {node.each.concurrency} at once"
    if node.call:
        yield f"calls {code(node.call.graph.name)}"
    if node.retry.attempts > 1:
        yield f"{node.retry.attempts} attempts"
    if node.terminal:
        yield f"ends in {node.terminal}"


def _edge(edge: Edge) -> str:
    target = code(edge.to.name)
    if edge.row is None:
        return f"{target} {'at its limit' if edge.kind == 'limit' else 'on error'}"
    event = f" on {code(edge.row.event)}" if edge.row.event else ""
    when = f" if {code(edge.row.when.text)}" if edge.row.when else ""
    writes = f" with {_names(edge.row.writes)}" if edge.row.writes else ""
    return f"{target}{event}{writes}{when}"
