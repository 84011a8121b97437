"""Saved runs of every kind, and their bodies, for `make ui` to show."""

import argparse
import asyncio
import logging
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

from examples import capstone as writer
from examples import chat_agent as support
from examples.order import Shop
from generated import capstone, chat_agent, order

FOLDER = Path(".showroom")


class Nodes(Shop, support.Nodes, writer.Nodes):
    """The bodies of three graphs, so that one `--nodes` serves them all."""

    def __init__(self, folder: Path = FOLDER) -> None:
        Shop.__init__(self)
        support.Nodes.__init__(self, support.parrot, support.Tools(support.ORDERS))
        writer.Nodes.__init__(self, outbox=folder / "outbox")


class Clock:
    """Set back by hand, so that the runs have a past."""

    def __init__(self) -> None:
        self.now = datetime.now(UTC)

    def __call__(self) -> datetime:
        return self.now

    def ago(self, **span: float) -> None:
        self.now = datetime.now(UTC) - timedelta(**span)


def orders(shop: Shop, db: Path, clock: Clock) -> None:
    runs = order.Runner(shop, db, clock=clock)

    def place(id: str, total: str, days_ago: float, pay: bool = True) -> None:
        clock.ago(days=days_ago)
        runs.start(order.State(order_id=uuid4(), total=Decimal(total)), id=id)
        if pay:
            clock.now += timedelta(minutes=4)
            runs.send(id, "pay", by="checkout")

    def ask_refund(id: str, amount: str, hours_ago: float) -> None:
        clock.ago(hours=hours_ago)
        runs.send(id, "request_refund", {"amount": amount}, by="customer")

    # Refunded with finance's approval, and closed when its 30 days were over.
    place("order-1038", "1250.00", days_ago=45)
    ask_refund("order-1038", "700.00", hours_ago=40 * 24)
    clock.ago(days=39)
    runs.send("order-1038", "approve", {"by": "Dana", "note": "Broken."}, by="Dana")
    clock.ago(days=9)
    runs.resume("order-1038")

    # Declined once, then paid. Its refund is large, so it waits at the finance gate.
    shop.declines = 1
    place("order-1042", "800.00", days_ago=6)
    clock.now += timedelta(days=1)
    runs.resume("order-1042")
    ask_refund("order-1042", "600.00", hours_ago=26)

    # The provider never answered, so the refund is in doubt.
    place("order-1043", "240.00", days_ago=4)
    with patch.object(shop, "refund", _provider_is_silent):
        ask_refund("order-1043", "45.00", hours_ago=5)

    # Failed with a traceback. The warehouse is back, so a retry works.
    with patch.object(shop, "reserve", _warehouse_is_down):
        place("order-1044", "89.90", days_ago=0.5, pay=False)

    # Declined: a timer runs until the card is tried again.
    shop.declines = 1
    place("order-1045", "312.50", days_ago=0.3)

    place("order-1046", "59.00", days_ago=0.1, pay=False)
    runs.cancel("order-1046", by="Sam")


def _provider_is_silent(state: order.State, key: str) -> None:
    raise TimeoutError("the payment provider did not answer in 30 seconds")


def _warehouse_is_down(state: order.State) -> None:
    raise ConnectionError("the warehouse refused the connection")


def answers(nodes: writer.Nodes, db: Path, clock: Clock) -> None:
    """One that was published, and one whose draft awaits approval."""
    runs = capstone.Runner(nodes, db, clock=clock)
    for id, hours in (("answer-7", 50), ("answer-8", 3)):
        clock.ago(hours=hours)
        runs.start(capstone.State(question="Why is the sky blue?"), id=id)
    clock.ago(hours=48)
    runs.send("answer-7", "approve", by="Sam")


async def chat(nodes: support.Nodes, db: Path, clock: Clock) -> None:
    """Three refunds wait side by side, each for an hour."""
    runs = chat_agent.AsyncRunner(nodes, db, clock=clock)
    clock.ago(minutes=8)
    await runs.start(chat_agent.State(), id="chat-311")
    text = "Please refund A1 1500, refund C3 4200 and refund D4 900."
    said = chat_agent.Message(role="user", content=text)
    await runs.send("chat-311", "say", {"messages": [said]}, by="customer")


def fill(folder: Path) -> Path:
    """Replaces the runs that an earlier call left there."""
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("showroom.db*"):
        old.unlink()
    nodes, db, clock = Nodes(folder), folder / "showroom.db", Clock()
    orders(nodes, db, clock)
    answers(nodes, db, clock)
    asyncio.run(chat(nodes, db, clock))
    return db


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=FOLDER)
    logging.getLogger("gen").disabled = True  # it logs the traceback of each failure
    print(f"The runs are in {fill(parser.parse_args().folder)}.")


if __name__ == "__main__":
    main()
