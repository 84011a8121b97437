"""The tools that a `ToolNode`, a prebuilt agent or an `invoke` can run."""

from collections.abc import Iterator

from gen.langgraph.api import AGENTS, api_name, is_call_of
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.values import (
    Call,
    Choice,
    Const,
    Function,
    Items,
    Mapping,
    Operation,
    Setting,
    Value,
    last_name,
    text_of,
    walk,
)

RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch", "run", "arun")


def invoked(call: Call) -> Value | None:
    """`x`, if this is `x.invoke(...)` or the like."""
    match call.function:
        case Operation("attribute", (owner, name)) if text_of(name) in RUNS:
            return owner
    return None


def tools_of(runner: Value | None) -> Iterator[Value]:
    """Each is a `Function` if its code is known."""
    match runner:
        case Function() if is_tool(runner):
            yield runner
        case Call(_, given) if is_call_of(runner, "ToolNode"):
            yield from _listed(given.get(0, "tools"))
        case Call(_, given) if is_call_of(runner, *AGENTS):
            yield from _listed(given.get(1, "tools"))
        case Call(maker, given) if api_name(maker) in ("tool", "Tool", "from_function"):
            yield next((x for x in given.values if isinstance(x, Function)), runner)
        case Operation("item", (table, name)):
            yield from _looked_up(table, name)
        case Call(Operation("attribute", (table, Const("get"))), given):
            yield from _looked_up(table, given.get(0))
        case Call(Operation("attribute", (inner, _))):  # `.with_fallbacks(...)`
            yield from tools_of(inner)


def is_tool(value: Value) -> bool:
    return isinstance(value, Function) and "tool" in map(last_name, value.decorators)


def is_ready_made(tool: Value) -> bool:
    """Such as `TavilySearch()`, which knows nothing of the state and returns no `Command`."""
    return isinstance(tool, Call) and last_name(tool.function)[:1].isupper()


def _looked_up(table: Value, name: Value | None) -> list[Value]:
    """`tools_by_name[name]` may be any of the tools, if the name is not known."""
    if isinstance(table, Setting):
        table = table.value
    if not isinstance(table, Mapping) or isinstance(name, Const):
        return []
    values = list(table.entries.values())
    for entry in table.rest:
        match entry.value:
            case Operation("pair", (_, value)):
                values.append(value)
    return values if any(map(is_tool, values)) else []


def _listed(tools: Value | None) -> Iterator[Value]:
    for value in walk(tools, _items) if tools else ():
        if not isinstance(value, (Choice, Items)):
            yield from list(tools_of(value)) or [value]


def _items(value: Value) -> list[Value]:
    """The last comes first, since `walk` takes them from the end."""
    if isinstance(value, Items):
        return [entry.value for entry in reversed(value.entries)]
    return leaves(value)[::-1] if isinstance(value, Choice) else []
