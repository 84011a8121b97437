"""What a graph has that no spec can say, and the options of a node that one can."""

from collections.abc import Iterator
from typing import Any

from gen.langgraph.api import is_call_of
from gen.langgraph.importing.functions import leaves_graph
from gen.langgraph.importing.notes import Note
from gen.langgraph.importing.state import State
from gen.langgraph.importing.steps import is_deferred
from gen.langgraph.model import END, START, Graph, Node
from gen.langgraph.python.values import (
    Call,
    Const,
    Items,
    Undefined,
    Value,
    is_none,
    library_name,
)

_POLICY = {
    "initial_interval": 0.5,
    "backoff_factor": 2.0,
    "max_interval": 128.0,
    "max_attempts": 3,
    "jitter": True,
}
_MOST_ATTEMPTS, _MOST_SECONDS = 1000, 366 * 86400


def _option(node: Node, *names: str) -> Value | None:
    given = (node.options[name] for name in names if name in node.options)
    return next((x for x in given if not is_none(x)), None)


def has_retries(node: Node) -> bool:
    return _option(node, "retry_policy", "retry") is not None


def retry_of(node: Node) -> dict[str, Any] | None:
    """Its `retry`, if it has one policy whose numbers are written out."""
    policy = _option(node, "retry_policy", "retry")
    if isinstance(policy, Items) and len(policy.entries) == 1:
        policy = policy.entries[0].value
    if not (isinstance(policy, Call) and is_call_of(policy, "RetryPolicy")):
        return None
    numbers: dict[str, Any] = {}
    for position, (name, default) in enumerate(_POLICY.items()):
        given = policy.arguments.get(position, name) or Const(default)
        numbers[name] = getattr(given, "value", None)
        if not isinstance(numbers[name], (int, float)):
            return None
    first, factor, longest, attempts, jitter = numbers.values()
    if policy.arguments.unread or node.subgraph or attempts > _MOST_ATTEMPTS:
        return None
    retry: dict[str, Any] = {"attempts": max(int(attempts), 1)}
    if min(first, longest) > 0:
        longest = min(first if factor <= 1 else longest, longest, _MOST_SECONDS)
        retry |= {"backoff": min(first, longest), "max_backoff": longest}
        retry |= {"jitter": True} if jitter else {}
    return retry


def timeout_of(node: Node) -> float | None:
    """gen would retry no timeout, so one beside a policy is not carried over."""
    seconds = getattr(_option(node, "timeout"), "value", None)
    if has_retries(node) or node.subgraph:
        return None
    is_number = isinstance(seconds, (int, float)) and 0 < seconds < _MOST_SECONDS
    return seconds if is_number else None


def expected(graph: Graph) -> list[str]:
    """The features that were carried over, as the bridge names those that it finds."""
    found = [
        f"join:{'|'.join(sorted(set(sources)))}:{target}"
        for sources, target, _ in graph.joins
        if target != END
    ]
    found += (f"interrupt_before:{name}" for name in graph.interrupt_before)
    found += (f"interrupt_after:{name}" for name in graph.interrupt_after)
    for name, node in graph.nodes.items():
        found += [f"defer:{name}"] * is_deferred(node)
        found += [f"retry_policy:{name}"] * bool(retry_of(node))
        found += [f"timeout:{name}"] * bool(timeout_of(node))
    return list(dict.fromkeys(found))


def unread_nodes(graph: Graph) -> list[Node]:
    """Those that can be called, though what they do could not be read."""
    gaps = {gap.place for gap in graph.gaps}
    return [
        node
        for node in graph.nodes.values()
        if not (node.body.followed or node.subgraph or node.tool_node)
        and node.place in gaps
    ]


def problems(graph: Graph, state: State, is_called: bool) -> Iterator[Note]:
    # What hides only exits is a decision: a body fails at an exit that it does not expect.
    yield from (Note(x.why, x.place) for x in graph.unresolved if x.hides != "exits")
    if graph.state is None or not graph.state.complete:
        yield Note("the state's keys could not all be read from a class", graph.place)
    for field in state.declared:
        maker = (
            field.reducer.function if isinstance(field.reducer, Call) else field.reducer
        )
        if library_name(maker).startswith("langgraph.channels"):
            why = f"`{field.name}` has a channel of its own, and gen has only reducers"
            yield Note(why, field.place or graph.place)
    if not graph.leaving[START] and not graph.gaps:
        yield Note("no edge leaves `START`", graph.place)
    for edge in graph.edges:
        for name in {edge.source, edge.target} - {START, END, *graph.nodes}:
            yield Note(f"`{name}` is not a node", edge.place)
    for body in graph.bodies:
        if isinstance(body.function, Undefined):
            yield Note(f"`{body.function.name}` is not defined", body.place)
    for node in graph.nodes.values():
        yield from (Note(why, node.place) for why in _of_node(node, is_called))


def _of_node(node: Node, is_called: bool) -> Iterator[str]:
    name = f"`{node.name}`"
    if has_retries(node) and not retry_of(node):
        yield f"only one `RetryPolicy` of written numbers on a function carries over, and {name} has another kind"
    if _option(node, "timeout") and not timeout_of(node):
        yield f"only a written `timeout` on a function with no retries carries over, and {name} has another kind"
    if _option(node, "cache_policy"):
        yield f"{name} has a `cache_policy`, and gen caches no node"
    if _option(node, "error_handler"):
        yield f"{name} has an `error_handler`: give it an `on_error` in its place"
    if (defer := _option(node, "defer")) and not isinstance(defer, Const):
        yield f"whether {name} is deferred could not be worked out"
    if not is_called and leaves_graph(node):
        yield f"{name} returns a `Command` for a parent graph, and none is imported"
