"""The bodies of every design. Each tells the driver when it is entered and left."""

from dataclasses import dataclass
from types import SimpleNamespace

from tests.stateful.views import plain


@dataclass
class Basket:
    """It is not frozen, so a body can edit it in place."""

    cents: int


def make_bodies(module, design, reach):
    """`reach` reports a point to the driver, and gives what the body should do there."""

    def body(node, writes):
        def call(state, key=None):
            for moment in ("entered", "leaving"):
                for order in reach("body", moment, node, plain(state), key):
                    if order == "edit":
                        state.basket.cents += 1000
                    elif order == "decline":
                        raise module.DidNotHappen("declined")
                    elif order == "time out":
                        raise TimeoutError("no answer")
            return {name: updates[name](state, key) for name in writes}

        return call

    updates = {
        "lap": lambda state, key: 1,
        "quotes": lambda state, key: module.Replace([]),
        "notified": lambda state, key: True,
        "memo": lambda state, key: f"{state.memo}checked;",
        "receipts": lambda state, key: [key],
        "found": lambda state, key: [f"{state.item}{state.lap}.{len(state.found)}"],
    }
    nodes = design.spec["nodes"].items()
    bodies = {name: body(name, x["writes"]) for name, x in nodes if "writes" in x}
    child = SimpleNamespace(ask=body("ask", ["found"]), greet=body("greet", []))
    return SimpleNamespace(**bodies, collect=child)


def typed(module, values):
    """Plain values as the classes that the spec names."""
    types = {"basket": Basket, "payout": module.Payout}
    return {k: types[k](**x) if k in types else x for k, x in values.items()}
