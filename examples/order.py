"""Orders over weeks, on a clock that is wound by hand: dunning, deadlines and refunds."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from generated import order
from generated.order import Run, State

OPENING = datetime(2026, 3, 1, tzinfo=UTC)


class Declined(Exception):
    """The spec sends this class of error to `dunning`."""


@dataclass
class Shop:
    """The bodies, with stand-ins for a warehouse and a payment provider."""

    declines: int = 0  # how many more charges the card refuses
    can_ship: bool = True
    reserved: bool = False
    payments: dict[str, Decimal] = field(default_factory=dict)  # by idempotency key

    def reserve(self, state: State) -> None:
        self.reserved = True

    def release(self, state: State) -> None:
        self.reserved = False

    def charge(self, state: State, key: str) -> None:
        if self.declines:
            self.declines -= 1
            # Any other exception would leave it unknown whether the card was charged.
            raise order.DidNotHappen("the card was declined") from Declined()
        self.payments[key] = state.total

    def ship(self, state: State) -> None:
        if not self.can_ship:
            raise RuntimeError("the parcel was damaged in the warehouse")

    def compensate(self, state: State, key: str) -> None:
        self.payments[key] = -state.total

    def refund(self, state: State, key: str) -> None:
        self.payments[key] = -state.asked


class Story:
    """One order, saved in a file, with a clock of its own."""

    def __init__(self, shop: Shop, path: Path) -> None:
        self.now, self.shop = OPENING, shop
        self.runs = order.Runner(shop, path, clock=lambda: self.now)
        placed = State(order_id=uuid4(), total=Decimal("800.00"))
        self.id = self.runs.start(placed).id

    def tell(self, what: str, run: Run) -> None:
        outcome = f"refused: {run.rejected.reason}" if run.rejected else run.current
        print(f"  day {(self.now - OPENING).days:2}  {what:<12} {outcome}")

    def wait(self) -> None:
        """Wind the clock to the next timer, which `resume` then fires."""
        self.now = self.runs.get(self.id).due_at or self.now
        self.tell("time is up", self.runs.resume(self.id))

    def end(self) -> None:
        run, kept = self.runs.get(self.id), sum(self.shop.payments.values())
        print(f"  {run.status} at {run.current}; the shop keeps {kept}")


def declined_then_refunded(story: Story) -> None:
    runs, id = story.runs, story.id
    story.tell("pay", runs.send(id, "pay"))
    story.wait()
    story.wait()
    # mypy checks each event's values. One may come in its JSON form, as from a request.
    story.tell("ask for 900", runs.send(id, "request_refund", {"amount": "900.00"}))
    story.tell("ask for 30", runs.send(id, "request_refund", {"amount": Decimal(30)}))
    story.tell("ask for 600", runs.send(id, "request_refund", {"amount": Decimal(600)}))
    story.tell("approve", runs.send(id, "approve", {"by": "finance"}))
    story.wait()


def paid_too_late(story: Story) -> None:
    story.now += timedelta(days=15)
    story.tell("pay", story.runs.send(story.id, "pay"))
    story.tell("resume", story.runs.resume(story.id))


def never_shipped(story: Story) -> None:
    story.tell("pay", story.runs.send(story.id, "pay"))


def main() -> None:
    logging.getLogger("gen").disabled = True  # it logs the traceback of each failure
    stories = [
        ("A card is declined twice:", Shop(declines=2), declined_then_refunded),
        ("A payment misses the deadline:", Shop(), paid_too_late),
        ("Shipping fails after the charge:", Shop(can_ship=False), never_shipped),
    ]
    with TemporaryDirectory() as folder:
        for title, shop, play in stories:
            print(title)
            story = Story(shop, Path(folder, "orders.db"))
            play(story)
            story.end()


if __name__ == "__main__":
    main()
