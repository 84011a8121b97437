"""Running one of the programs on real LangGraph, and noting what happens."""

import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from langgraph.types import Command

PROGRAMS = Path(__file__).parent / "programs"
STEPS = 100  # Far past every cap in the programs, and quicker than LangGraph's default.

_PACKAGE = "benchmarks.audit.programs"


@dataclass
class Run:
    state: dict[str, Any] = field(default_factory=dict)
    effects: list[str] = field(default_factory=list)
    pauses: int = 0
    error: str = ""  # its class and its message


def load(name: str) -> Any:
    """The program's compiled graph, built afresh so that no run affects the next."""
    return runpy.run_module(f"{_PACKAGE}.{name}")["graph"]


def run(name: str, given: Mapping[str, object], answers: Sequence[str] = ()) -> Run:
    """Starts the program, and resumes each `interrupt()` with the next answer."""
    effects = import_module(f"{_PACKAGE}.services").effects
    effects.clear()
    config = {"recursion_limit": STEPS, "configurable": {"thread_id": "1"}}
    result = Run()
    try:
        graph = load(name)
        for value in (given, *(Command(resume=answer) for answer in answers)):
            result.state = graph.invoke(value, config)
            result.pauses += "__interrupt__" in result.state
    except Exception as error:  # noqa: BLE001 - the case says which it expects
        result.error = f"{type(error).__name__}: {error}"
    result.effects = list(effects)
    return result
