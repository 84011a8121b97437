"""The types of a graph's bodies: their updates, their commands and their protocols."""

from typing import NamedTuple

from gen.emit.python.quoting import docstring, string
from gen.emit.python.types import Types
from gen.model import datatypes as t
from gen.model.graph import Branch, Graph, Node
from gen.names import class_stem, identifier


class Update(NamedTuple):
    name: str
    lines: list[str]


class Method(NamedTuple):
    node: Node
    name: str
    doc: str
    parameters: str = ""  # after `self`
    returns: str = ""
    child: str = ""  # for a `call`: the called graph's module


class Bodies(NamedTuple):
    updates: list[Update]
    commands: list[str]
    methods: list[Method]


def bodies(graph: Graph, types: Types) -> Bodies:
    found, scope = Bodies([], [], []), types.scope
    for node in graph.nodes.values():
        if node.call is not None:
            child = scope.sibling(node.call.graph.name)
            doc = docstring(node.doc, 8)
            found.methods.append(Method(node, identifier(node.name), doc, child=child))
        elif node.has_body:
            for body in node.branches or [node]:
                _add_body(found, types, node, body)
    return found


def _add_body(found: Bodies, types: Types, node: Node, body: Node | Branch) -> None:
    scope, stem = types.scope, class_stem(body.name)
    update = scope.fresh(f"{stem}Update")
    concurrent = bool(node.branches or node.each)
    keys = [_key(types, ref.name, concurrent) for ref in body.writes]
    found.updates.append(Update(update, keys))

    returns = f"{update} | None"
    if node.exit == "goto":
        returns = scope.fresh(f"{stem}Command")
        targets = ", ".join(string(row.to.name) for row in node.rows)
        choice = f"{scope['Literal']}[{targets}]"
        found.commands.append(f"{returns} = Command[{choice}, {update}]")

    name, doc = identifier(body.name), docstring(body.doc, 8)
    found.methods.append(Method(node, name, doc, parameters(types, node), returns))


def parameters(types: Types, node: Node) -> str:
    """Those of a body of the node, or of the `input` of its call."""
    state = f"state: {types.scope.own('State')}"
    if node.irreversible is not None:
        return f"{state}, key: {types.scope['str']}"
    listed = types.graph.fields[node.each.field.name].type if node.each else None
    if isinstance(listed, t.ListType):
        return f"{state}, item: {types.annotation(listed.item)}"
    return state


def _key(types: Types, name: str, concurrent: bool) -> str:
    field = types.graph.fields[name]
    annotation = types.annotation(field.type)
    if field.reducer == "last" or concurrent:
        return f"{name}: {annotation}"
    replaced = f"{types.scope.own('Replace')}[{annotation}]"
    if isinstance(field.type, t.OptionalType):
        return f"{name}: {replaced} | {annotation}"
    return f"{name}: {annotation} | {replaced}"
