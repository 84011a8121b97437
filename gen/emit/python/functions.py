"""The small functions that a module's tables point to: conditions, assignments and keys."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from gen.characters import lower
from gen.diagnostics.findings import Ref
from gen.emit.python.bodies import parameters
from gen.emit.python.expressions import condition, expression
from gen.emit.python.quoting import string
from gen.emit.python.types import Types
from gen.model.node import EVENT, Assignments, Call, Each, Expression, Node, Row
from gen.names import identifier


class Function(NamedTuple):
    signature: str
    result: str


class RowFunctions(NamedTuple):
    when: str | None
    sets: str | None


class Functions:
    """Each method adds functions, and gives the names that it chose for them."""

    def __init__(self, types: Types) -> None:
        self.types, self.graph, self.scope = types, types.graph, types.scope
        self.added: list[Function] = []

    def of_rows(self, rows: list[tuple[str, Row]]) -> list[RowFunctions]:
        """For each row of each node. The nodes that inherit a row share its functions."""
        made: dict[object, RowFunctions] = {}
        heirs = Counter(_origin(row) for _, row in rows)
        for node, row in rows:
            if (origin := _origin(row)) in made:
                continue
            owner = row.group or (node if heirs[origin] == 1 else "any")
            end = ("stays",) if row.stays else ("to", row.to.name)
            words = "_".join(filter(None, (owner, row.event, *end)))
            when = sets = None
            if row.when:
                when = self.condition(words, row.when, row.event)
            if row.sets:
                sets = self.assignments(f"set_{words}", row.sets, row.event)
            made[origin] = RowFunctions(when, sets)
        return [made[_origin(row)] for _, row in rows]

    def condition(self, words: str, when: Expression, event: str | None = None) -> str:
        result = condition(when, self.scope, self._variable(event))
        return self._add(words, self._parameters(event), self.scope["bool"], result)

    def assignments(
        self, words: str, sets: Assignments, event: str | None = None
    ) -> str:
        values = ((each.field, each.value) for each in sets)
        return self._fields(
            words, self._parameters(event), values, self._variable(event)
        )

    def key(self, words: str, value: Expression) -> str:
        result = expression(value, self.scope)
        return self._add(words, "state: State", self.scope["object"], result)

    def input(self, node: Node, child: Call) -> str:
        item = "item" if isinstance(node.work, Each) else None
        takes = parameters(self.types, node)
        return self._fields(f"{child.name}_input", takes, child.input, item)

    def _parameters(self, event: str | None) -> str:
        if event is None or event not in self.graph.events:
            return "state: State"
        return f"state: State, event: {self.scope.events[event].checked}"

    def _variable(self, event: str | None) -> str | None:
        """A field called `event` keeps its name."""
        is_readable = event in self.graph.events and EVENT not in self.graph.fields
        return EVENT if is_readable else None

    def _fields(
        self,
        words: str,
        takes: str,
        values: Iterable[tuple[Ref, Expression]],
        variable: str | None,
    ) -> str:
        scope = self.scope
        returns = f"{scope['dict']}[{scope['str']}, {scope['object']}]"
        entries = ", ".join(
            f"{string(ref.name)}: {expression(value, scope, variable)}"
            for ref, value in values
        )
        return self._add(words, takes, returns, f"{{{entries}}}")

    def _add(self, words: str, takes: str, returns: str, result: str) -> str:
        name = self.scope.unique_name(identifier(lower(f"_{words}")))
        self.added.append(Function(f"{name}({takes}) -> {returns}", result))
        return name


def _origin(row: Row) -> object:
    """What the copies of an inherited row have in common, and other rows do not."""
    return id(row.when), id(row.sets)
