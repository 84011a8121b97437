"""A worker for tool calls: `python -m tests.temporal.tool_worker ADDRESS QUEUE FOLDER`.

It takes one call at a time, so killing it loses only that one. It hangs after the line
that the folder's `hang` file names.
"""

import asyncio
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from temporalio.client import Client

from tests.behaviour.test_waits import AGENT, TOOL
from tests.durable import processes as p
from tests.support import build, edit
from tests.temporal.serving import remote

# Each call waits to be approved, unless it is `trusted`.
SPECS = (
    edit(AGENT, "concurrency: 2", "concurrency: 3"),
    edit(
        TOOL,
        "start: confirm",
        "start: route\n    allow: {gate-bypass: Some calls are trusted.}",
        "      confirm:\n",
        """      route:
        body: false
        next: [{when: "'trusted' in text", to: act}, {to: confirm}]
      confirm:\n""",
    ),
)


async def main(address, queue, folder):
    def note(line):
        p.note(folder, line)
        hang = folder / "hang"
        if hang.exists() and line.startswith(hang.read_text()):
            hang.unlink()
            p.note(folder, f"hanging {os.getpid()}")
            time.sleep(600)

    def act(state, key):
        note(f"call {state.text}")
        note(f"effect {state.text} {key}")
        return {"results": [f"did {state.text}"]}

    await remote(build(*SPECS)).worker(
        await Client.connect(address),
        SimpleNamespace(review=SimpleNamespace(act=act)),
        task_queue=queue,
        max_concurrent_activities=1,
    ).run()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
