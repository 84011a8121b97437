"""The starting values that matter to a walk, and what is wrong with those that are given."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.errors import CannotRun
from gen.model.graph import Field, Graph
from gen.model.node import Each
from gen.operate.values import parse_values
from gen.operate.walks.kept import inputs_of, kept_in_walk, limit_fields
from gen.operate.walks.walking import Walk


class StartingValue(NamedTuple):
    field: Field
    is_needed: bool  # it is a limit with no default
    text: str = ""
    error: str = ""


def starting_values(facts: Facts, texts: Mapping[str, str]) -> list[StartingValue]:
    """In the spec's order. The walk would ignore or refuse a value for any other field."""
    graph, limits = facts.graph, limit_fields(facts.graph)
    names = _steering(graph) & kept_in_walk(graph, graph.fields).fields.keys()
    names -= {*graph.owned, *facts.assigned}
    given = {name: text for name, text in texts.items() if name in names}
    kinds = Walk(graph, given).compiled.module._GRAPH.schema.kinds if given else {}
    values = []
    for name, field in graph.fields.items():
        if name in names:
            value = StartingValue(field, name in limits and not field.default)
            try:
                if name in given and name in kinds:
                    parse_values({name: given[name]}, kinds)
            except CannotRun as error:
                value = value._replace(error=str(error))
            values.append(value._replace(text=given.get(name, "")))
    return values


def _steering(graph: Graph) -> set[str]:
    """The fields that conditions and limits read, lists of items, and calls' inputs."""
    works = (node.work for node in graph.nodes.values())
    inputs = (value.tree for call in graph.calls for _, value in call.input)
    return {
        *inputs_of(graph),
        *(work.field.name for work in works if isinstance(work, Each)),
        *(tree.id for tree in inputs if isinstance(tree, ast.Name)),
    }
