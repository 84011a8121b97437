"""The serving example, with a model and a bank that a test holds up by making files.

It runs in the test's folder, and imports whichever release is on `PYTHONPATH`.
"""

import asyncio
import time
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from examples import serving
from examples.chat_agent import ORDERS, Nodes, Tools, parrot
from generated.chat_agent import context


def append(file, line):
    with open(file, "a") as lines:
        lines.write(f"{line}\n")


async def model(messages):
    id = context().run_id
    async for part in parrot(messages):
        yield part
        if Path(f"{id}.outage").exists():
            raise ConnectionError("no route to the model")
        try:
            while Path(f"{id}.held").exists():
                await asyncio.sleep(0.02)
        except asyncio.CancelledError:
            append("stopped", id)
            raise


class Bank(Tools):
    """It pays every time that it is called, whatever the key."""

    def send_refund(self, call, key):
        id = context().run_id
        append("paid", f"{id} {call.order} {call.cents}")
        while Path(f"{id}.slow").exists():
            time.sleep(0.02)
        with tracer.start_as_current_span("bank"):
            return super().send_refund(call, key)


with open("spans", "a") as file:
    spans = TracerProvider()
    lines = ConsoleSpanExporter(out=file, formatter=lambda s: f"{s.to_json(None)}\n")
    spans.add_span_processor(SimpleSpanProcessor(lines))
    tracer = spans.get_tracer("test")
    nodes = Nodes(model, Bank(ORDERS))
    serving.serve(serving.create_app(nodes, "chats.db", tracer), 0)
