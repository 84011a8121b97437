"""The input of each program, and what LangGraph must then be seen to do."""

import ast
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.audit.running import PROGRAMS, Run, run

_MARK = re.compile(r"# (error|warning): ([a-z-]+)$")


class Mark(NamedTuple):
    """A finding that `gen audit` must give."""

    severity: str
    rule: str
    line: int


class Outcome(NamedTuple):
    words: str
    is_seen_in: Callable[[Run], bool]


class Case(NamedTuple):
    name: str
    given: Mapping[str, object]
    outcome: Outcome
    answers: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return PROGRAMS / f"{self.name}.py"

    @property
    def title(self) -> str:
        return str(ast.get_docstring(ast.parse(self.path.read_text("utf-8"))))

    @property
    def marks(self) -> list[Mark]:
        lines = enumerate(self.path.read_text("utf-8").split("\n"), 1)
        return [Mark(x[1], x[2], n) for n, line in lines if (x := _MARK.search(line))]

    def run(self) -> Run:
        return run(self.name, self.given, self.answers)


def _raises(kind: str, about: str) -> Outcome:
    return Outcome(f"`{kind}`", lambda x: x.error.startswith(kind) and about in x.error)


def _ends(words: str, is_seen_in: Callable[[Run], bool]) -> Outcome:
    def ends_so(seen: Run) -> bool:
        ended = not seen.error and "__interrupt__" not in seen.state
        return ended and is_seen_in(seen)

    return Outcome(words, ends_so)


def _does(words: str, *effects: str, pauses: int) -> Outcome:
    return _ends(words, lambda x: x.effects == list(effects) and x.pauses == pauses)


def _leaves(words: str, key: str, value: object) -> Outcome:
    return _ends(words, lambda x: x.state.get(key) == value)


_ENDLESS = _raises("GraphRecursionError", "Recursion limit")
_CHAT = {"messages": ["Hello"]}
_SUBJECTS = {"subjects": ["cats", "dogs"]}

# Faults that a rule of `gen audit` is about.
FAULTY = [
    Case("tool_loop", _CHAT, _ENDLESS),
    Case("cap_never_written", {"topic": "cats"}, _ENDLESS),
    Case("cap_avoided", {"question": "Why?"}, _ENDLESS),
    Case("counter_reset", {"task": "Cook"}, _ENDLESS),
    Case(
        "email_before_interrupt",
        {"manager": "ann"},
        _does("sends it twice", "email ann", "email ann", pauses=1),
        answers=("yes",),
    ),
    Case(
        "tool_between_interrupts",
        _CHAT,
        _does("pays twice", "transfer ann", "transfer ann", "transfer bob", pauses=2),
        answers=("yes", "yes"),
    ),
    Case(
        "key_dropped",
        {"text": "Long"},
        _ends("drops it", lambda x: x.state == {"text": "Long"}),
    ),
    Case(
        "key_never_there",
        {"question": "Why?", "user_name": "Ann"},
        _raises("KeyError", "user_name"),
    ),
    Case(
        "parallel_branches",
        {"query": "cats"},
        _raises("InvalidUpdateError", "documents"),
    ),
    Case("parallel_sends", _SUBJECTS, _raises("InvalidUpdateError", "jokes")),
    Case("goto_nowhere", {"amount": 500}, _leaves("logs it, and ends", "status", None)),
    Case("label_not_in_map", {"text": ""}, _raises("KeyError", "empty")),
    Case("undefined_router", {"text": "Hello"}, _raises("NameError", "route_email")),
    Case(
        "unreachable_node",
        {"reply": ""},
        _leaves("never runs it", "reply", "The password is swordfish."),
    ),
]

# Faults that were chosen because a peer finds them, and `gen audit` does not.
BEYOND = [
    Case(
        "shape_from_data",
        {"done": []},
        _leaves("never runs it", "done", ["fetch", "store"]),
    ),
    Case("read_before_write", {"is_member": True}, _raises("KeyError", "price")),
    Case(
        "retried_payment",
        {"account": "ann"},
        _does("pays twice", "transfer ann", "transfer ann", pauses=0),
    ),
    Case(
        "path_round_approval",
        {"account": "ann", "note": "urgent"},
        _does("pays unasked", "transfer ann", pauses=0),
    ),
]

# Programs that look like the faulty ones. In the loops, the model is never satisfied.
SOUND = [
    Case("counted_loop", {"topic": "cats"}, _leaves("stops at 3", "revisions", 3)),
    Case(
        "shrinking_list",
        {"goal": "Dine"},
        _leaves("does each once", "done", ["shop", "cook", "eat"]),
    ),
    Case(
        "step_budget",
        _CHAT,
        _ends(
            "stops in time", lambda x: x.state["messages"][-1].text == "Out of steps."
        ),
    ),
    Case(
        "person_in_loop",
        {"request": "A poem"},
        _does("waits each turn", pauses=2),
        answers=("Shorter", "yes"),
    ),
    Case(
        "email_after_interrupt",
        {"customer": "ann"},
        _does("sends it once", "email ann", pauses=1),
        answers=("yes",),
    ),
    Case(
        "key_declared_by_router",
        {"ticket": "Fire"},
        _leaves("keeps it", "queue", "on call"),
    ),
    Case(
        "sends_with_reducer",
        _SUBJECTS,
        _leaves("keeps both", "jokes", ["A joke about cats", "A joke about dogs"]),
    ),
    Case(
        "exclusive_branches",
        {"question": "My invoice?"},
        _leaves("runs one", "answer", "See your invoice."),
    ),
]

CASES = FAULTY + BEYOND + SOUND
