"""The time of a turn and the bytes that it writes, in a warm process and in a new one."""

import gc
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.building import ROOT, build, new_folder
from benchmarks.chat import ours
from benchmarks.chat.cold import prepared
from benchmarks.chat.messages import Form
from benchmarks.rendering import size
from benchmarks.targets import DELTA, SHORT
from benchmarks.timing import Work
from benchmarks.workload import Workload

_LONG = 2000
_LENGTHS = {"gen": _LONG, SHORT: 200, DELTA: _LONG, "LangGraph": _LONG}
# Fifty turns hold one of the snapshots that `DeltaChannel` takes every 100 updates.
_ROUNDS, _TURNS = 5, 10
_PROCESSES = 5

Figures = dict[str, dict[str, float]]  # by what is measured, and by rival


@cache
def _module(form: Form) -> Any:
    return build(ours.SPECS[form])


def _written() -> int:
    """The bytes that this process has handed to the system to write."""
    rows = dict(x.split(": ") for x in Path("/proc/self/io").read_text().splitlines())
    return int(rows["wchar"])


def _begun(who: str, form: Form, length: int, db: Path) -> Work:
    """Each call is the next turn of a conversation that has been saved at this length."""
    chat, numbers = prepared(who, form, _module(form).__name__)(db), count(length, 2)
    chat.begin(length)
    return lambda: chat.turn(next(numbers))


def _warm_turn(form: Form) -> Work:
    return _begun("gen", form, _LONG, new_folder() / "db")


def _cold_turn(form: Form) -> Work:
    """A new runner stands for the new process."""
    _begun("gen", form, _LONG, db := new_folder() / "db")
    numbers = count(_LONG, 2)
    return lambda: ours.chat(_module(form), form, db).turn(next(numbers))


def _require_equal(results: dict[str, Any]) -> None:
    if any(result != results["gen"] for result in results.values()):
        raise AssertionError(f"the rivals did different work: {str(results)[:500]}")


@cache
def warm(form: Form) -> Figures:
    """Each conversation passes its length half way through the turns that are measured."""
    turns = {
        who: _begun(who, form, length - _ROUNDS * _TURNS, new_folder() / "db")
        for who, length in _LENGTHS.items()
    }
    times, sizes, results = defaultdict(list), defaultdict(list), defaultdict(list)
    for number in range(_ROUNDS):
        for who in list(turns)[:: -1 if number % 2 else 1]:
            gc.collect()  # nobody pays for a rival's garbage
            for _ in range(_TURNS):
                before, began = _written(), time.perf_counter()
                results[who].append(turns[who]())
                times[who].append(time.perf_counter() - began)
                sizes[who].append(_written() - before)
    del results[SHORT], sizes[SHORT]
    _require_equal(results)
    return {
        "time": {who: statistics.median(each) for who, each in times.items()},
        "bytes": {who: statistics.mean(each) for who, each in sizes.items()},
    }


def cold(form: Form) -> dict[str, float]:
    module, files = _module(form), {
        x: new_folder() / "db" for x in ("gen", DELTA, "LangGraph")
    }
    for who, db in files.items():
        _begun(who, form, _LONG - 2, db)()
    place = [module.__name__, str(Path(module.__file__).parents[1])]
    times = defaultdict(list)
    for number in range(_PROCESSES):
        results = {}
        for who in list(files)[:: -1 if number % 2 else 1]:
            task = json.dumps([who, form, *place, str(files[who]), _LONG + 2 * number])
            words = [sys.executable, "-m", "benchmarks.chat.cold", task]
            results[who], seconds = json.loads(subprocess.check_output(words, cwd=ROOT))
            times[who].append(seconds)
        _require_equal(results)
    return {who: statistics.median(each) for who, each in times.items()}


def _workloads(form: Form, name: str, held: str) -> dict[str, Workload]:
    title = f"A chat turn at {_LONG:,} {held}"
    return {
        name: Workload(title, lambda: warm(form)["time"], lambda: _warm_turn(form)),
        f"{name}-bytes": Workload(
            f"{title}: written", lambda: warm(form)["bytes"], show=size
        ),
        f"{name}-cold": Workload(
            f"{title}: in a new process", lambda: cold(form), lambda: _cold_turn(form)
        ),
    }


WORKLOADS = {
    **_workloads("records", "chat", "records"),
    **_workloads("LangChain", "langchain", "LangChain messages"),
}
