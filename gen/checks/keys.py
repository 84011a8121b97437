"""`unsafe-key`: a step's `key` tells one effect from another, and holds still."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gen.analysis.facts import Facts, assigned_fields
from gen.analysis.flow import Flow
from gen.analysis.search import breadth_first
from gen.checks.approvals import changes_after_approval
from gen.checks.routes import with_walk
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding, Ref
from gen.model.graph import Graph, assignments
from gen.model.node import EVENT, Call, Each, Node
from gen.names import listing

_RULE = "unsafe-key"
_DROPPED = "so a receiver that drops repeats would act only once"
_MOST_GRAPHS = 100  # that are searched below one call, which also bounds the recursion


def check_keys(flow: Flow) -> Iterator[Finding | WaiverUse]:
    graph = flow.graph
    if graph.unread:  # a refused key may have held any write
        return
    changes = changes_after_approval(flow, dict(_changeable(graph)))
    for node in graph.nodes.values():
        findings = [
            *_of_step(flow, node, changes.get(node.name, {})),
            *_of_calls(flow.facts, node),
        ]
        if findings and (waiver := graph.waiver(_RULE, node.name)):
            yield WaiverUse(waiver)
        else:
            yield from findings


def _inputs(graph: Graph, names: frozenset[str]) -> frozenset[str] | None:
    """The fields whose starting values these are made from, through any assignments.

    None if a body or an event has a part in them, since it may bring any value.
    """
    if all(x in graph.fields and graph.fields[x].reducer == "const" for x in names):
        return names  # the usual case, which needs no walk over the graph
    reads: dict[str, set[str]] = {}
    for _, assignment in assignments(graph):
        reads.setdefault(assignment.field.name, set()).update(assignment.value.reads)
    found = frozenset(breadth_first(names, lambda name: reads.get(name, ())).reached)
    if found & graph.written or (EVENT in found and EVENT not in graph.fields):
        return None
    return found.intersection(graph.fields).difference(
        graph.owned, assigned_fields(graph)
    )


def _changeable(graph: Graph) -> Iterator[tuple[str, set[str]]]:
    """Each step whose key reads fields that are not `const`, and those fields."""
    for name, node in graph.nodes.items():
        if node.irreversible and node.irreversible.key:
            read = node.irreversible.key.reads.intersection(graph.fields)
            if fields := {x for x in read if graph.fields[x].reducer != "const"}:
                yield name, fields


def _of_step(
    flow: Flow, node: Node, changes: Mapping[Ref, list[int]]
) -> Iterator[Finding]:
    graph, step = flow.graph, node.irreversible
    if step is None or (key := step.key) is None:
        return
    fields = key.reads.intersection(graph.fields)

    def finding(message: str, help: str) -> Finding:
        text = f"the key of `{node.name}` {message}"
        return graph.finding(_RULE, key.span, text, help, node.name)

    help = "name a field that tells one effect from another, such as an order's id"
    if graph.error_field and graph.error_field.name in fields:
        yield finding("reads the error field, so it can change between attempts", help)
    elif _inputs(graph, fields) == frozenset():
        message = f"reads nothing that a run is given, {_DROPPED} for many runs"
        yield replace(finding(message, help), only_warns=True)
    for field, walk in changes.items():
        message = f"reads `{field.name}`, which can change after the approval"
        help = "add it to the gate's `covers`, and write it before the gate"
        also = (field._replace(name="written here"),)
        found = with_walk(finding(message, help), flow, walk)
        yield replace(found, also=also, only_warns=True)


def _of_calls(facts: Facts, node: Node) -> Iterator[Finding]:
    """A `key` takes the place of the call's own, so the `input` must tell calls apart."""
    graph = facts.graph
    for call in node.calls:
        for step, fields in _keyed_steps(facts, call.graph.name, set()):
            names = _passed(call, fields)
            if isinstance(node.work, Each):
                same = "item" not in names
                who, what = f"every item of `{node.name}`", "`item`"
            else:
                same = _inputs(graph, names) == frozenset()
                who, what = "every run", "a field of this graph"
            if same:
                message = f"{who} gives {step} the same key, {_DROPPED}"
                help = f"in `input`, make {listing(sorted(fields), 'or')} from {what}"
                found = graph.finding(_RULE, call.graph.span, message, help, node.name)
                yield replace(found, only_warns=True)


def _passed(call: Call, fields: frozenset[str]) -> frozenset[str]:
    """What the call's `input` reads to fill these fields of the child."""
    values = (value for ref, value in call.input if ref.name in fields)
    return frozenset(name for value in values for name in value.reads)


def _keyed_steps(
    facts: Facts, called: str, seen: set[str]
) -> Iterator[tuple[str, frozenset[str]]]:
    """Each step, at any depth, whose key is made only from inputs of the called graph."""
    child = facts.callees.get(called)
    if child is None or child.unread or called in seen or len(seen) > _MOST_GRAPHS:
        return
    seen.add(called)
    for node in child.nodes.values():
        found = []
        if node.irreversible and node.irreversible.key:
            found.append((f"`{node.name}` of `{called}`", node.irreversible.key.reads))
        for call in node.calls:
            for step, fields in _keyed_steps(facts, call.graph.name, seen):
                names = _passed(call, fields)
                if isinstance(node.work, Each) and "item" in names:
                    names = names - {"item"} | {node.work.field.name}
                found.append((step, names))
        for step, names in found:
            if inputs := _inputs(child, names):
                yield step, inputs
