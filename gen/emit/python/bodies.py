"""The types of a graph's bodies: their updates, their commands and their protocols."""

from typing import NamedTuple, assert_never

from gen.emit.python.quoting import docstring, string
from gen.emit.python.types import Types
from gen.model import datatypes as t
from gen.model.graph import Graph
from gen.model.node import Body, Call, Each, Goto, Node, Parallel, Task
from gen.names import class_stem


class Update(NamedTuple):
    name: str
    lines: list[str]


class Method(NamedTuple):
    node: Node
    task: Task
    doc: str
    parameters: str = ""  # after `self`
    returns: str = ""
    child: str = ""  # for a `call`: the called graph's module

    @property
    def name(self) -> str:
        return self.task.member


class Bodies(NamedTuple):
    updates: list[Update]
    commands: list[str]
    methods: list[Method]


def bodies(graph: Graph, types: Types) -> Bodies:
    found, scope = Bodies([], [], []), types.scope
    for node in graph.nodes.values():
        for task in node.tasks:
            match task:
                case Body():
                    _add_body(found, types, node, task)
                case Call():
                    child = scope.called_module(task.graph.name)
                    doc = docstring(task.doc, 8)
                    found.methods.append(Method(node, task, doc, child=child))
                case _:
                    assert_never(task)
    return found


def _add_body(found: Bodies, types: Types, node: Node, body: Body) -> None:
    scope, stem = types.scope, class_stem(body.name)
    update = scope.unique_name(f"{stem}Update")
    concurrent = isinstance(node.work, (Each, Parallel))
    keys = [f"{x.name}: {update_key(types, x.name, concurrent)}" for x in body.writes]
    found.updates.append(Update(update, keys))

    returns = f"{update} | None"
    if isinstance(node.exit, Goto):
        returns = scope.unique_name(f"{stem}Command")
        targets = ", ".join(string(row.choice) for row in node.rows)
        choice = f"{scope['Literal']}[{targets}]"
        found.commands.append(f"{returns} = Command[{choice}, {update}]")

    doc = docstring(body.doc, 8)
    found.methods.append(Method(node, body, doc, parameters(types, node), returns))


def parameters(types: Types, node: Node) -> str:
    """The parameters of the node's bodies, or of the function for its call's `input`."""
    state = f"state: {types.scope.class_name('State')}"
    if node.irreversible is not None:
        return f"{state}, key: {types.scope['str']}"
    if isinstance(node.work, Each):
        return f"{state}, item: {types.annotation(node.work.item_type)}"
    return state


def update_key(types: Types, name: str, concurrent: bool = False) -> str:
    """The annotation of what may be written to a field."""
    field = types.graph.fields[name]
    annotation = types.annotation(field.type)
    if field.reducer == "last" or concurrent:
        return annotation
    replaced = f"{types.scope.class_name('Replace')}[{annotation}]"
    if isinstance(field.type, t.OptionalType):
        return f"{replaced} | {annotation}"
    return f"{annotation} | {replaced}"
