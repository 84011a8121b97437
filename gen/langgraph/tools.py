"""The tools that a `ToolNode`, a prebuilt agent or an `invoke` can run."""

from collections.abc import Iterator

from gen.langgraph.api import api_name, is_call_of
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.values import (
    Call,
    Function,
    Items,
    Operation,
    Value,
    last_name,
    text_of,
)

_RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch", "run", "arun")


def invoked(call: Call) -> Value | None:
    """`x`, if this is `x.invoke(...)` or the like."""
    match call.function:
        case Operation("attribute", (owner, name)) if text_of(name) in _RUNS:
            return owner
    return None


def tools_of(runner: Value | None) -> Iterator[Value]:
    """Each is a `Function` if its code is known."""
    match runner:
        case Function() if "tool" in map(last_name, runner.decorators):
            yield runner
        case Call(_, given) if is_call_of(runner, "ToolNode"):
            yield from _listed(given.get(0, "tools"))
        case Call(_, given) if is_call_of(runner, "create_agent", "create_react_agent"):
            yield from _listed(given.get(1, "tools"))
        case Call(maker, given) if api_name(maker) in ("tool", "Tool", "from_function"):
            yield next((x for x in given.values if isinstance(x, Function)), runner)
        case Call(Operation("attribute", (inner, _))):  # `.with_fallbacks(...)`
            yield from tools_of(inner)


def _listed(tools: Value | None) -> Iterator[Value]:
    for leaf in leaves(tools) if tools else ():
        if isinstance(leaf, Items):
            for entry in leaf.entries:
                yield from _listed(entry.value)
        else:
            yield from list(tools_of(leaf)) or [leaf]
