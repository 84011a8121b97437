"""Acting out `StateGraph`: its calls are only listed here, and `wiring.py` reads them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gen.langgraph.api import is_call_of, short_name
from gen.langgraph.model import END, START, Gap
from gen.langgraph.python.choices import both, choose, leaves, truth
from gen.langgraph.python.files import File, Place
from gen.langgraph.python.trace import Actor, Trace
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    Arguments,
    Call,
    Condition,
    Const,
    Function,
    Mapping,
    Native,
    Value,
    text_of,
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
    when: Condition
    raises: list[Condition]  # all that the code which builds it may meet
    steps: list[Step] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    compiled: list["Compiled"] = field(default_factory=list)
    _seen: set[Place] = field(default_factory=set)  # of the steps that are no guess

    def call(self, trace: Trace, method: str, given: Arguments, place: Place) -> Value:
        step = Step(method, given, place, trace.when)
        is_a_guess = trace.is_a_guess and self.born < trace.began
        if is_a_guess:  # a function that uses a module's builder may never be called
            is_called = truth(trace.operation("is called", place))
            step = step._replace(when=both(is_called, step.when))
        else:
            self._seen.add(place)
        if method == "compile":
            self.compiled.append(Compiled(self, step))
            return self.compiled[-1]
        if method == "__init__":  # from a subclass
            self.arguments = given
        elif not (trace.is_shared(self) or (is_a_guess and self._is_settled(place))):
            self.steps.append(step)
        return self

    def _is_settled(self, place: Place) -> bool:
        """Whether code that surely runs has taken this step, or has compiled the graph."""
        return not self._seen.isdisjoint(
            [place, *(x.step.place for x in self.compiled)]
        )

    def lose(self, why: str, place: Place) -> None:
        if not self.compiled:
            self.gaps.append(Gap(why, place))

    def may_be_changed_by(self, code: str) -> bool:
        return any(method in code for method in BUILDING)


@dataclass(eq=False)
class Compiled(Native):
    builder: Builder
    step: Step
    recursion_limits: list[Value] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    runs: list[Step] = field(default_factory=list)  # each `invoke` and the like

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
            self.runs.append(Step(method, given, place, trace.when))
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

    def by_file(self) -> dict[File, dict[Place, list[Builder]]]:
        found: dict[File, dict[Place, list[Builder]]] = {}
        for builder in self.builders:
            in_file = found.setdefault(builder.place.file, {})
            in_file.setdefault(builder.place, []).append(builder)
        return found

    def constant_for(self, dotted: str) -> Value | None:
        name = {"START": START, "END": END}.get(short_name(dotted))
        return Const(name) if name else None

    def actor_for(self, dotted: str) -> Actor | None:
        actors: dict[str, Actor] = {
            "StateGraph": self._builder,
            "RunnableLambda": _function,
            "RunnableCallable": _function,
            "tools_condition": _tools_condition,
        }
        return actors.get(short_name(dotted))

    def _builder(self, trace: Trace, given: Arguments, place: Place) -> Value:
        self.builders.append(Builder(given, place, trace.when, trace.raises))
        trace.natives.append(self.builders[-1])
        return self.builders[-1]


def _function(trace: Trace, given: Arguments, place: Place) -> Value:
    functions = (x for x in given.values if not isinstance(x, Const))
    function, name = next(functions, NONE), text_of(given.get(None, "name"))
    return (
        replace(function, name=name)
        if name and isinstance(function, Function)
        else function
    )


def _tools_condition(trace: Trace, given: Arguments, place: Place) -> Value:
    function = trace.program.external("langgraph.prebuilt.tools_condition")
    asks = truth(trace.record_call(function, Arguments(), place))
    return choose(asks, Const("tools", place), Const(END, place))
