"""Rendering empty, typed bodies for `gen stub`."""

from collections.abc import Mapping
from typing import NamedTuple

from gen.analysis.facts import callees_of
from gen.analysis.search import components
from gen.emit.python.bodies import Method, bodies, parameters
from gen.emit.python.layout import lay_out
from gen.emit.python.quoting import string
from gen.emit.python.scope import Scope
from gen.emit.python.types import Types
from gen.emit.templating import render
from gen.model.graph import Graph
from gen.model.node import Call, Goto
from gen.names import class_stem, listing


class _Class(NamedTuple):
    name: str
    children: list[tuple[str, str]]  # an attribute, and the class of its bodies
    methods: list[Method]
    # For each method, the statement that stands in for its code.
    placeholders: list[str]


class _ImporterScope(Scope):
    """A generated module's names, as seen from the module that imports it."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.module = self.unique_name(graph.name)

    def class_name(self, name: str) -> str:
        return f"{self.module}.{name}"


def stub(graph: Graph, graphs: Mapping[str, Graph], package: str) -> str:
    """A class for the graph, after one for each graph that it calls."""
    scopes = {
        name: _ImporterScope(graphs[name])
        for name in _with_called_graphs(graph, graphs)
    }
    names = {name: f"{class_stem(name)}Nodes" for name in scopes} | {
        graph.name: "Nodes"
    }
    classes = [_class(graphs[name], scope, names) for name, scope in scopes.items()]
    used = {name for name, cls in zip(scopes, classes) if cls.methods} | {graph.name}
    standard = {line for scope in scopes.values() for line in scope.standard_imports()}
    aliased = {line for scope in scopes.values() for line in scope.other_imports()}
    modules = [
        name if scopes[name].module == name else f"{name} as {scopes[name].module}"
        for name in sorted(used)
    ]
    text = render(
        "stub.py",
        graph=graph.name,
        module=scopes[graph.name].module,
        standard=sorted(standard | aliased),
        package=package,
        modules=modules,
        classes=classes,
    )
    return lay_out(text)


def _with_called_graphs(graph: Graph, graphs: Mapping[str, Graph]) -> list[str]:
    """Each name comes after those of the graphs that it calls."""
    names = [graph.name, *callees_of(graph, graphs)]
    groups = components(names, lambda x: [call.graph.name for call in graphs[x].calls])
    return [name for group in groups for name in group]


def _class(graph: Graph, scope: _ImporterScope, names: Mapping[str, str]) -> _Class:
    cls, outside = _Class(names[graph.name], [], [], []), Types(graph, scope)
    for method in bodies(graph, Types(graph, Scope(graph))).methods:
        node = method.node
        if isinstance(method.task, Call):
            cls.children.append((method.name, names[method.task.graph.name]))
            continue
        signature = parameters(outside, node)
        cls.methods.append(
            method._replace(
                parameters=signature, returns=scope.class_name(method.returns)
            )
        )
        todo = f"write `{method.name}`"
        if isinstance(node.exit, Goto):
            todo += f", going to {listing([row.choice for row in node.rows], 'or')}"
        # Any other exception would leave an irreversible step in doubt.
        error = (
            scope.class_name("DidNotHappen")
            if node.irreversible
            else "NotImplementedError"
        )
        cls.placeholders.append(f"raise {error}({string(todo)})")
    return cls
