"""The rules of `call`: which graphs may be called, and that the values passed fit."""

from collections.abc import Iterator, Mapping

from gen.analysis.search import components
from gen.diagnostics.findings import Finding, Ref
from gen.model import datatypes as t
from gen.model.graph import Graph
from gen.model.node import Call
from gen.names import listing, suggest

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
            problems = [*_unsupported(call, child), *_check_fields(graph, call, child)]
        elif all_read:  # or else it may be in the file that could not be read
            help = suggest(call.graph.name, graphs, "put its spec in the same folder")
            message = f"there is no graph `{call.graph.name}` in this build"
            problems = [("bad-value", call.graph, message, help)]
        else:
            problems = []
        for rule, at, message, help in problems:
            yield graph.finding(rule, at.span, message, help, node.name)


_Problem = tuple[str, Ref, str, str]


def _unsupported(call: Call, child: Graph) -> Iterator[_Problem]:
    for node in child.nodes.values():
        if node.waits or node.irreversible:
            does = "waits at" if node.waits else "has the irreversible step"
            message = f"`{child.name}` {does} `{node.name}`, so it cannot be called"
            yield "unsupported", call.graph, message, "move that node to the caller"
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
    for ref, value in call.input:
        if ref.name in child.owned:
            message = f"`{ref.name}` is {child.owned[ref.name]}, so it cannot be preset"
            yield "protected-field", ref, message, "take it out of `input`"
        elif ref not in unknown:
            yield from _check_fit(
                ref, value.type, graph, child.fields[ref.name].type, child
            )
    for ours, ref in call.output:
        if ref not in unknown:
            source, target = child.fields[ref.name].type, graph.fields[ours.name].type
            yield from _check_fit(ours, source, child, target, graph)


def _check_fit(
    ref: Ref, source: t.Type, sender: Graph, target: t.Type, receiver: Graph
) -> Iterator[_Problem]:
    """Refuse a type whose values can never fit. If some can, the runtime checks each."""
    todo, seen = [(source, target)], set()
    while todo:
        pair = todo.pop()
        if pair in seen:
            continue
        seen.add(pair)
        parts = _inner_pairs(*pair, sender, receiver)
        if parts is None:
            have = f"{pair[0]} from `{sender.name}`"
            message = f"`{ref.name}` is {target}, and {have} does not fit {pair[1]}"
            help = "make the two types agree"
            if isinstance(pair[0], t.RecordType) and isinstance(pair[1], t.RecordType):
                help = _record_help(pair[0], pair[1], sender, receiver) or help
            yield "bad-type", ref, message, help
            return
        todo += parts


def _record_help(
    source: t.RecordType, target: t.RecordType, sender: Graph, receiver: Graph
) -> str | None:
    """Which fields to add so that `source` fits `target`, or None if it has them all."""
    ours, theirs = sender.records[source.name], receiver.records[target.name]
    if extra := [key for key in ours if key not in theirs]:
        return f"add {listing(extra)} to {target} in `{receiver.name}`"
    if lacking := [k for k, f in theirs.items() if f.default is None and k not in ours]:
        return f"add {listing(lacking)} to {source} in `{sender.name}`"
    return None


def _inner_pairs(
    source: t.Type, target: t.Type, sender: Graph, receiver: Graph
) -> list[tuple[t.Type, t.Type]] | None:
    """The inner types that must fit for `source` to fit `target`; None if it cannot."""
    match source, target:
        case (t.ANY | t.UNKNOWN, _) | (_, t.ANY | t.UNKNOWN):
            return []
        case (t.NONE, t.OptionalType()) | (t.DictType(), t.RecordType()):
            return []
        case t.OptionalType(inner), _:
            return [(inner, target)]
        case _, t.OptionalType(inner):
            return [(source, inner)]
        case t.ListType(one), t.ListType(other):
            return [(one, other)]
        case t.DictType(key, one), t.DictType(other_key, other):
            return [(key, other_key), (one, other)]
        case t.RecordType(), t.RecordType():
            if _record_help(source, target, sender, receiver):
                return None
            ours, theirs = sender.records[source.name], receiver.records[target.name]
            return [(field.type, theirs[key].type) for key, field in ours.items()]
        case t.LiteralType(members), t.LiteralType() as literal:
            return [] if any(map(literal.has, members)) else None
        case t.ImportedType(), t.ImportedType():
            return []
    source, target = t.widen(source), t.widen(target)
    return [] if source == target or (source, target) == (t.INT, t.FLOAT) else None
