"""Short ways to write a graph for a rule's test, and to run it on LangGraph."""

from textwrap import dedent

import pytest

from tests.audit.conftest import IMPORTS

STATE = """\
class State(TypedDict, total=False):
    x: int
    y: int
    kind: str
    log: Annotated[list, operator.add]
def idle(state): return {}
def set_x(state): return {"x": 1}
"""


def program(nodes, edges, code="", state="State", more=""):
    """`nodes` is like "a=idle b", and `edges` like "START>a a+b>c a?route"."""
    lines = [STATE, dedent(code), f"builder = StateGraph({state})"]
    for node in nodes.split():
        name, _, body = node.partition("=")
        lines.append(f"builder.add_node({name!r}, {body or name})")
    for edge in edges.split():
        if "?" in edge:
            source, router = edge.split("?")
            lines.append(f"builder.add_conditional_edges({_name(source)}, {router})")
        else:
            source, target = edge.split(">")
            sources = source.split("+") if "+" in source else _name(source)
            lines.append(f"builder.add_edge({sources}, {_name(target)})")
    return "\n".join([*lines, dedent(more) or "graph = builder.compile()\n"])


def _name(name):
    return name if name in ("START", "END") else repr(name)


def run(source):
    """The program's variables."""
    pytest.importorskip("langgraph")
    variables = {"__name__": __name__}
    exec(IMPORTS + source, variables)  # noqa: S102
    return variables


def of_rule(rule, findings):
    """Those of the rule, when no other rule but that of loops has any."""
    found = [x for x in findings if x.rule != "unbounded-loop"]
    assert [x.message for x in found if x.rule != rule] == []
    return found


def line_of(finding):
    return finding.source.line(finding.span.line).strip()
