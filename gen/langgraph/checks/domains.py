"""The values that a key can have when the router after a node tests it."""

from gen.langgraph.annotations import generic, literals
from gen.langgraph.checks.conditions import terms
from gen.langgraph.checks.loops.slots import slots_in
from gen.langgraph.checks.state import State
from gen.langgraph.model import Write
from gen.langgraph.python.choices import any_of, leaves, tests
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Const,
    Key,
    Setting,
    Value,
    text_of,
)


class Domains:
    """Each method gives None for a term whose values it cannot tell."""

    def __init__(self, state: State, source: str) -> None:
        self.state, self.source = state, state.graph.nodes.get(source)

    def writes(self, key: Key) -> list[Write]:
        """Those of the node that replace the key's value."""
        field = self.state.fields.get(key.name)
        if self.source is None or (field and not field.overwrites):
            return []
        return [x for x in self.source.body.writes if x.key == key.name]

    def written(self, term: Value) -> list[object] | None:
        """The constants of a key that the node always writes, or of a switch that is set."""
        match term:
            case Setting(_, Const(bool() | None as switch)):
                return [switch]
        if not (isinstance(term, Key) and self.source):
            return None
        writes = self.writes(term)
        if self.source.body.returns_unknown is not FALSE:
            return None
        return _constants(writes) if any_of(x.when for x in writes) is TRUE else None

    def likely(self, term: Value) -> list[object] | None:
        """The constants that the node writes, if only on some paths or to a reducer."""
        writes = self.source.body.writes if self.source else []
        name = term.name if isinstance(term, Key) else None
        return self.written(term) or _constants([x for x in writes if x.key == name])

    def is_up_to_other_nodes(self, when: Condition) -> bool:
        """Whether it tests what the nodes write, so that a run may never meet it."""
        slots = (slot for test in tests(when) for slot in slots_in(test))
        return any(x.in_state and x.path[0] in self.state.writers for x in slots)

    def declared(self, term: Value) -> list[object] | None:
        """What is `written`, or else the values of its `Literal`, its enum or `bool`."""
        field = self.state.fields.get(term.name) if isinstance(term, Key) else None
        return self.written(term) or (_values_of(field.annotation) if field else None)

    def ever_written(self, term: Value) -> list[object] | None:
        """Those, or else the constants that all the nodes write. The input may have others."""
        found = self.declared(term)
        if found or not isinstance(term, Key) or self.source is None:
            return found
        field = self.state.fields.get(term.name)
        is_replaced = field and field.overwrites
        values = _constants(self._every_write(term)) if is_replaced else None
        return values if values and len(set(map(repr, values))) > 1 else None

    def is_left_to_a_model(self, when: Condition) -> bool:
        """Whether it tests the answer of a model that is held to a schema or to calling tools."""
        keys = [x for x in terms(when) if isinstance(x, Key) and not self.declared(x)]
        values = [when, *(x.value for key in keys for x in self._every_write(key))]
        if self.source and any(key.name == "messages" for key in keys):
            values += self.source.body.calls
        return any(
            text_of(x) == "with_structured_output"
            or (isinstance(x, Call) and _forces_a_tool(x))
            for value in values
            for x in terms(value)
        )

    def _every_write(self, key: Key) -> list[Write]:
        return [write for _, write in self.state.writers.get(key.name, ())]


def _forces_a_tool(call: Call) -> bool:
    choice = call.arguments.named.get("tool_choice", FALSE)
    return getattr(choice, "value", True) not in (False, None, "auto", "none")


def _constants(writes: list[Write]) -> list[object] | None:
    values = [leaf for write in writes for leaf in leaves(write.value)]
    known = [x.value for x in values if isinstance(x, Const)]
    return known if known and len(known) == len(values) else None


def _values_of(annotation: Value) -> list[object] | None:
    """An optional key is taken to have been set by the time that a router tests it."""
    kind, parts = generic(annotation)
    if kind in ("Optional", "Union"):
        each = [_values_of(x) for x in parts if not isinstance(x, Const)]
        return [x for part in each for x in part or ()] if all(each) else None
    if kind == "bool":
        return [True, False]
    is_list = bool(parts) and kind != "Literal"
    return None if is_list else [x.value for x in literals(annotation)] or None
