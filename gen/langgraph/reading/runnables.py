"""What LangGraph makes of the things that it is given as nodes."""

from gen.langgraph.api import AGENTS, is_call_of
from gen.langgraph.python.choices import choose
from gen.langgraph.python.effort import meter
from gen.langgraph.python.values import (
    ABSENT,
    Call,
    Class,
    Const,
    External,
    Function,
    Instance,
    Mapping,
    Operation,
    Partial,
    Undefined,
    Unknown,
    Value,
    last_name,
    library_name,
    text_of,
)
from gen.langgraph.reading.builders import Builder, Compiled
from gen.langgraph.tools import is_tool

_KEEP_BEHAVIOUR = ("with_config", "with_retry", "with_types", "with_listeners")


def unwrapped(action: Value) -> Value:
    """The user's function, under any `.with_config(...)` and the like."""
    inner = action
    while isinstance(inner, Call):
        match inner.function:
            case Operation("attribute", (owner, name)) if (
                text_of(name) in _KEEP_BEHAVIOUR
            ):
                inner = owner
            case _:
                break
    return inner if isinstance(inner, (Function, Partial)) else action


def is_prebuilt(action: Value) -> bool:
    """Whether it is all a library's work, such as `create_agent(...)` or `prompt | model`,
    which goes nowhere but along the graph's edges."""
    match action:
        case Call(Operation("attribute", (inner, _))):
            return is_prebuilt(inner)
        case Call(maker):
            return library_name(maker).startswith(
                ("langgraph", "langchain", "deepagents")
            )
        case Operation("|", (_, last)):
            return is_prebuilt(last)
    return False


def node_name(action: Value) -> str | None:
    """The name that LangGraph gives a node that has none."""
    match action:
        case Function() if (name := runnable_name(action)) is not None:
            return name
        case Instance(attributes={"__name__": named}):
            return text_of(named)
        case (
            Function(name)
            | Partial(Function(name), is_method=True)
            | Instance(Class(name))
        ):
            return name
        case Partial():
            return "partial"
        case Undefined(name) | External(name):
            return name.rpartition(".")[2]
        case Call(Operation("attribute", (inner, method))):
            return node_name(inner) if text_of(method) in _KEEP_BEHAVIOUR else None
    return runnable_name(action)


def runnable_name(action: Value) -> str | None:
    """The `name` of a tool, an agent or a compiled graph."""
    match action:
        case Function() if is_tool(action):
            return _tool_name(action)
        case Compiled():
            given, default = action.step.arguments, "LangGraph"
        case Call(_, given) if is_call_of(action, *AGENTS):
            default = "LangGraph"
        case Call(_, given) if is_call_of(action, "ToolNode"):
            default = "tools"
        case _:
            return None
    name = given.get(None, "name") or Const(None if given.unread else default)
    return text_of(name)


def _tool_name(tool: Function) -> str | None:
    for decorator in tool.decorator_calls:
        if last_name(decorator.function) == "tool":
            return text_of(
                decorator.arguments.get(0, "name_or_callable") or Const(tool.name)
            )
    return tool.name


def attribute_for(owner: Value, name: str) -> Value | None:
    if isinstance(owner, Builder) and name == "nodes":
        return _nodes_so_far(owner)
    found = runnable_name(owner) if name == "name" else None
    return None if found is None else Const(found)


def _nodes_so_far(builder: Builder) -> Value | None:
    found = Mapping()
    meter.spend(len(builder.steps) // 10)
    for method, given, place, when in builder.steps:
        if method in ("add_node", "add_sequence"):
            first = given.get(0, "node") or ABSENT
            if (name := text_of(first) or node_name(first)) is None:
                return None
            before = found.entries.get(name, ABSENT)
            found.entries[name] = choose(when, Unknown(name, place), before)
            found.places[name] = place
    return None if builder.gaps else found
