"""Acting out `StateGraph`: its calls are only listed here, and `graphs.py` reads them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gen.langgraph.api import is_call_of, short_name
from gen.langgraph.model import END, START, Gap
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Actor, Trace
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    Arguments,
    Call,
    Condition,
    Const,
    Mapping,
    Native,
    Value,
)

BUILDING = (
    "add_node",
    "add_edge",
    "add_conditional_edges",
    "add_sequence",
    "set_entry_point",
    "set_conditional_entry_point",
    "set_finish_point",
)


class Step(NamedTuple):
    method: str
    arguments: Arguments
    place: Place
    when: Condition


@dataclass(eq=False)
class Builder(Native):
    arguments: Arguments
    place: Place
    steps: list[Step] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    compiled: list["Compiled"] = field(default_factory=list)

    def call(self, trace: Trace, method: str, given: Arguments, place: Place) -> Value:
        step = Step(method, given, place, trace.when)
        if method == "compile":
            self.compiled.append(Compiled(self, step))
            return self.compiled[-1]
        if not trace.is_shared(self):
            self.steps.append(step)
        return self

    def lose(self, why: str, place: Place) -> None:
        if not self.compiled:
            self.gaps.append(Gap(why, place))


@dataclass(eq=False)
class Compiled(Native):
    builder: Builder
    step: Step
    recursion_limits: list[Value] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)

    def call(self, trace: Trace, method: str, given: Arguments, place: Place) -> Value:
        configures = method == "with_config"
        configs = leaves(given.get(0 if configures else 1, "config") or NONE)
        for settings in [given.named] * configures + [*map(_settings, configs)]:
            limits = leaves(settings.get("recursion_limit", ABSENT))
            self.recursion_limits += [x for x in limits if x is not ABSENT]
        if method.startswith("with_"):
            return self
        if method.endswith(("invoke", "stream")):
            self.inputs += leaves(given.get(0, "input") or NONE)
        function = trace.operation("attribute", place, self, Const(method))
        return trace.record_call(function, given, place)


def _settings(config: Value) -> dict[str, Value]:
    if isinstance(config, Call) and is_call_of(config, "RunnableConfig"):
        return dict(config.arguments.named)
    return config.entries if isinstance(config, Mapping) else {}


class Library:
    """What a trace is told of LangGraph. It keeps each builder that is made."""

    def __init__(self) -> None:
        self.builders: list[Builder] = []

    def constant_for(self, dotted: str) -> Value | None:
        name = {"START": START, "END": END}.get(short_name(dotted))
        return Const(name) if name else None

    def actor_for(self, dotted: str) -> Actor | None:
        return {"StateGraph": self._builder, "RunnableLambda": _function}.get(
            short_name(dotted)
        )

    def _builder(self, trace: Trace, given: Arguments, place: Place) -> Value:
        self.builders.append(Builder(given, place))
        trace.natives.append(self.builders[-1])
        return self.builders[-1]


def _function(trace: Trace, given: Arguments, place: Place) -> Value:
    return given.get(0, "func", "afunc") or NONE
