"""Variables for the parts of an expression that cannot be worked out, and may be anything.

If a part reads only plain data, its variable stays the same until one of its fields is
written. So `'a' in tags` gives one answer at two nodes in a row.
"""

import ast
from collections.abc import Collection
from functools import cache, cached_property

from gen.analysis.search import breadth_first
from gen.analysis.values.state import State, Value
from gen.expressions.raising import holds_imported
from gen.model import datatypes as t
from gen.model.graph import assignments
from gen.model.node import EVENT


class Unknowns:
    def __init__(self, state: State) -> None:
        self._state, self._graph = state, state.graph
        self._kept: dict[tuple[str | None, str, str], Value] = {}
        records = state.graph.records
        self.is_plain = cache(lambda type_: not holds_imported(type_, records))

    def value(
        self,
        node: ast.expr,
        what: str,
        type_: t.Type,
        event: str | None,
        unsaved: Collection[str],
    ) -> Value:
        """`what` tells apart the unknowns of one part, such as its result and if it raises.

        `unsaved` are the fields that it sees with other values than the state's.
        """
        fields, values = self._reads(node, event)
        differs = (fields and values) or not fields.keys().isdisjoint(unsaved)
        if differs or not self.reads_plain_data(node, event):
            return self._state.any_value(type_, is_input=True, assumed=True)
        key = event if values else None, ast.dump(node), what
        if key not in self._kept:
            self._kept[key] = self._state.any_value(type_, bool(values), assumed=True)
            for name in fields:
                self._state.changed_with[name] += self._kept[key].variables()
        return self._kept[key]

    def compounds(self, node: ast.BinOp) -> bool:
        """Whether it multiplies two products. Repeated, that gives numbers too long to hold."""
        factors = _factors(node)
        return bool(factors) and all(x & self._hold_products for x in factors)

    @cached_property
    def _hold_products(self) -> set[str]:
        """The fields that may be assigned a product of two fields, directly or not."""
        readers: dict[str, list[str]] = {}
        direct = []
        for _, (field, value, _) in assignments(self._graph):
            for name in value.reads:
                readers.setdefault(name, []).append(field.name)
            parts = (x for x in ast.walk(value.tree) if isinstance(x, ast.BinOp))
            if any((factors := _factors(x)) and all(factors) for x in parts):
                direct.append(field.name)
        onward = breadth_first(direct, lambda x: readers.get(x, ()))
        return set(onward.reached)

    def reads_plain_data(self, node: ast.expr, event: str | None) -> bool:
        """Whether all that it reads stays as it is until the graph writes it."""
        fields, values = self._reads(node, event)
        error_field = self._graph.error_field
        if error_field and error_field.name in fields:
            return False
        return all(map(self.is_plain, (*fields.values(), *values)))

    def _reads(
        self, node: ast.expr, event: str | None
    ) -> tuple[dict[str, t.Type], list[t.Type]]:
        """The fields in it, and the types of the event's values in it."""
        fields, values, declared = {}, [], self._graph.fields
        for part in ast.walk(node):
            match part:
                case ast.Name(name) if name in declared:
                    fields[name] = declared[name].type
                case ast.Attribute(ast.Name(base), name) if base == EVENT:
                    if base not in declared:
                        values.append(self._graph.events[event or ""][name].type)
        return fields, values


def _factors(node: ast.BinOp) -> list[set[str]]:
    """The names in each factor of a product or a power."""
    sides = {ast.Mult: [node.left, node.right], ast.Pow: [node.left]}
    return [
        {x.id for x in ast.walk(side) if isinstance(x, ast.Name)}
        for side in sides.get(type(node.op), ())
    ]
