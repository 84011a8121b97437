"""The bodies of `order`, `poll` and `batch`, and the states that they start from."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import shop
from observing import plain

from generated import batch, chooser, order, poll

ORDER_STATE = order.State(
    number=UUID(int=7),
    customer=shop.Customer(name="Zoë 'Z' 茶", emails=["z@example.com"]),
    address=shop.Address("1 High St", (2, 3)),
    placed=datetime(2026, 3, 4, 5, 6, 7, 890, tzinfo=UTC),
    day=date(2026, 3, 9),
    hour=time(8, 30),
    label=Path("labels/7.pdf"),
    coupon=shop.Coupon("TEA"),
    tier=shop.Tier.GOLD,
    lines=[order.Line(sku="tea", count=2)],
)
BATCH_STATE = batch.State(words=["a", "bb", "ccc", "dddd"])
START = [*plain(ORDER_STATE)["State"].items(), *plain(BATCH_STATE)["State"].items()]


def price(state):
    return {
        "total": Decimal("2.50") * sum(line.count for line in state.lines),
        "weight": 0.1 * len(state.lines),
        "tags": ["priced", state.speed],
        "extra": {f"quote {state.quotes}": [1, 1.5, True, None, {"a": "\n"}]},
    }


def pick(state):
    target = ("left", "right", "left", "done")[state.turns - 1]
    return chooser.Command(goto=target, update={"log": [f"pick {target}"]})


ORDER = {
    "price": price,
    "charge": lambda state, key: {"receipts": [f"paid {state.total}"]},
    "mail": lambda state, key: None,
    "failed": lambda state: None,
}
POLL = {
    "ask": lambda state: poll.Command(
        goto="done" if state.polls == state.wanted else "ask"
    )
}
LAPS = {
    "lap": lambda state: {"log": [f"{state.word} {state.laps}"]},
    "done": lambda state: {"log": [f"{state.word} done"]},
}
BATCH = {
    "spell": lambda state, item: {"out": [item.upper()]},
    "measure": lambda state, item: {"sizes": {item: len(item)}},
    "web": lambda state: {"out": ["web"]},
    "wiki": lambda state: {"out": ["wiki"]},
    "news": lambda state: {"out": ["news"]},
    "one": LAPS,
    "chosen": {
        "pick": pick,
        "left": lambda state: {"log": ["left"]},
        "right": lambda state: {"log": ["right"]},
    },
    "many": LAPS,
    "deep": {
        "before": lambda state: {"log": [f"before {state.visits}"]},
        "inner": LAPS,
    },
}
BODIES = {order: ORDER, poll: POLL, batch: BATCH}


def watched(bodies, before, prefix=""):
    """The bodies as an object. Each first calls `before(its name, *its arguments)`."""

    def wrapped(name, body):
        if isinstance(body, dict):
            return watched(body, before, f"{prefix}{name}.")

        def call(*arguments):
            before(prefix + name, *arguments)
            return body(*arguments)

        return call

    return SimpleNamespace(**{name: wrapped(name, bodies[name]) for name in bodies})


class Calls:
    """Bodies that note their calls. Those named in `failing` always raise."""

    def __init__(self, module, failing=()):
        self._calls, self._failing = [], failing
        self.nodes = watched(BODIES[module], self._note)

    def _note(self, name, state, *rest):
        """To keep the record short, it omits the fields that are as at the start."""
        fields = plain(state)["State"].items()
        changed = {
            field: value for field, value in fields if (field, value) not in START
        }
        self._calls.append([name, changed, *rest])
        if name in self._failing:
            raise RuntimeError("boom")

    def made(self):
        """Sorted, since branches and items run in no fixed order."""
        return sorted(self._calls, key=json.dumps)
