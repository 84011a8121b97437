"""Asking Z3. It is started when it is first needed, in a process of its own, as it can crash."""

import atexit
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from threading import get_ident
from typing import Any

from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.terms import Constant
from gen.errors import CannotRun

_UNITS_TO_ASK, _UNITS_FOR_A_CRASH = 20_000, 500_000
_SEEDS = (0, 1)  # a question that crashes it with one is likely to pass with another
_PROGRAM = Path(__file__).with_name("z3_process.py")


class _Process:
    def __init__(self) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-P", str(_PROGRAM)]
        self._child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
        atexit.register(self.stop)
        assert self._child.stdin and self._child.stdout
        self._questions, self._answers = self._child.stdin, self._child.stdout
        if not self._answers.readline():
            cause = f"`{sys.executable} -c 'import z3'` should show why"
            raise CannotRun(f"the Z3 solver did not start: {cause}")

    def ask(self, question: dict[str, object]) -> Any:
        """None if it crashed."""
        with suppress(OSError):
            print(json.dumps(question), file=self._questions, flush=True)
        return json.loads(self._answers.readline() or "null")

    def stop(self) -> None:
        with suppress(OSError), self._child:
            self._child.kill()


_idle: dict[tuple[int, int], _Process] = {}  # by the process and thread that asks


def _ask(question: dict[str, object]) -> Any:
    asker, reply = (os.getpid(), get_ident()), None
    process = _idle.pop(asker, None) or _Process()
    try:
        return (reply := process.ask(question))
    finally:
        if reply is None:  # it crashed, or the wait for it was interrupted
            process.stop()
        else:
            _idle[asker] = process


class Answer:
    def __init__(
        self,
        script: str,
        budget: Budget,
        horn: bool = False,
        assuming: Sequence[str] = (),
    ) -> None:
        """`assuming` are flags of the script to take as true. Raises `OutOfWork`."""
        question = {"script": script, "horn": horn, "assuming": assuming}
        budget.spend(_UNITS_TO_ASK + len(script))
        for seed in _SEEDS:
            if reply := _ask({**question, "units": budget.units, "seed": seed}):
                budget.charge(reply["units"])
                break
            budget.spend(_UNITS_FOR_A_CRASH)
        if not reply or reply["result"] == "unknown":
            raise OutOfWork
        self.can_hold: bool = reply["result"] == "sat"
        # If it cannot: some of `assuming` that cannot all be true.
        self.in_conflict: set[str] = set(reply.get("conflict", ()))
        self._values: dict[str, str] = reply.get("values", {})

    def value(self, name: str, sort: str = "Bool") -> Constant:
        value = Fraction(self._values.get(name, 0))
        return bool(value) if sort == "Bool" else int(value) if sort == "Int" else value
