"""Replay each history in `../histories.zip`: python replay.py RESULTS"""

import asyncio
import zipfile
from functools import partial

from observing import report
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from generated import batch_temporal, order_temporal

WORKFLOWS = [batch_temporal.Workflow, order_temporal.Workflow]


def replay(path):
    """This raises if today's code would have taken other steps."""
    history = WorkflowHistory.from_json("1", path.read_text(encoding="utf-8"))
    asyncio.run(Replayer(workflows=WORKFLOWS).replay_workflow(history))
    return {"events replayed": len(history.events)}


if __name__ == "__main__":
    paths = zipfile.Path("../histories.zip").iterdir()
    report({path.name: partial(replay, path) for path in paths})
