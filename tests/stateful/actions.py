"""What people and operators do. A new action is a method here and a line in `WEIGHTS`."""

from tests.stateful.designs import DESIGNS, first_name
from tests.stateful.ledger import Account
from tests.stateful.trouble import Trouble, no_trouble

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
_MOST_OPEN = 4  # runs
_ENDED, _CUT = ("done", "failed"), ("ready", "in_doubt")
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


class Actions:
    def __init__(self, world, options):
        self.world, self.options, self.random = world, options, world.random
        self.calm = False
        self.deck = (
            []
        )  # designs are dealt like cards, so that none is left out by chance

    def take_one(self):
        weights = {k: x for k, x in WEIGHTS.items() if k not in self.options.without}
        if "swap" in weights and any(x.seen["status"] in _CUT for x in self._open()):
            weights["swap"] *= 2  # a deploy is at its riskiest part way through a node
        [name] = self.random.choices([*weights], weights.values())
        self.world.counts["actions"] += 1
        self.world.log.append(f"{self.world.counts['actions']}. {name}")
        getattr(self, name)()

    def start(self):
        world = self.world
        if len(self._open()) >= _MOST_OPEN:
            return self.move()
        values = self._values(["basket", "payout"])
        account = Account(f"r{len(world.accounts)}", dict(values), world.keys)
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

    def duplicate(self):
        """Deliver an earlier request again: often the latest, sometimes a very old one."""
        world = self.world
        sent = [x for x in world.sent if x[0] in self._open() and self._fits(x[2])]
        kind = self.random.choice(("start", "send", "send", "resolve", "resolve"))
        if not (sent := [x for x in sent if x[1] == kind]):
            return self.move()
        account, method, arguments = self.random.choice(sent[-2:] * 4 + sent)
        world.note(f"duplicate {method}")
        if method == "resolve" and account.seen["status"] == "in_doubt":
            world.note("duplicate meets a doubt")
        world.request(account, method, arguments, self._trouble())

    def bad_event(self):
        for account in self._open()[:1]:
            arguments = {"event": "approve", "values": {"receipts": ["forged"]}}
            arguments["version"] = account.seen["version"]
            self.world.note("bad event")
            self.world.request(account, "send", arguments, no_trouble)

    def swap(self):
        """Deploy a changed spec, or go back to the first."""
        world = self.world
        if world.design != "first" and self.random.random() < 0.6:
            world.design = "first"
        else:  # to any design, but more often one that a refused run is waiting for
            wanted = [x.saved_under for x in self._unfinished() if x.refused_by]
            designs = self.options.designs
            self.deck = self.deck or self.random.sample(designs, len(designs))
            world.design = self.random.choice([None] * len(designs) + wanted)
            world.design = world.design or self.deck.pop()
        world.note(f"swap to {world.design}")
        for account in self._unfinished():
            stored = world.store.stored(account.id)
            if world.look(account) is None and self.random.random() < 0.5:
                self.move(account)
            untouched = world.store.stored(account.id) == stored
            account.require(untouched, "touched", "`get` has written")
        self.move()

    def copy(self):
        """One process copies the files. The other comes and goes, and both carry on."""
        copier, other = self.random.sample(self.world.processes, 2)
        self.world.note("copy", f"in {copier.name}")
        copier.call(self.world.design, "copy", {})
        other.call(None, "close", {})
        self.world.check_list(other)
        other.call(None, "close", {})
        for account in self._open()[:1]:
            self.move(account, copier)
            if account.seen["status"] not in _ENDED:
                self.move(account, other)

    def restart(self):
        process = self.world.any_process()
        self.world.note("restart", process.name)
        if self.random.random() < 0.5:
            process.call(None, "close", {})
        process.kill()

    def list(self):
        self.world.note("list")
        self.world.check_list(self.world.any_process())

    def finish(self):
        """With new processes and no more trouble, every run is there and can end."""
        world, self.calm = self.world, True
        world.log.append("finish")
        world.close()
        for account in world.accounts.values():
            world.design = account.saved_under or "first"
            for _ in range(20):
                if (run := world.look(account)) is None or run["status"] in _ENDED:
                    break
                self.move(account)
            else:
                account.require(False, "stuck", f"it does not end: {run}")

    def _meanwhile(self, account):
        """While a body waits, the other process finds its run taken, and moves another."""
        world, other = self.world, self.world.any_process()
        _, run = other.call(world.design, "get", {"id": account.id})
        running = isinstance(run, dict) and run["status"] == "running"
        account.require(running, "shared", f"inside a body, it is seen as {run}")
        answer = {"id": account.id, "version": run["version"]}
        method, arguments = self.random.choice(
            [("resume", {}), ("resolve", {"happened": False, "retry": True})]
        )
        ended, _ = other.call(world.design, method, answer | arguments)
        account.require(ended == "Busy", "shared", f"a rival's `{method}` was {ended}")
        world.note("refused: Busy")
        self.move()
        if self.random.random() < 0.5:
            other.call(None, "close", {})

    def _open(self):
        return [x for x in self._unfinished() if x.refused_by != self.world.design]

    def _unfinished(self):
        accounts = self.world.free(self.world.accounts.values())
        return [x for x in accounts if x.seen and x.seen["status"] not in _ENDED]

    def _trouble(self):
        if self.calm:
            return no_trouble
        return Trouble(self.world, self.options, self._meanwhile)

    def _request(self, account, method, process=None, **arguments):
        if method != "resume":
            arguments["advance"] = self.random.random() < 0.85
            self.world.sent.append((account, method, arguments))
        self.world.request(account, method, arguments, self._trouble(), process)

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
