"""What the bodies of a graph do that bears on its spec: write, pause and await."""

import ast
from collections.abc import Iterator

from gen.langgraph.api import is_call_of
from gen.langgraph.model import Body, Graph, Node
from gen.langgraph.python import classes
from gen.langgraph.python.choices import any_of, leaves, negated, truth
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Function,
    Instance,
    Key,
    Operation,
    Partial,
    Value,
    text_of,
)

_EDITS = {
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"),
    *("update", "setdefault", "popitem", "add", "discard"),
}


def function_of(value: Value) -> Function | None:
    """The function that calling this value runs, if it is the user's own."""
    match value:
        case Function():
            return value
        case Partial(inner):
            return function_of(inner)
        case Instance(kind):
            method = classes.declared(kind, "__call__")
            return function_of(method) if method else None
    return None


def bodies_of(graph: Graph, name: str) -> list[Body]:
    """A node's own and its tools', unless it is the start, and then its routers'."""
    node = graph.nodes.get(name)
    own = [node.body, *node.tools.values()] if node else []
    return own + [router.body for router in graph.routers if router.source == name]


def all_bodies(graph: Graph) -> list[Body]:
    return [body for name in graph.leaving for body in bodies_of(graph, name)]


def is_async(graph: Graph) -> bool:
    functions = (function_of(body.function) for body in all_bodies(graph))
    return any(x and isinstance(x.node, ast.AsyncFunctionDef) for x in functions)


def commanding(node: Node) -> list[Body]:
    """The bodies whose `Command`s are the node's own."""
    return [node.body, *(node.tools.values() if node.tool_node else ())]


def interrupts(bodies: list[Body]) -> list[Call]:
    return [call for body in bodies for call in body.interrupts]


def unasked(body: Body) -> Condition:
    """When it may return without having called `interrupt()`."""
    asks = [
        call.when
        for call in body.interrupts
        if all(truth(loop.over) is TRUE for loop in call.loops)
    ]
    return negated(any_of([*asks, *body.raises])) if asks else TRUE


def writes_any_key(body: Body) -> bool:
    return body.returns_state is not FALSE or body.returns_unknown is not FALSE


def edited_keys(body: Body) -> Iterator[str]:
    """Those whose values it changes in place. LangGraph keeps such a change."""
    changed = [store.target for store in body.stores]
    for call in body.calls:
        match call.function:
            case Operation("attribute", (owner, method)) if text_of(method) in _EDITS:
                changed.append(owner)
    return keys_under(*changed)


def keys_under(*values: Value) -> Iterator[str]:
    """The keys whose values these are, or are parts of."""
    todo = list(values)
    while todo:
        for value in leaves(todo.pop()):
            if isinstance(value, Key):
                yield value.name
            elif isinstance(value, Operation):
                is_part = value.operator in ("attribute", "item", "element")
                todo += value.operands[:is_part]


def overwrites(body: Body) -> bool:
    values = (x for write in body.writes for x in leaves(write.value))
    return any(is_call_of(value, "Overwrite") for value in values)


def leaves_graph(node: Node) -> bool:
    return any(body.leaves_graph is not FALSE for body in commanding(node))


def family(graph: Graph, found: dict[Graph, str] | None = None) -> list[Graph]:
    """Its subgraphs at any depth, each before its callers, and then itself.

    `found` gets the name of the first node that each subgraph is.
    """
    found, order = {} if found is None else found, list[Graph]()
    for node in graph.nodes.values():
        if node.subgraph and node.subgraph not in found:
            found[node.subgraph] = node.name
            order += family(node.subgraph, found)
    return [*order, graph]
