"""What people do to an order. A new action is a method here and a line in `WEIGHTS`."""

from tests.stateful import actions, trouble
from tests.stateful.actions import MOST_OPEN
from tests.stateful.order.designs import DESIGNS, first_name
from tests.stateful.order.ledger import Account
from tests.stateful.trouble import no_trouble

WEIGHTS = {
    "start": 3,
    "move": 24,
    "duplicate": 6,
    "bad_event": 1,
    "swap": 4,
    "copy": 1,
    "restart": 1,
    "list": 1,
}
_EDITORS = ("annotate", "pay", "pack", "ship")
# By waiting node: how often each event is chosen, and the values that it may carry.
_EVENTS = {
    "manager": {"approve": 24, "amend": 6, "reject": 1},
    "finance": {"approve": 24, "revise": 4, "reject": 1},
    "delivered": {"repeat": 3, "close": 1},
}
_CARRIES = {
    ("manager", "approve"): ["payout"],
    ("manager", "amend"): ["basket", "payout"],
}


class Trouble(trouble.Trouble):
    def mishaps(self, moment, node, is_step):
        edits = first_name(node) in _EDITORS and self.chance("edit", 0.03)
        return ["edit"] * edits + super().mishaps(moment, node, is_step)


class Actions(actions.Actions):
    weights, trouble = WEIGHTS, Trouble

    def start(self):
        world = self.world
        if len(self._open()) >= MOST_OPEN:
            return self.move()
        values = self._values(["basket", "payout"])
        account = Account(
            f"r{len(world.accounts)}", values=dict(values), keys=world.keys
        )
        world.accounts[account.id] = account
        items = self.random.sample("xyz", self.random.choice((0, 1, 2, 2)))
        self._request(account, "start", state={"items": items, **values})

    def move(self, account=None, process=None):
        """Do what an open run needs next, as someone who has just looked at it."""
        if account is None:
            if not (accounts := self._open()):
                return self.start()
            account = self.random.choice(accounts)
        run = self.world.look(account)
        if run is None:
            # Code built from another spec must refuse it, whatever it is asked.
            method, arguments = self.random.choice(
                [
                    ("resume", {}),
                    ("send", {"event": "approve", "version": account.seen["version"]}),
                    ("resolve", {"happened": True, "version": account.seen["version"]}),
                ]
            )
            self.world.request(account, method, arguments, no_trouble, process)
        elif run["status"] == "waiting":
            self._request(account, "send", process, **self._event(run))
        elif run["status"] == "in_doubt":
            self._request(account, "resolve", process, **self._truth(account, run))
        else:
            self._request(account, "resume", process)

    def bad_event(self):
        for account in self._open()[:1]:
            arguments = {"event": "approve", "values": {"receipts": ["forged"]}}
            arguments["version"] = account.seen["version"]
            self.world.note("bad event")
            self.world.request(account, "send", arguments, no_trouble)

    def _payout_fields(self):
        return DESIGNS[self.world.design].spec["types"]["Payout"].keys()

    def _fits(self, arguments):
        """Whether today's code can make the records that an earlier request held."""
        values = arguments.get("values") or arguments.get("state") or {}
        return (
            "payout" not in values or values["payout"].keys() == self._payout_fields()
        )

    def _values(self, names):
        number = self.random.randrange(1, 1000)
        payout = {name: f"{name}{number}" for name in self._payout_fields()}
        return {k: {"cents": number} if k == "basket" else payout for k in names}

    def _event(self, run):
        node = first_name(run["current"])
        [event] = self.random.choices([*_EVENTS[node]], _EVENTS[node].values())
        if self.calm:
            event = "close" if node == "delivered" else "approve"
        names = [
            x for x in _CARRIES.get((node, event), ()) if self.random.random() < 0.5
        ]
        self.world.note("event with values" if names else "event without values")
        values = self._values(names) or None
        return {"event": event, "values": values, "version": run["version"]}

    def _truth(self, account, run):
        """A resolution, from what the receiver knows."""
        effect = account.effect_at(run["current"], run["state"])
        if effect is not None and effect.happened:
            kind, told = "happened", {"update": {"receipts": [effect.key]}}
        elif self.random.random() < 0.8:
            kind, told = "retry", {"retry": True}
        else:
            kind, told = "did not happen", {}
        self.world.note(f"resolution: {kind}")
        return {"happened": kind == "happened", "version": run["version"], **told}
