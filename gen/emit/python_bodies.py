"""The types of a graph's bodies: their updates, their commands and their protocols."""

from typing import NamedTuple

from gen import datatypes as t
from gen.emit.python_types import Types
from gen.emit.quoting import docstring, string
from gen.graph import Branch, Graph, Node
from gen.names import class_stem, identifier


class Update(NamedTuple):
    name: str
    lines: list[str]


class Method(NamedTuple):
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
            found.methods.append(Method(identifier(node.name), doc, child=child))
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

    parameters = f"state: {scope.own('State')}"
    if node.irreversible is not None:
        parameters += f", key: {scope['str']}"
    elif node.each is not None:
        parameters += f", item: {types.annotation(item_type(types.graph, node))}"
    doc = docstring(body.doc, 8)
    found.methods.append(Method(identifier(body.name), doc, parameters, returns))


def _key(types: Types, name: str, concurrent: bool) -> str:
    field = types.graph.fields[name]
    annotation = types.annotation(field.type)
    if field.reducer == "last" or concurrent:
        return f"{name}: {annotation}"
    replaced = f"{types.scope.own('Replace')}[{annotation}]"
    if isinstance(field.type, t.OptionalType):
        return f"{name}: {replaced} | {annotation}"
    return f"{name}: {annotation} | {replaced}"


def item_type(graph: Graph, node: Node) -> t.Type:
    listed = graph.fields[node.each.field.name].type if node.each else None
    return listed.item if isinstance(listed, t.ListType) else t.ANY
