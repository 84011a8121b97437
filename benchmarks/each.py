"""A saved `each` of many items, in today's gen and in the last release."""

import asyncio
import io
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.building import ROOT, build, new_folder
from benchmarks.timing import Work, race
from benchmarks.workload import NotMeasured

RELEASE = "7cf0d04"
_ITEMS = 10_000

SPEC = """
allow: {no-failure-path: A benchmark.}
state: {items: "list[int]", out: {type: "list[int]", reducer: add}}
start: work
nodes:
  work: {each: {in: items}, writes: [out], next: end}
  end: {terminal: success, body: false}
"""


@cache
def _release() -> Path:
    """A folder with the release's own compiler and runtime."""
    words = ["git", "archive", RELEASE, "gen", "templates"]
    try:
        found = subprocess.run(words, cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise NotMeasured(
            f"it needs the release, commit {RELEASE}, and git does not find that here; "
            "run it in a clone with the whole history"
        ) from None
    with tarfile.open(fileobj=io.BytesIO(found.stdout)) as archive:
        archive.extractall(folder := new_folder(), filter="data")
    return folder


def saved(is_async: bool, checkout: Path = ROOT) -> Work:
    graph = build(SPEC, checkout=checkout)
    state, db = graph.State(items=list(range(_ITEMS))), new_folder() / "db"

    def body(state: object, item: int) -> object:
        return {"out": [item]}

    async def async_body(state: object, item: int) -> object:
        return {"out": [item]}

    def result(run: Any) -> object:
        return run.status, list(run.state.out)

    if is_async:
        runs = graph.AsyncRunner(SimpleNamespace(work=async_body), db)
        return lambda: result(asyncio.run(runs.start(state)))
    runs = graph.Runner(SimpleNamespace(work=body), db)
    return lambda: result(runs.start(state))


def measure(is_async: bool) -> dict[str, float]:
    release = saved(is_async, _release())
    return race({"gen": saved(is_async), "the release": release}, rounds=3)
