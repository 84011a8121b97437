"""The rules of `call`: which graphs may be called, and that the values passed fit."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gen.analysis.facts import assigned_fields, callees_of
from gen.analysis.search import components
from gen.checks.fit import Misfit, Passage
from gen.diagnostics.findings import Finding, Ref
from gen.model.graph import Graph
from gen.model.node import Call
from gen.names import suggest

MAX_CALL_DEPTH = 32  # graphs within graphs; each level takes stack when it runs
Graphs = Mapping[str, Graph]


def call_order(graphs: Graphs) -> list[list[str]]:
    """Groups of graphs that call each other, each after the graphs that it calls."""
    return components(graphs, lambda name: [c.graph.name for c in graphs[name].calls])


def check_nesting(graphs: Graphs) -> Iterator[Finding]:
    depth: dict[str, int] = {}
    for group in call_order(graphs):
        for graph in (graphs[name] for name in group):
            depth[graph.name] = 0
            for node, call in graph.calls_by_node:
                name, span = call.graph
                if name in group:
                    through = "" if name == graph.name else f" through `{name}`"
                    message = f"`{graph.name}` calls itself{through}"
                    help = "use a loop with a `limit` instead"
                    yield graph.finding("unsupported", span, message, help, node.name)
                    continue
                depth[graph.name] = max(depth[graph.name], depth.get(name, 0) + 1)
                if depth.get(name) == MAX_CALL_DEPTH:
                    message = f"calls are nested more than {MAX_CALL_DEPTH} deep"
                    yield graph.finding("too-large", span, message, "flatten them")


def check_calls(graph: Graph, graphs: Graphs, all_read: bool) -> Iterator[Finding]:
    for node, call in graph.calls_by_node:
        child = graphs.get(call.graph.name)
        if child is not None:
            problems = [
                *_check_retry(call, child, graphs),
                *_check_fields(graph, call, child),
            ]
        elif all_read:  # or else it may be in the file that could not be read
            help = suggest(call.graph.name, graphs, "put its spec in the same folder")
            message = f"there is no graph `{call.graph.name}` in this build"
            problems = [("bad-value", call.graph, message, help)]
        else:
            problems = []
        for rule, at, message, help in problems:
            yield graph.finding(rule, at.span, message, help, node.name)
        for at, misfit in _misfits(graph, call, child) if child else ():
            found = graph.finding("bad-type", at.span, *misfit[:2], node.name)
            yield replace(found, only_warns=misfit.only_warns)


_Problem = tuple[str, Ref, str, str]


def _check_retry(call: Call, child: Graph, graphs: Graphs) -> Iterator[_Problem]:
    """A second attempt starts the child afresh, with its guards cleared."""
    if call.retry.attempts == 1:
        return
    for graph in (child, *callees_of(child, graphs).values()):
        for name in (node.name for node in graph.nodes.values() if node.irreversible):
            step = f"the irreversible step `{name}` of `{graph.name}`"
            message = f"`retry` on `{call.name}` could repeat {step}"
            help = f"put `retry` on the nodes of `{child.name}` that need it instead"
            yield "unsupported", call.graph, message, help
            return


def _check_fields(graph: Graph, call: Call, child: Graph) -> Iterator[_Problem]:
    if "state" in child.unread:
        return
    theirs = [ref for ref, _ in call.input] + [ref for _, ref in call.output]
    unknown = [ref for ref in theirs if ref.name not in child.fields]
    for ref in unknown:
        help = suggest(ref.name, child.fields, f"add it to the state of `{child.name}`")
        yield "unknown-field", ref, f"`{child.name}` has no field `{ref.name}`", help
    given = {ref.name for ref, _ in call.input}
    if not unknown and not child.unread and "input" not in graph.unread:
        for name, field in child.fields.items():
            if field.default is None and name not in given:
                message = f"`{child.name}` needs a value for `{name}`"
                yield "bad-value", call.graph, message, "add it to `input`"
    unsure = not child.unread.isdisjoint(("writes", "output", "nodes"))
    assigned = () if unsure else assigned_fields(child)
    for ref, _ in call.input:
        if ref.name in child.owned:
            message = f"`{ref.name}` is {child.owned[ref.name]}, so it cannot be preset"
            yield "protected-field", ref, message, "take it out of `input`"
        elif ref.name in assigned:
            only = f"only the assignments of `{child.name}` write `{ref.name}`"
            help = "pass it to another field, and copy that in the start's `on_enter`"
            yield "protected-field", ref, f"{only}, so it cannot be preset", help


def _misfits(graph: Graph, call: Call, child: Graph) -> Iterator[tuple[Ref, Misfit]]:
    inward, outward = Passage(graph, child), Passage(child, graph)
    for ref, value in call.input:
        field = None if ref.name in child.owned else child.fields.get(ref.name)
        if field and (misfit := inward.of_value(ref.name, value, field.type)):
            yield ref, misfit
    for ours, ref in call.output:
        if ref.name in child.fields:
            source, target = child.fields[ref.name].type, graph.fields[ours.name].type
            if misfit := outward.of_type(ours.name, source, target):
                yield ours, misfit
