"""What annotations declare: the keys of a state, and the targets of a route."""

import ast

from gen.langgraph.api import api_name
from gen.langgraph.model import Field, Schema
from gen.langgraph.python import calls, expressions, members
from gen.langgraph.python.files import Place, parse
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    Arguments,
    Call,
    Class,
    Const,
    Function,
    Items,
    Mapping,
    Operation,
    Unknown,
    Value,
    last_name,
)

_NO_FIELDS = ("TypedDict", "BaseModel", "Generic", "object", "ABC")
_WRAPPERS = ("Required", "NotRequired", "ReadOnly")
_MESSAGE_STATES = {
    "MessagesState": (),
    "AgentState": ("remaining_steps", "is_last_step", "structured_response", "jump_to"),
}


def annotation(program: Program, owner: Function | Class, node: ast.expr) -> Value:
    """Its names mean what they did when its function or class was defined."""
    around = owner.scope.parent if isinstance(owner, Class) else None
    scope = (around or owner.scope).as_when_made(owner)
    trace, place = Trace(program, scope), Place(scope.file, node)
    with trace.or_give_up(place):
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            return expressions.evaluate(trace, node)
        try:
            (statement,) = parse(node.value.strip()).body
        except (SyntaxError, ValueError):
            return Unknown(place.text, place)
        if isinstance(statement, ast.Expr):
            for part in ast.walk(statement):
                ast.copy_location(part, node)
            return expressions.evaluate(trace, statement.value)
    return Unknown(place.text, place)


def generic(value: Value) -> tuple[str, list[Value]]:
    """`("Annotated", [int, add])` for `Annotated[int, add]`, and `Union` for `a | b`."""
    match value:
        case Operation("item", (origin, Items(entries))):
            return last_name(origin), [entry.value for entry in entries]
        case Operation("item", (origin, only)):
            return last_name(origin), [only]
        case Operation("|", parts):
            return "Union", list(parts)
    return last_name(value), []


def literals(value: Value) -> list[Const]:
    """The constants of a `Literal` or an enum, also inside a union or a list."""
    if isinstance(value, Class) and members.is_enum(value):
        return members.enum_members(value)
    name, parts = generic(value)
    if name == "Literal":
        return [
            x
            for part in parts
            for x in ([part] if isinstance(part, Const) else literals(part))
        ]
    if name in ("Union", "Optional", "list", "List", "Sequence"):
        return [x for part in parts for x in literals(part)]
    return []


def command_targets(value: Value) -> list[Const]:
    """Those of `Command[Literal[...]]`, also inside a union."""
    name, parts = generic(value)
    if name == "Command":
        return literals(parts[0]) if parts else []
    return [x for part in parts for x in command_targets(part)]


def schema_of(program: Program, value: Value) -> Schema:
    fields: dict[str, Field] = {}
    lineage = value.lineage if isinstance(value, Class) else [value]
    known = [_add_fields(program, base, fields) for base in reversed(lineage)]
    is_dict = not isinstance(value, Class) or any(
        not isinstance(base, Class) and _is_dict(base) for base in lineage
    )
    name = value.name if isinstance(value, Class) else last_name(value)
    return Schema(name, value, fields, not is_dict, all(known) and bool(fields))


def _is_dict(base: Value) -> bool:
    named = base.function if isinstance(base, Call) else base
    return last_name(named) in ("TypedDict", "dict", "Dict", *_MESSAGE_STATES)


def _add_fields(program: Program, base: Value, fields: dict[str, Field]) -> bool:
    """Says whether they are all known."""
    match base:
        case Class():
            for line in base.node.body:
                if isinstance(line, ast.AnnAssign) and isinstance(
                    line.target, ast.Name
                ):
                    name, place = line.target.id, Place(base.scope.file, line)
                    hint = annotation(program, base, line.annotation)
                    fields[name] = _field(
                        program, name, hint, base.scope.names.get(name), place
                    )
            return True
        case Call(maker, arguments) if last_name(maker) == "TypedDict":
            if isinstance(table := arguments.get(1), Mapping):
                for key, hint in table.entries.items():
                    fields[str(key)] = _field(
                        program, str(key), hint, None, table.places[key]
                    )
                return not table.rest
        case _ if (name := api_name(base)) in _MESSAGE_STATES:
            reducer = program.external("langgraph.graph.add_messages")
            fields["messages"] = Field(
                "messages", Unknown("messages"), reducer, None, None, overwrites=False
            )
            for key in _MESSAGE_STATES[name]:
                fields[key] = Field(key, Unknown(key), None, None, None)
            return True
    return last_name(base) in _NO_FIELDS


def _field(
    program: Program, name: str, hint: Value, default: Value | None, place: Place
) -> Field:
    kind, parts = generic(hint)
    if kind in _WRAPPERS and parts:
        return _field(program, name, parts[0], default, place)
    if kind == "Annotated" and len(parts) > 1:
        last = parts[-1]
        is_remark = isinstance(last, Const) or (
            isinstance(last, Call) and last_name(last.function) == "Field"
        )
        if is_remark:
            return Field(name, parts[0], None, default, place)
        return Field(name, parts[0], last, default, place, _keeps_new(program, last))
    return Field(name, hint, None, default, place)


def _keeps_new(program: Program, reducer: Value) -> bool:
    """Such as `lambda old, new: new`."""
    if isinstance(reducer, Function):
        trace, new = Trace(program, reducer.scope, later=True), Unknown("new")
        with trace.or_give_up(reducer.place):
            given = Arguments((Unknown("old"), new))
            return calls.call(trace, reducer, given, reducer.place) is new
    return False
