"""`undefined-name`: a body, a router or a schema that does not exist."""

from collections.abc import Iterator

from gen.diagnostics.findings import Finding
from gen.langgraph.checks.reporting import finding
from gen.langgraph.model import Graph
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    Call,
    Module,
    Operation,
    Partial,
    Undefined,
    Value,
)
from gen.langgraph.tools import tools_of


def check(graph: Graph) -> Iterator[Finding]:
    seen = set()
    for value, role, place, node in _uses(graph):
        if isinstance(value, Module):
            name = value.path.stem
            message = f"`{name}` is a module, so it cannot be {role}"
            advice = f"import what you need from inside `{name}`"
            yield finding("undefined-name", place, message, advice, node)
        elif (missing := _missing(value)) and missing.name not in seen:
            seen.add(missing.name)
            yield finding(
                "undefined-name",
                missing.place or place,
                f"`{missing.name}` is not defined, so {role} does not exist",
                "define it, import it, or correct the name",
                node,
                also=(
                    [("used here", place)]
                    if (missing.place or place).line != place.line
                    else []
                ),
            )


def _uses(graph: Graph) -> Iterator[tuple[Value, str, Place, str | None]]:
    schemas = {"state": graph.state, "input": graph.input, "output": graph.output}
    for kind, schema in schemas.items():
        if schema:
            yield schema.value, f"the {kind} schema", graph.place, None
    for name, node in graph.nodes.items():
        yield node.body.function, f"the body of `{name}`", node.place, name
        for tool in tools_of(node.body.function):
            yield tool, f"a tool of `{name}`", node.place, name
        if asked := node.options.get("input_schema"):
            yield asked, f"the input schema of `{name}`", node.place, name
    for router in graph.routers:
        after = f"after `{router.source}`"
        yield router.body.function, f"the router {after}", router.place, router.source
        for target in (router.path_map or {}).values():
            yield target, f"a target {after}", router.place, router.source


def _missing(value: Value) -> Undefined | None:
    """Also under `partial(...)`, a factory's call, or an attribute."""
    while True:
        match value:
            case Undefined():
                return value
            case Partial(inner) | Call(inner) | Operation("attribute", (inner, _)):
                value = inner
            case _:
                return None
