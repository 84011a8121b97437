"""A worker process: `python -m tests.temporal.worker ADDRESS QUEUE FOLDER`.

A body named in the folder's `hang` file notes its process, and then never returns.
"""

import asyncio
import os
import sys
import time
from pathlib import Path

from temporalio.client import Client

from generated import capstone_temporal
from tests.durable import processes as p


async def main(address, queue, folder):
    def boundary():
        hang = folder / "hang"
        if (
            hang.exists()
            and p.log(folder)[-1:]
            and p.log(folder)[-1].startswith(hang.read_text())
        ):
            hang.unlink()
            p.note(folder, f"hanging {os.getpid()}")
            time.sleep(600)

    client = await Client.connect(address)
    nodes = p.bodies(folder, boundary)
    await capstone_temporal.worker(client, nodes, task_queue=queue).run()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
