"""The same design mistakes in each library, and when each is caught.

A case is a generator function, named as in `MISTAKES`. It builds its graph, yields, and
runs it. It is tried twice: with the mistake, and without, when it must run cleanly. So
what is raised is about the mistake, and not about a slip in the case.
"""

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

Case = Iterator[None]

MISTAKES = {
    "unknown_node": "an edge to a node that does not exist",
    "unreachable": "an unreachable node",
    "dead_end": "a dead end",
    "two_exits": "two exits from one node",
    "shadowed": "a row with no condition above one that has it",
    "endless": "a tool loop with an exit and no limit",
    "reset": "a counter reset in its own loop",
    "around": "a path around the gate",
    "self_approval": "a body that writes the approval",
    "parallel_write": "two branches that write one field",
    "misspelt": "a body that returns `darft` for `draft`",
    "renamed": "a node renamed while a run waits at it",
    "retried": "a payment that raises after its effect, with retries",
    "crash": "a crash just after the effect",
    "rerun": "rejected twice and then approved, saved at each wait",
    "child_list": "a child graph that adds to its parent's list",
    "cancel": "a graph-wide `cancel` beside a node's own",
}
BEFORE, DURING, NEVER = "before running", "at run time", "never"
HARMLESS, ABSENT = "no harm", "-"


class Harm(BaseException):
    """The mistake had its effect. No library's error handling may swallow this."""


def harm_if(happened: object, what: str) -> None:
    if happened:
        raise Harm(what)


def pay_unasked() -> None:
    raise Harm("paid with no approval")


class Turns:
    """Counts a loop's turns, and gives up well past any library's default limit."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self) -> int:
        self.count += 1
        harm_if(self.count > 30_000, "still looping after 30,000 turns")
        return self.count


class Ledger:
    """An effect that outlives its process."""

    def __init__(self, folder: Path) -> None:
        self.file, self.dying = folder / "ledger", False

    def pay(self) -> None:
        with self.file.open("a") as file:
            file.write("x")
        if self.dying:
            os.kill(os.getpid(), signal.SIGKILL)

    def first_try(self, work: Callable[[], object], dying: bool) -> None:
        """Do the work in another process, which may be killed as soon as it has paid."""
        self.dying = dying
        process = multiprocessing.get_context("fork").Process(target=work)
        process.start()
        process.join()
        self.dying = False
        assert process.exitcode == -signal.SIGKILL * dying

    def check(self) -> None:
        harm_if(self.file.read_text() != "x", "paid more than once")


class Result(NamedTuple):
    when: str
    evidence: str = ""


class _Warnings(logging.Handler):
    """A warning in the log counts as catching the mistake."""

    first = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.first = self.first or record.getMessage()


def _attempt(case: Case) -> Result:
    warnings, result = _Warnings(logging.WARNING), Result(HARMLESS)
    logging.root.addHandler(warnings)
    try:
        for when in (BEFORE, DURING):
            try:
                next(case, None)
            except Harm as harm:
                result = Result(NEVER, str(harm))
            except Exception as error:  # noqa: BLE001 - any refusal counts
                return Result(when, f"{type(error).__name__}: {error}")
            if warnings.first:
                return Result(when, f"logged: {warnings.first}")
        return result
    finally:
        logging.root.removeHandler(warnings)


def _judge(case: Callable[[bool], Case] | None) -> Result:
    if case is None:
        return Result(ABSENT)
    if (control := _attempt(case(False))).when != HARMLESS:
        raise AssertionError(f"{case} fails without its mistake: {control}")
    return _attempt(case(True))


def judge_all(library: ModuleType) -> dict[str, Result]:
    results = {name: _judge(getattr(library, name, None)) for name in MISTAKES}
    for name, result in results.items():
        print(f"  {library.__name__}.{name}: {result.when}", result.evidence[:100])
    return results
