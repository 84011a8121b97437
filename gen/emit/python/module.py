"""Rendering a graph's Python module, `NAME.py`."""

import re

from gen.analysis.facts import Facts
from gen.characters import masked
from gen.emit.python.bodies import bodies
from gen.emit.python.events import Events, typed_events
from gen.emit.python.layout import lay_out
from gen.emit.python.quoting import (
    bracketed,
    comment,
    constant,
    docstring,
    string,
    strings,
)
from gen.emit.python.scope import Scope
from gen.emit.python.tables import Tables
from gen.emit.python.types import Types
from gen.emit.templating import render
from gen.model.graph import Graph
from gen.model.node import Parallel

# A condition with one of these may trip a linter's rules for simplifying logic.
_BOOLEAN_WORDS = re.compile(r"\b(and|or|not|True|False)\b")


def python(facts: Facts, runner: bool = True, on_temporal: bool = False) -> str:
    """The module's text. Without `runner` it has no `Runner` or `AsyncRunner`."""
    graph = facts.graph
    scope = Scope(graph)
    types = Types(graph, scope)
    tables = Tables(facts, types)
    events = Events(facts, types)
    functions = tables.functions.added
    fields = graph.fields.values()
    error_field = graph.error_field.name if graph.error_field else None
    body = render(
        "module.py",
        std=scope,
        runner=runner,
        on_temporal=on_temporal,
        rt=scope.runtime,
        name=string(graph.name),
        version=graph.version,
        start=constant(graph.start),
        on_cancel=graph.on_cancel and string(graph.on_cancel.name),
        error_field=error_field and string(error_field),
        names=[
            _node_names(graph, scope),
            *events.aliases(),
            *types.aliases(),
        ],
        records=[types.dataclass(*record) for record in graph.records.items()],
        state=types.dataclass("State", graph.fields),
        has_defaults=all(field.default is not None for field in fields),
        bodies=bodies(graph, types),
        events=events.declared(),
        overloads=events.overloads(),
        assigned=facts.assigned and strings(facts.assigned),
        functions=functions,
        units=tables.durations.definitions(),
        tables=tables.tables,
        kinds=types.kinds(),
        fields=[(string(f.name), types.field_row(f)) for f in fields],
    )
    # Only now is it known which names the module uses.
    return lay_out(
        render(
            "module_frame.py",
            doc=docstring(graph.doc or f"The {graph.name} {graph.kind}."),
            rt=scope.runtime,
            has_logic=any(_BOOLEAN_WORDS.search(masked(f.result)) for f in functions),
            standard_imports=scope.standard_imports(),
            other_imports=scope.other_imports(),
            body=body.rstrip("\n"),
            aliases=scope.aliases(),
        )
    )


def temporal(facts: Facts) -> str:
    """The text of `NAME_temporal.py`."""
    graph = facts.graph
    typed = bool(typed_events(facts))
    return render("temporal.py", name=graph.name, own=Scope(graph).own, typed=typed)


def _node_names(graph: Graph, scope: Scope) -> str:
    """The `Node` type. A node with no method of its own has its `doc` here."""
    head = f"Node = {scope['Literal']}["
    docs = {
        name: node.doc
        for name, node in graph.nodes.items()
        if node.doc and (node.work is None or isinstance(node.work, Parallel))
    }
    if not docs:
        return bracketed(head, map(string, graph.nodes), "]")
    lines = []
    for name in graph.nodes:
        lines += [*(comment(docs[name], 4) if name in docs else ()), f"{string(name)},"]
    return "\n".join([head, *(f"    {line}" for line in lines), "]"])
