"""A project with a LangGraph program in it, imported and built in this process."""

import asyncio
import importlib
import re
import sys
from textwrap import dedent

from click.testing import CliRunner
from langchain_core.messages import BaseMessage

from gen.cli import main
from gen.project.specs import find_specs, load
from tests.support import install, write

IMPORTS = """\
import operator
from dataclasses import dataclass, field
from typing import Annotated, Literal, Optional, TypedDict
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt
from pydantic import BaseModel, Field
"""


def gen(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def comparable(value):
    """Messages get random ids, so only whether they have one is kept."""
    if isinstance(value, BaseMessage):
        return value.model_dump() | {"id": bool(value.id)}
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    return [comparable(item) for item in value] if isinstance(value, list) else value


class Project:
    """The working folder must be `folder`, and it must be on the import path."""

    def __init__(self, folder, program, *options):
        self.folder = folder
        write(folder, {"flow.py": IMPORTS + dedent(program)})
        self.result = gen("import", "flow.py", *options)

    def text(self, name="specs/flow.yaml"):
        return (self.folder / name).read_text()

    def line_of(self, text):
        lines = self.text("flow.py").split("\n")
        return next(number for number, x in enumerate(lines, 1) if text in x)

    def check(self):
        return load(find_specs([self.folder / "specs"]), ())

    def rules(self):
        return [finding.rule for finding in self.check().findings]

    def add_limits(self, most=30):
        """Does just what `gen check` asks, until it asks for no more limits."""
        while found := [x for x in self.check().findings if "unbounded" in x.rule]:
            node, otherwise = re.search(
                r"give `(.+?)` a limit.* else: (.+?)}", found[0].help
            ).groups()
            path = self.folder / found[0].source.path
            limit = f"\\g<0>    limit: {{max: {most}, else: {otherwise}}}\n"
            pattern = rf'(?m)^  "?{re.escape(node)}"?:\n'
            text, changes = re.subn(pattern, limit, path.read_text())
            assert changes == 1
            path.write_text(text)
        return self

    def build(self):
        """Builds into a package that shares the tests' one copy of the runtime."""
        project = self.check()
        assert not [(x.rule, x.message) for x in project.findings], self.text()
        package = install(project.verdicts).__package__
        self.spec = importlib.import_module(f"{package}.flow")
        for verdict in project.verdicts:
            importlib.import_module(f"{package}.{verdict.graph.name}")
        sys.modules["generated"] = sys.modules[package]
        self.source = importlib.import_module("flow")
        self.bodies = importlib.import_module("flow_bodies")
        self.nodes = self.bodies.nodes
        return self

    @property
    def is_async(self):
        return "async def" in self.text("flow_bodies.py")

    def langgraph(self, given, answers=(), config=None, **options):
        """The state after the input, and after each answer. None merely resumes."""
        graph, states = self.nodes.bridge.compiled, []
        command = self.source.Command
        config = {"configurable": {"thread_id": "1"}} | (config or {})
        for each in [given, *(x if x is None else command(resume=x) for x in answers)]:
            if self.is_async:
                state = asyncio.run(graph.ainvoke(each, config, **options))
            else:
                state = graph.invoke(each, config, **options)
            state.pop("__interrupt__", None)
            states.append(comparable(state))
        return states

    def in_memory(self, given, answers=()):
        def advance(run):
            if self.is_async:
                return asyncio.run(self.spec.advance_async(run, self.nodes))
            return self.spec.advance(run, self.nodes)

        runs = [advance(self.spec.start(self.nodes.bridge.input(given), id="1"))]
        for answer in answers:
            runs.append(advance(self.spec.step(runs[-1], "resume", _values(answer))))
        return runs

    def saved(self, given, answers=()):
        """Each answer comes by a new runner, and each run is read back from its file."""

        def ask(method, *arguments, **options):
            if not self.is_async:
                runner = self.spec.Runner(self.nodes, "runs.db")
                return getattr(runner, method)(*arguments, **options)
            runner = self.spec.AsyncRunner(self.nodes, "runs.db")
            return asyncio.run(getattr(runner, method)(*arguments, **options))

        ask("start", self.nodes.bridge.input(given), id="1")
        runs = [ask("get", "1")]
        for answer in answers:
            ask("send", "1", "resume", _values(answer))
            runs.append(ask("get", "1"))
        ask("delete", "1")
        return runs

    def agree(self, given, answers=(), drivers=("in_memory", "saved"), **options):
        """Asserts that all reach the same state at each pause, and gives the last run."""
        expected = self.langgraph(given, answers, **options)
        if saver := self.nodes.bridge.compiled.checkpointer:
            saver.delete_thread("1")
        for driver in drivers:
            runs = getattr(self, driver)(given, answers)
            statuses = [(run.status, run.error) for run in runs]
            assert statuses == [("waiting", "")] * len(answers) + [("done", "")]
            states = [comparable(self.nodes.bridge.output(run.state)) for run in runs]
            assert states == expected, driver
        return runs[-1]


def _values(answer):
    return None if answer is None else {"value": answer}
