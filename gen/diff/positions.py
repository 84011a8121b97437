"""Whether a saved run can go on from the node where it stands, with the work it has begun."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from gen.analysis.facts import Facts, callees_of
from gen.diff.notes import Note, quoted, some
from gen.diff.renames import Renames, declared
from gen.diff.spreading import Bits
from gen.diff.stored import write_was
from gen.model.graph import Graph, assignments
from gen.model.node import Call, Each, Node, Parallel

DRAIN = "deploy once `gen runs check` finds no such run"
_KEEP = "keep the node under `allow: {unreachable: ...}`"
_MOST_PLACES = 4  # in a note


def compare_positions(old: Facts, new: Facts, guessed: Renames) -> Iterator[Note]:
    renames, whole = declared(new.graph), saved_whole(old)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, was in old.graph.nodes.items():
        node = new.graph.nodes.get(renames.node(name))
        if node is not None:
            if problem := _problem(old, was, new, node, renames, whole):
                alike[problem, f"give the new work a new node and {_KEEP}"].append(name)
        elif _can_stand(old, was):
            like = guessed.nodes.get(name) if name not in new.graph.groups else None
            fix = f"{write_was(like, name)}; or else {_KEEP}" if like else _KEEP
            alike["it is gone", fix].append(name)
    for (problem, fix), names in alike.items():
        text = f"a run at {some(names, 'or')} will not open: {problem}"
        yield Note("runs", "stranded", text, f"{fix}, or {DRAIN}")


def places(graph: Graph, bits_at: Bits) -> Iterator[tuple[int, str]]:
    """The index of each bit that is set where a run can rest, and those nodes in words."""
    found: dict[int, list[str]] = defaultdict(list)
    named = 0  # the bits that have as many places as a note names
    for name, node in graph.nodes.items():
        bits = bits_at.get(name, 0) & ~named
        while bits and node.rests:
            index = bits.bit_length() - 1
            bits ^= 1 << index
            found[index].append(name)
            named |= (len(found[index]) > _MOST_PLACES) << index
    for index, names in sorted(found.items()):
        if names[_MOST_PLACES:]:
            yield index, f"at {', '.join(map(quoted, names[:-1]))} or elsewhere"
        else:
            yield index, f"at {some(names, 'or')}"


def _can_stand(facts: Facts, node: Node) -> bool:
    """A run only passes through any other, unless it can fail there with nowhere to go."""
    fails = any(x.when or any(y.can_raise for y in x.sets) for x in node.rows)
    return node.rests or bool(node.terminal) or (fails and not facts.error_edges(node))


def _problem(
    old: Facts, was: Node, new: Facts, node: Node, renames: Renames, whole: set[str]
) -> str | None:
    if was.waits and not node.waits:
        return "it no longer waits"
    if was.has_body and not node.has_body:
        return "it no longer has work"
    if was.irreversible and not node.irreversible:
        return "its effect may be under way, and it is no longer irreversible"
    if _takes_another_list(was, node, renames):
        return "it is part way through another list than it now takes"
    before, after = _calls(old, was, new), _calls(new, node, new)
    if not any(call.graph.name in whole for call, _ in before.values()):
        return None  # its work is begun again
    for place, (call, outputs) in before.items():
        called = f"its call of {quoted(call.graph.name)}"
        if place not in after:
            if call.graph.name in whole:
                return f"{called} may have waited or had an effect, and would be lost"
        elif outputs != after[place][1]:
            return f"{called} is under way, and what it takes back has changed"
    return None


def _takes_another_list(old: Node, new: Node, renames: Renames) -> bool:
    if isinstance(old.work, Each) and isinstance(new.work, Each):
        return renames.field(old.work.field.name) != new.work.field.name
    return False


def cannot_begin_again(old: Facts, new: Facts) -> bool:
    """A call that no longer fits and is not saved whole begins again, but for these."""
    graphs = new.graphs
    for was in (x for x in old.graphs.values() if x.name in graphs):
        renames = declared(now := graphs[was.name])
        pairs = ((x, now.nodes.get(renames.node(x.name))) for x in was.nodes.values())
        if now.version < was.version or any(
            _takes_another_list(x, y, renames) for x, y in pairs if y
        ):
            return True
    return False


def _calls(
    facts: Facts, node: Node, new: Facts
) -> Mapping[Hashable, tuple[Call, Hashable]]:
    """By the place under which it is saved: each call, and what it takes back.

    The fields of both graphs go by the names that `new` gives them.
    """
    renames = declared(new.graph)
    found: dict[Hashable, tuple[Call, Hashable]] = {}
    for call in node.calls:
        branch = call.name if isinstance(node.work, Parallel) else None
        shared = {ref.name for ref in facts.round_trip_fields[call.name]}
        callee = new.callees.get(call.graph.name)
        inner = declared(callee) if callee else Renames()
        outputs = frozenset(
            (renames.field(ours.name), inner.field(theirs.name), ours.name in shared)
            for ours, theirs in call.output
        )
        found[type(node.work).__name__, branch, call.graph.name] = call, outputs
    return found


def saved_whole(facts: Facts) -> set[str]:
    """The called graphs that are saved with their state, and so are never begun again."""
    own = {name for name, graph in facts.callees.items() if _holds_state(graph)}
    return own | {
        name
        for name, graph in facts.callees.items()
        if not own.isdisjoint(callees_of(graph, facts.callees))
    }


def _holds_state(graph: Graph) -> bool:
    return (
        any(node.waits or node.irreversible for node in graph.nodes.values())
        or any(group.timer for group in graph.groups.values())
        or any(True for _ in assignments(graph))
    )
