"""`protected-field` and `parallel-write`: who may write what."""

from collections.abc import Iterator

from gen.analysis.facts import Facts
from gen.diagnostics.findings import Finding, Ref
from gen.diagnostics.unread import unread_at
from gen.model.graph import assignments
from gen.model.node import Each, Node

_PROTECTED = "protected-field"


def check_owners(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    for owner in graph.owners:
        name, span = owner.field
        field, first = graph.fields[name], graph.owned[name]
        if first is not owner:
            message = f"`{name}` is both {first} and {owner}"
            help, also = "give each its own field", Ref("first here", first.field.span)
            yield graph.finding(
                _PROTECTED, span, message, help, owner.node, also=(also,)
            )
        elif field.reducer != "last":
            message = f"`{name}` is {owner}, so it cannot have a reducer"
            yield graph.finding(_PROTECTED, field.span, message, "remove `reducer`")
        elif field.default is not None and field.default.value:
            message = f"`{name}` is {owner}, so it must start false, zero or empty"
            help = "remove `default`"
            yield graph.finding(_PROTECTED, field.default.span, message, help)


def check_writes(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    nodes = graph.nodes.values()
    written: list[tuple[str | None, Ref]] = [
        *((node.name, ref) for node in nodes for ref in node.all_writes),
        *(
            (level.name if isinstance(level, Node) else None, assignment.field)
            for level, assignment in assignments(graph)
        ),
    ]
    for place, (name, span) in written:
        if name in graph.owned:
            message = f"`{name}` is {graph.owned[name]}, so only the graph sets it"
        elif graph.fields[name].reducer == "const":
            message = f"`{name}` is `const`, so it cannot be written"
        else:
            continue
        help = "take it out of this list, and write a field of your own"
        yield graph.finding(_PROTECTED, span, message, help, place)
    for node in nodes:
        for name, span in (node.gate.covers or ()) if node.gate else ():
            if graph.error_field and name == graph.error_field.name:
                message = f"`{name}` changes with any failure, so no gate can cover it"
                help = "take it out of `covers`"
                yield graph.finding("bad-value", span, message, help, node.name)


def check_parallel_writes(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph

    def last_wins(ref: Ref) -> bool:
        if unread_at(graph.unread, ref.name, "reducer"):
            return False
        return graph.fields[ref.name].reducer == "last" and ref.name not in graph.owned

    rule, help = "parallel-write", "give it a reducer such as `add` or `merge`"
    for node in graph.nodes.values():
        if node.work is None:
            continue
        item_writes = node.work_writes if isinstance(node.work, Each) else []
        for ref in filter(last_wins, item_writes):
            message = f"every item of `{node.name}` writes `{ref.name}`, and one wins"
            yield graph.finding(rule, ref.span, message, help, node.name)
        writers: dict[str, list[tuple[str, Ref]]] = {}
        for branch in node.tasks:
            for ref in filter(last_wins, branch.writes):
                writers.setdefault(ref.name, []).append((branch.name, ref))
        for name, found in writers.items():
            if found[1:]:
                (one, first), (other, ref) = found[:2]
                message = f"`{one}` and `{other}` both write `{name}`, and one wins"
                also = (Ref("first here", first.span),)
                mend = f"{help}, or give each branch its own field"
                yield graph.finding(rule, ref.span, message, mend, node.name, also=also)
