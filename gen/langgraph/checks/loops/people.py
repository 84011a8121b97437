"""When a node waits for a person."""

from gen.analysis.search import breadth_first
from gen.langgraph.api import api_name
from gen.langgraph.checks.loops.slots import method_of
from gen.langgraph.model import END, START, Body, Graph, Node
from gen.langgraph.python.choices import (
    any_of,
    both,
    either,
    given,
    negated,
    tests,
    truth,
)
from gen.langgraph.python.statements import RAISED
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Unknown,
    Value,
    library_name,
)

_PROMPTS = (
    "builtins.input",
    "getpass.getpass",
    "sys.stdin.readline",
    "click.prompt",
    "click.confirm",
    "typer.prompt",
    "typer.confirm",
    "rich.prompt.",
    "questionary.",
    "prompt_toolkit.prompt",
    "aioconsole.ainput",
    "chainlit.Ask",
)


def is_exception(atom: Value) -> bool:
    """The test that is true where an `except` block runs."""
    return isinstance(atom, Unknown) and atom.name == RAISED


def waits(graph: Graph, node: Node) -> Condition:
    if node.name in graph.interrupt_before + graph.interrupt_after:
        return TRUE
    if node.subgraph:
        return TRUE if _always_waits(node.subgraph) else FALSE
    tools_wait = bool(node.tools) and all(
        body_waits(tool) is TRUE for tool in node.tools.values()
    )
    if node.tool_node or not node.body.followed:
        return TRUE if node.tool_node and tools_wait else FALSE
    inner = [call for call, other in node.invokes.items() if _always_waits(other)]
    return TRUE if tools_wait else either(body_waits(node.body), _made(inner))


def body_waits(body: Body) -> Condition:
    return _made([call for call in body.calls if _asks(call)])


def _asks(call: Call) -> bool:
    method = method_of(call)
    return (
        api_name(call.function) == "interrupt"
        or library_name(call.function).startswith(_PROMPTS)
        or bool(method and method[1] == "input")  # as of a console
        or any(library_name(x) == _PROMPTS[0] for x in call.arguments.positional)
    )


def _made(calls: list[Call]) -> Condition:
    """When one is made. A loop is taken to have a turn, and a `try` to get that far."""
    found = []
    for call in calls:
        usual = [truth(loop.over) for loop in call.loops]
        usual += [negated(truth(x)) for x in tests(call.when) if is_exception(x)]
        when = call.when
        for each in usual:
            if both(when, each) is not FALSE:
                when = given(when, each)
        found.append(when)
    return any_of(found)


def _always_waits(graph: Graph) -> bool:
    """Whether no run gets through the graph without a wait."""
    stops = {x for x, node in graph.nodes.items() if waits(graph, node) is TRUE}

    def onward(name: str) -> list[str]:
        return [x for x in graph.targets(name) or [END] if x not in stops]

    return END not in breadth_first([START], onward).reached
