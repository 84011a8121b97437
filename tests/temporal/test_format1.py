"""Histories of format 1 that today's pacing would have made differently.

The release's own worker wrote `format1.zip` from these specs, so it is never made again.
"""

import zipfile
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from tests.support import build
from tests.temporal.serving import on_a_loop, remote

SPEC = """
    name: paced
    state:
      items: {type: "list[int]", default: []}
      blob: {type: str, default: ""}
      out: {type: str, default: "", reducer: "operator:add"}
      ok: bool
      paid: bool
    start: grow
    on_error: failed
    nodes:
      grow: {retry: {attempts: 3}, writes: blob, next: work}
      work:
        each: {in: items, concurrency: 8}
        retry: {attempts: 3}
        writes: out
        next: ask
      ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""
CASES = [
    "a state too large, tried three times",
    "an item tried again after its sibling failed",
    "three large calls in flight",
    "an imported reducer before a gate",
]


@pytest.mark.parametrize("case", CASES)
@on_a_loop
async def test_it_replays(case):
    text = zipfile.Path(
        Path(__file__).with_name("format1.zip"), f"{case}.json"
    ).read_text()
    history = WorkflowHistory.from_json("1", text)
    await Replayer(workflows=[remote(build(SPEC)).Workflow]).replay_workflow(history)
