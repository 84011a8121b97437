"""What people and time do to an agent. A new action is a method and a line in `WEIGHTS`."""

from datetime import timedelta

from tests.stateful import actions, trouble
from tests.stateful.actions import MOST_OPEN
from tests.stateful.agent.designs import first_name
from tests.stateful.agent.ledger import Account
from tests.stateful.trouble import no_trouble

WEIGHTS = {
    "start": 1,
    "move": 24,
    "answer_all": 6,
    "duplicate": 5,
    "wait": 2,
    "swap": 3,
    "copy": 0.5,
    "restart": 1,
    "list": 1,
}
# By waiting node: how often each event is chosen.
_EVENTS = {
    "confirm": {"approve": 40, "edit": 4, "reject": 1, "abort": 1, "reopen": 1},
    "reminded": {"reopen": 12, "approve": 2, "reject": 1},
}


class Trouble(trouble.Trouble):
    def mishaps(self, moment, node, is_step):
        if (moment, node) == ("entered", "prepare") and self.chance("flake", 0.06):
            return ["flake"]
        return super().mishaps(moment, node, is_step)


class Actions(actions.Actions):
    weights, trouble = WEIGHTS, Trouble

    def start(self):
        world = self.world
        if len(self._open()) >= MOST_OPEN:
            return self.move()
        names = self.random.sample("wxyz", self.random.choice((1, 2, 3, 3, 4)))
        ticket = self.random.choice(("t1", "t2"))
        id = f"r{len(world.accounts)}"
        world.accounts[id] = Account(id, ticket=ticket, names=names, keys=world.keys)
        state = {"ticket": ticket, "calls": names}
        self._request(world.accounts[id], "start", state=state)

    def move(self, account=None, process=None):
        """Do one thing that an open run needs, as someone who has just looked at it."""
        if account is None:
            if not (accounts := self._open()):
                return self.start()
            account = self.random.choice(accounts)
        world, run = self.world, self.world.look(account)
        if run is None:
            # Code built from another spec must refuse it, whatever it is asked.
            method = self.random.choice(("resume", "send", "resolve"))
            arguments = {"event": "reject", "happened": False, "version": None}
            return world.request(account, method, arguments, no_trouble, process)
        waits = [x for x in run["waits"] if x["status"] != "ready"]
        is_patient = self.calm or (not waits and self.random.random() < 0.4)
        if is_patient and run["status"] == "ready" and run["due_at"] and not world.held:
            world.now = max(world.now, run["due_at"])  # a backoff is over
        is_due = run["due_at"] is not None and run["due_at"] <= world.now
        may_resume = is_due or run["status"] == "ready"
        if not waits or (may_resume and (self.calm or self.random.random() < 0.5)):
            world.note("resume with a timer due" if is_due else "resume with none due")
            return self._request(account, "resume", process)
        self._answer(account, run, self.random.choice(waits), process)

    def answer_all(self):
        """Several people see one view of a run, and each answers a wait, in any order."""
        for account in self.random.sample(self._open(), len(self._open()))[:1]:
            if (run := self.world.look(account)) is None:
                return
            waits = run["waits"] + run["waits"][:1]
            # Without driving it, approved calls pile up and are then under way together.
            drives = {} if self.random.random() < 0.5 else {"advance": False}
            for wait in self.random.sample(waits, len(waits)):
                self._answer(account, run, wait, **drives)

    def wait(self):
        """Time passes: a little, or up to a timer, to the microsecond."""
        world = self.world
        times = [
            x["due_at"] for a in self._open() for x in a.seen["waits"] if x["due_at"]
        ]
        times = [time for time in times if time > world.now]
        if times and self.random.random() < 0.5:
            world.now = min(times) - timedelta(
                microseconds=self.random.choice((0, 0, 1))
            )
        else:
            world.now += timedelta(minutes=self.random.choice((1, 1, 2, 5, 5, 10, 60)))
        world.note("wait", f"until {world.now}")

    def _answer(self, account, run, wait, process=None, **more):
        more["version"] = run["version"]
        if self.calm or self.random.random() < (0.95 if run["waits"][1:] else 0.5):
            more["at"] = wait["at"]
        if wait["status"] == "in_doubt":
            truth = self._truth(account.call(wait["state"]))
            self._request(account, "resolve", process, **truth, **more)
        else:
            self._request(account, "send", process, **self._event(wait), **more)

    def _event(self, wait):
        weights = _EVENTS.get(first_name(wait["node"]), {"approve": 1})
        [event] = (
            ["reject"]
            if self.calm
            else self.random.choices([*weights], weights.values())
        )
        number = self.random.randrange(1, 1000)
        if event == "approve":
            by = {"by": self.random.choice("abcdefgh")}
            choices = [by, by | {"tip": number}, {"tip": number}]
            [values] = self.random.choices(choices, (20, 20, 1))
        else:
            values = {"cents": number} if event == "edit" else {}
        return {"event": event, "values": values}

    def _truth(self, call):
        """A resolution, from what the receiver knows."""
        if call.has_happened:
            kind, told = "happened", {"update": {"outcome": call.effect.key}}
        elif self.random.random() < 0.8:
            kind, told = "retry", {"retry": True}
        else:
            kind, told = "did not happen", {}
        self.world.note(f"resolution: {kind}")
        return {"happened": kind == "happened", **told}
