"""Small LangGraph programs, read from files as `gen audit` reads them."""

from textwrap import dedent

import pytest

from gen.langgraph.checks import check
from gen.langgraph.reading import find_graphs
from tests.support import write

IMPORTS = """\
import operator
from typing import Annotated, Literal, TypedDict
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt
"""


@pytest.fixture
def read(tmp_path):
    """Gives the graphs of a program, which follows the usual imports."""

    def graphs(program, others=None):
        files = {"graph.py": IMPORTS + dedent(program)}
        write(tmp_path, files | {x: dedent(y) for x, y in (others or {}).items()})
        return find_graphs([tmp_path]).graphs

    return graphs


@pytest.fixture
def audit(read):
    """Gives the findings of a program."""
    return lambda *files: [found for graph in read(*files) for found in check(graph)]
