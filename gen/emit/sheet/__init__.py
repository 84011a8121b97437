"""Rendering a graph's design sheet, `NAME.md`."""

import json
from collections.abc import Iterator, Sequence

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge, successors
from gen.analysis.waits import endless_waits
from gen.checks.promises import length_in_words, promises
from gen.checks.statements import statements
from gen.checks.verdict import Verdict
from gen.emit.diagram.mermaid import too_large
from gen.emit.inheriting import shared_edges
from gen.emit.markdown import code, prose, row
from gen.emit.sheet.phrases import does, link, names, on_entry_and_exit, way
from gen.emit.templating import render
from gen.model.graph import Field, Graph
from gen.model.node import Call, Each, Node


def sheet(verdict: Verdict, diagram: str) -> str:
    graph = verdict.graph
    return render(
        "sheet.md",
        name=graph.name,
        title=prose(graph.name),
        doc=prose(graph.doc),
        version=graph.version,
        on_cancel=graph.on_cancel and code(graph.on_cancel.name),
        diagram=None if too_large(diagram) else diagram,
        promises=[row(p.claim, p.status, prose(p.evidence)) for p in promises(verdict)],
        rules=list(_rules(verdict)),
        length=length_in_words(verdict),
        waivers=[
            row(code(w.rule), code(w.node) if w.node else "the graph", prose(w.reason))
            for w in graph.waivers
        ],
        costs=list(_costs(verdict)),
        fields=[_field(graph, field) for field in graph.fields.values()],
        events=list(_events(graph)),
        waits=_waits(verdict.facts),
        called_steps=list(_called_steps(verdict.facts)),
        groups=list(_groups(verdict.facts)),
        nodes=[_node(verdict.facts, node) for node in graph.nodes.values()],
    )


def _rules(verdict: Verdict) -> Iterator[str]:
    for name, called, status, words, notes in statements(verdict, code):
        where = f" in each call of {link(called)}" if called else ""
        yield row(code(name) + where, status, words, prose(notes))


def _costs(verdict: Verdict) -> Iterator[str]:
    """The most calls of each body in one run, retries included."""
    assert verdict.bounds is not None
    for node in verdict.graph.nodes.values():
        entries = verdict.bounds.entries[node.name]
        for task in node.tasks:
            most = None if entries is None else entries * task.retry.attempts
            calls = "no fixed number" if most is None else str(most)
            if isinstance(task, Call):
                calls += f" × the calls of one run of {link(task.graph.name)}"
            if isinstance(node.work, Each):
                calls += f", for each item of {code(node.work.field.name)}"
            yield row(code(task.name), calls)


def _default(field: Field) -> str:
    if field.default is None:
        return "required"
    return code(json.dumps(field.default.value, ensure_ascii=False))


def _field(graph: Graph, field: Field) -> str:
    owner = graph.owned.get(field.name)
    write = prose(str(owner)) if owner else code(str(field.reducer))
    return row(
        code(field.name),
        code(str(field.type)),
        _default(field),
        write,
        prose(field.doc),
    )


def _events(graph: Graph) -> Iterator[str]:
    for event, values in graph.events.items():
        for value in values.values():
            shape = code(str(value.type)), _default(value)
            yield row(code(event), code(value.name), *shape, prose(value.doc))
        if not values:
            yield row(code(event), "none", "", "", "")


def _waits(facts: Facts) -> list[str]:
    """Empty if there is no timer and no called graph waits: then any can last forever."""
    graphs = facts.graphs.values()
    waits = [(g, node) for g in graphs for node in g.nodes.values() if node.waits]
    edges = [successors(graph, node) for graph, node in waits]
    called = any(graph is not facts.graph for graph, _ in waits)
    if not called and not any(edge.timer for own in edges for edge in own):
        return []
    endless = {(wait.graph, wait.node): wait.why for wait in endless_waits(facts)}
    rows = []
    for (graph, node), own in zip(waits, edges, strict=True):
        where = "" if graph is facts.graph else f" in {link(graph.name)}"
        events = {code(x.event): None for x in node.rows if x.event is not None}
        timers = "; ".join(_inherited_way(edge, own) for edge in own if edge.timer)
        why = endless.get((graph.name, node.name))
        forever = f"yes: {prose(why)}" if why else "no"
        rows.append(row(code(node.name) + where, ", ".join(events), timers, forever))
    return rows


def _called_steps(facts: Facts) -> Iterator[str]:
    for name, graph in facts.callees.items():
        for node in graph.nodes.values():
            if node.irreversible:
                what = "; ".join(does(graph, node))
                yield row(f"{code(node.name)} in {link(name)}", what, prose(node.doc))


def _groups(facts: Facts) -> Iterator[str]:
    for name, shared in shared_edges(facts).items():
        group = facts.graph.groups[name]
        what = [f"in {code(outer)}" for outer in group.groups[-1:]]
        what += [f"starts at {code(group.start)}"] if group.start else []
        leads = (
            way(edges[0], facts.edges[edges[0].source])
            + (f" (not at {', '.join(map(code, others))})" if others else "")
            for edges, others in shared
        )
        cells = "; ".join([*what, *on_entry_and_exit(group)]), "; ".join(leads)
        yield row(code(name), *cells, prose(group.doc))


def _node(facts: Facts, node: Node) -> str:
    edges = [edge for edge in facts.edges[node.name] if not edge.is_cancel]
    leads = "; ".join(_inherited_way(edge, edges) for edge in edges)
    what = "; ".join(does(facts.graph, node))
    return row(code(node.name), what, names(node.work_writes), leads, prose(node.doc))


def _inherited_way(edge: Edge, siblings: Sequence[Edge]) -> str:
    whence = f" (from {code(edge.group)})" if edge.group else ""
    return way(edge, siblings) + whence
