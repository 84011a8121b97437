"""What a node or a router does to a slot."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gen.langgraph.api import api_name
from gen.langgraph.checks.loops.slots import (
    CLOCK,
    STEP,
    Slot,
    method_of,
    parts,
    slot_of,
    slots_in,
)
from gen.langgraph.checks.loops.ways import Way, inner_values, way_added, way_of
from gen.langgraph.model import Body, Graph, Node, Write
from gen.langgraph.python.choices import cases
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    Condition,
    Const,
    Items,
    Operation,
    Unknown,
    Value,
    last_name,
    library_name,
)
from gen.langgraph.tools import invoked, is_ready_made


class Change(NamedTuple):
    way: Way
    when: Condition
    place: Place
    value: Value | None = None  # that the slot is given, or that a reducer adds
    added: bool = False  # by a reducer
    lost: Literal["", "undeclared", "in place"] = ""  # why no later node sees it


_ADDING = ("add", "iadd", "concat", "add_messages")
_BUDGETS = {"RemainingSteps": Way.DOWN, "IsLastStep": Way.UP}
_BUDGET_KEYS = {"remaining_steps": Way.DOWN, "is_last_step": Way.UP}
_GROWING = ("append", "appendleft", "extend", "add", "insert", "put", "heappush")
_SHRINKING = ("pop", "popleft", "popitem", "remove", "discard", "clear", "heappop")
_LOOKING = ("get", "keys", "values", "items", "count", "index", "copy", "dict", "json")


def is_looking(method: str) -> bool:
    """Whether a method of this name is known to leave its object as it is."""
    return method in _LOOKING or hasattr(str, method) or method.startswith("model_")


def drift(graph: Graph, slot: Slot) -> Way | None:
    """How a step budget or a clock changes at every step, with no help from a node."""
    if slot in (STEP, CLOCK):
        return Way.UP
    for field in graph.fields_named(str(slot)) if slot.in_state else ():
        if way := _BUDGETS.get(api_name(field.annotation)):
            return way
        is_plain = library_name(field.annotation).startswith("builtins.")
        if field.name in _BUDGET_KEYS and (field.reducer or not is_plain):
            return _BUDGET_KEYS[field.name]
    return None


def reducer_of(graph: Graph, slot: Slot) -> Value | None:
    fields = graph.fields_named(slot.path[0]) if slot.in_state else ()
    return next((x.reducer for x in fields if not x.overwrites), None)


def holds_messages(graph: Graph, slot: Slot) -> bool:
    return (
        "messages" in slot.path[0]
        or last_name(reducer_of(graph, slot)) == "add_messages"
    )


def _is_open(graph: Graph, key: str) -> bool:
    """Whether nothing is known of how the graph keeps this key."""
    knows_every_key = graph.state and all(x.complete for x in graph.schemas)
    return not (knows_every_key or graph.fields_named(key))


def _is_declared(graph: Graph, key: str) -> bool:
    return _is_open(graph, key) or bool(graph.fields_named(key))


def of_node(graph: Graph, node: Node, slot: Slot) -> list[Change]:
    found = of_body(graph, node.body, slot) if node.body.followed else []
    if not slot.in_state:
        unseen = any(_stores_to(x, slot) for x in _inner_bodies(node))
    elif node.body.followed:
        unseen = False
    else:
        if holds_messages(graph, slot):
            return [Change(Way.UP, TRUE, node.place, Unknown("messages"), True)]
        unseen = _may_write(node, slot.path[0])
    return found + [Change(Way.EITHER, TRUE, node.place)] * unseen


def _inner_bodies(node: Node) -> Iterator[Body]:
    """Those of its tools and of its subgraphs."""
    yield from node.tools.values()
    for inner in node.inner_graphs:
        yield from (router.body for router in inner.routers)
        for each in inner.nodes.values():
            yield each.body
            yield from _inner_bodies(each)


def _stores_to(body: Body, slot: Slot) -> bool:
    return any(slot_of(store.target) == slot for store in body.stores)


def _may_write(node: Node, key: str) -> bool:
    """Of a subgraph, a `ToolNode` or a prebuilt agent."""
    inner = node.subgraph
    is_shared = inner and any(key in x.fields or not x.complete for x in inner.schemas)
    is_held = bool(inner and _keeps_to_itself(inner, key))
    return bool(is_shared and not is_held) or any(
        (not body.followed and not is_ready_made(body.function))
        or body.leaves_graph is not FALSE
        or (not is_held and any(write.key == key for write in body.writes))
        for body in _inner_bodies(node)
    )


def _keeps_to_itself(graph: Graph, key: str) -> bool:
    """A number that its output lacks. A list could still be changed in place."""
    field, output = graph.state and graph.state.fields.get(key), graph.output
    is_number = field and last_name(field.annotation) == "int"
    return bool(is_number and output and output.complete and key not in output.fields)


def of_body(graph: Graph, body: Body, slot: Slot) -> list[Change]:
    found = [*_in_place(body, slot)]
    if not slot.in_state:
        return found
    key = slot.path[0]
    for write in body.writes:
        for change in _of_write(graph, body, write, slot, reducer_of(graph, slot)):
            is_kept = _is_declared(graph, key)
            found.append(change if is_kept else change._replace(lost="undeclared"))
    for write in body.unreturned:
        for change in _of_write(graph, body, write, slot, None):
            # `+=` on a list changes the graph's own list, as does any change to a plain dict.
            extends = any(isinstance(x, Items) for x in parts(change.value or NONE))
            is_kept = _is_open(graph, key) or (extends and change.way is Way.UP)
            found.append(change if is_kept else change._replace(lost="in place"))
    if body.returns_unknown is not FALSE:
        found.append(Change(Way.EITHER, body.returns_unknown, body.place))
    return found


def _of_write(
    graph: Graph, body: Body, write: Write, slot: Slot, reducer: Value | None
) -> Iterator[Change]:
    if write.key != slot.path[0]:
        return
    for value, when in inner_values(write.value, write.when, slot, 1):
        way = way_of(value, slot)
        if value is ABSENT:
            if reducer is None:
                yield Change(Way.FIXED, when, write.place, NONE)
        elif last_name(reducer) in _ADDING:
            yield Change(way_added(value), when, write.place, value, added=True)
        elif reducer or (_is_open(graph, write.key) and _is_class(graph)):
            # Whether it adds, merges or keeps the last, more than before is more.
            yield Change(way if way is Way.UP else Way.EITHER, when, write.place, value)
        elif way is not Way.SAME and _is_never_given(graph, body, value):
            yield Change(Way.FIXED, when, write.place, value)
        else:
            yield Change(way, when, write.place, value)


def _is_class(graph: Graph) -> bool:
    return graph.state is None or last_name(graph.state.value) != "dict"


def _is_never_given(graph: Graph, body: Body, value: Value) -> bool:
    """`state.get("n", 0) + 1` is always 1 in a node whose own schema has no `n`."""
    match value:
        case Operation("+" | "-", (old, Const())) if read := slot_of(old):
            key, own = read.path[0], body.schema
            is_hidden = own and own.complete and key not in own.fields
            return read.in_state and _is_declared(graph, key) and bool(is_hidden)
    return False


def _in_place(body: Body, slot: Slot) -> Iterator[Change]:
    """Changes to an object that the graph itself holds, which last without being returned."""
    for target, stored, place, outer in body.stores:
        changed = slot_of(target)
        if changed and changed.holds(slot):
            for value, when in inner_values(stored, outer, slot, len(changed.path)):
                value = NONE if value is ABSENT else value
                yield Change(way_of(value, slot), when, place, value)
        elif any(map(slot.holds, slots_in(target))):
            yield Change(Way.EITHER, outer, place)
    for call in body.calls:
        owner, name = method_of(call) or (None, last_name(call.function))
        if name.startswith("heap"):
            owner = call.arguments.get(0)
        for leaf, when in cases(owner or NONE, call.when):
            changed = slot_of(leaf)
            if changed is None or is_looking(name) or invoked(call):
                continue
            if changed == slot and name in _GROWING + _SHRINKING:
                yield Change(Way.UP if name in _GROWING else Way.DOWN, when, call.place)
            elif changed.holds(slot):
                yield Change(Way.EITHER, when, call.place)
