"""LangGraph's own names, however they are imported."""

from gen.langgraph.python.values import Call, Operation, Value, library_name

LIBRARIES = ("langgraph", "langchain", "langchain_core")
AGENTS = ("create_agent", "create_react_agent")  # what makes a prebuilt agent


def short_name(dotted: str) -> str:
    """`END` for `langgraph.graph.END`, and empty for another library's name."""
    return dotted.rpartition(".")[2] if dotted.partition(".")[0] in LIBRARIES else ""


def api_name(value: Value | None) -> str:
    return short_name(library_name(value))


def is_call_of(value: Value, *names: str) -> bool:
    if not isinstance(value, Call):
        return False
    function = value.function
    if isinstance(function, Operation) and function.operator == "item":
        function = function.operands[0]  # `Command[Literal["a"]](...)`
    return api_name(function) in names


def tool_node(value: Value) -> Call | None:
    """The `ToolNode(...)` that this is, under any `.with_fallbacks(...)` and the like."""
    match value:
        case Call() if is_call_of(value, "ToolNode"):
            return value
        case Call(Operation("attribute", (inner, _))):
            return tool_node(inner)
    return None
