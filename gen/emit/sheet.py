"""Rendering a graph's design sheet, `NAME.md`."""

import json
from collections.abc import Iterable, Iterator
from typing import assert_never

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.checks.promises import length_in_words, promises
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Ref
from gen.emit.diagram.mermaid import too_large
from gen.emit.markdown import code, prose, row
from gen.emit.templating import render
from gen.model.graph import Field, Graph
from gen.model.node import Body, Call, Each, Node, Parallel, Work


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
        nodes=[_node(verdict.facts, node) for node in graph.nodes.values()],
    )


def _names(refs: Iterable[Ref]) -> str:
    return ", ".join(code(ref.name) for ref in refs)


def _costs(verdict: Verdict) -> Iterator[str]:
    """The most calls of each body in one run, retries included."""
    assert verdict.bounds is not None
    for node in verdict.graph.nodes.values():
        entries = verdict.bounds.entries[node.name]
        for task in node.tasks:
            most = None if entries is None else entries * task.retry.attempts
            calls = "no fixed number" if most is None else str(most)
            if isinstance(task, Call):
                child = task.graph.name
                calls += f" × the calls of one run of [{code(child)}]({child}.md)"
            if isinstance(node.work, Each):
                calls += f", for each item of {code(node.work.field.name)}"
            yield row(code(task.name), calls)


def _field(graph: Graph, field: Field) -> str:
    default = "required"
    if field.default is not None:
        default = code(json.dumps(field.default.value, ensure_ascii=False))
    owner = graph.owned.get(field.name)
    write = prose(str(owner)) if owner else code(str(field.reducer))
    return row(
        code(field.name), code(str(field.type)), default, write, prose(field.doc)
    )


def _node(facts: Facts, node: Node) -> str:
    leads = "; ".join(map(_edge, facts.edges[node.name]))
    does = "; ".join(_does(facts.graph, node))
    return row(code(node.name), does, _names(node.work_writes), leads, prose(node.doc))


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
    if node.work:
        yield from _work(node.work)
    if node.terminal:
        yield f"ends in {node.terminal}"


def _work(work: Work) -> Iterator[str]:
    match work:
        case Body():
            pass
        case Call():
            yield f"calls {code(work.graph.name)}"
        case Each(field, _, concurrency, task):
            yield f"for each of {code(field.name)}, {concurrency} at once"
            yield from _work(task)
            return
        case Parallel(branches):
            yield f"in parallel: {', '.join(code(b.name) for b in branches)}"
        case _:
            assert_never(work)
    if work.retry.attempts > 1:
        yield f"{work.retry.attempts} attempts"


def _edge(edge: Edge) -> str:
    target = code(edge.to.name)
    match edge.kind:
        case "next" | "goto" | "on":
            assert edge.row is not None
            event = f" on {code(edge.row.event)}" if edge.row.event else ""
            when = f" if {code(edge.row.when.text)}" if edge.row.when else ""
            writes = f" with {_names(edge.row.writes)}" if edge.row.writes else ""
            return f"{target}{event}{writes}{when}"
        case "after":
            return f"{target} when its time is up"
        case "limit":
            return f"{target} at its limit"
        case "error":
            return f"{target} on error"
        case _:
            assert_never(edge.kind)
