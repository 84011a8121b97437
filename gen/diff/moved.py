"""Whether an effect has moved from one side of a run under way to the other.

The runtime refuses no such run. A guard stops a step from being done twice, but not from
being left behind, and each entry of a call is a new round with new keys.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gen.analysis.facts import Facts, callees_of
from gen.analysis.flow import Arc
from gen.diff.notes import Note, quoted, some
from gen.diff.positions import places
from gen.diff.renames import declared
from gen.diff.spreading import Bits, Routes, gathered

_FIX = (
    "let such runs finish first, or give the new order new nodes and keep "
    "the old route under `allow: {unreachable: ...}`"
)


class _Effect(NamedTuple):
    node: str
    called: str = ""  # the graph that holds the step, unless the node is the step


def compare_order(old: Facts, new: Facts) -> Iterator[Note]:
    rename, before, after = declared(new.graph).node, _effects(old), {*_effects(new)}
    if not (before and after):
        return
    kept = [x._replace(node=rename(x.node)) for x in before]
    # By called graph, its new callers. Any may take the place of an old one.
    added: dict[str, list[str]] = defaultdict(list)
    for node, called in sorted(after.difference(kept)):
        added[called] += [node] * bool(called)
    own = [[x.node] * (x in after) for x in kept]
    heirs = [nodes + added[x.called] for nodes, x in zip(own, kept, strict=True)]
    origins = [[x.node] for x in before]
    then, now = _sides(old, origins, origins, True), _sides(new, own, heirs, False)
    calls = sum(bool(x.called) << index for index, x in enumerate(before))
    repeated, skipped = {}, {}
    for name in old.graph.nodes:
        if rename(name) in new.graph.nodes:
            was = [bits[name] for bits in then]
            repeated[name], skipped[name] = _moved(was, [x[rename(name)] for x in now])
            repeated[name] &= calls
    for index, where in places(old.graph, repeated):
        node, called = before[index]
        text = (
            f"a run {where} may have been through the call of {quoted(called)} at "
            f"{quoted(node)}, and can now come to {some(heirs[index], 'or')}, "
            "which would have the effect again under a new key"
        )
        yield Note("runs", "caution", text, _FIX)
    for index, where in places(old.graph, skipped):
        node, called = before[index]
        what = f"the call of {quoted(called)} at" if called else "the step"
        text = (
            f"a run {where} had {what} {quoted(node)} ahead, and is now past "
            f"{some(heirs[index], 'or')}, so it may skip that effect"
        )
        yield Note("runs", "caution", text, _FIX)


def _moved(then: Sequence[int], now: Sequence[int]) -> tuple[int, int]:
    """At one node: the effects that have come ahead, and those that have gone behind.

    In a loop an effect is ahead on both sides, so what tells is whether it must come first.
    """
    (was_behind, was_not_had, was_ahead), (behind, not_had, ahead) = then, now
    return (
        was_behind & ahead & (~was_ahead | not_had & ~was_not_had),
        was_ahead & was_not_had & behind & (~ahead | ~not_had),
    )


def _effects(facts: Facts) -> list[_Effect]:
    graph, callees = facts.graph, facts.callees
    acting = {k for k, x in callees.items() for y in x.nodes.values() if y.irreversible}
    found = [_Effect(x.name) for x in graph.nodes.values() if x.irreversible]
    for node, call in graph.calls_by_node:
        if callee := callees.get(call.graph.name):
            names = callee.name, *callees_of(callee, callees)
            found += (_Effect(node.name, x) for x in names if x in acting)
    return list(dict.fromkeys(found))


def _sides(
    facts: Facts, own: list[list[str]], heirs: list[list[str]], is_old: bool
) -> tuple[Bits, Bits, Bits]:
    """By node, the effects that a run there may have had, may not have had, and may come to.

    Each effect has its `own` node, unless that is gone, and `heirs`: all that may have it.
    """
    routes, every = Routes(facts), (1 << len(own)) - 1
    done, begun = (
        gathered((x, 1 << index) for index, names in enumerate(y) for x in names)
        for y in (own, heirs)
    )

    def on_leaving(bits: Bits, arc: Arc) -> int:
        return (
            bits.get(arc.edge.source, 0) if arc.edge and not arc.edge.skips_node else 0
        )

    # A saved run at a node that is kept for it may have done anything.
    kept = {head.name: every for head, _ in routes.flow.lost_regions if is_old}
    return (
        routes.forwards(kept, lambda arc: (0, on_leaving(begun, arc))),
        routes.forwards(
            {facts.graph.start or "": every},
            lambda arc: (0 if arc.cuts_short else on_leaving(done, arc), 0),
        ),
        routes.backwards(begun, lambda _: (0, 0)),
    )
