"""Calls that may change an order, each checked against its ledger."""

from tests.stateful import world
from tests.stateful.order.designs import DESIGNS, first_name
from tests.stateful.world import REFUSALS


class World(world.World):
    designs, first_name = DESIGNS, staticmethod(first_name)

    def request(self, account, method, arguments, trouble, process=None):
        """Make a call that may change a run. `trouble` decides what happens during it."""
        process, design = process or self.any_process(), DESIGNS[self.design]
        self.note(method, f"{account.id} in {process.name} {arguments}")
        before, stored = self.look(account), self.store.stored(account.id)
        expected = self._expected(account, before, method, arguments)
        if expected == "ok":
            _expect_consequences(account, before, arguments)
        if account.saved_under not in (None, self.design):
            account.may_fail |= design.may_fail or DESIGNS[account.saved_under].may_fail
            if before is not None:
                account.may_fail |= account.lacks_a_gate(design, before)

        def at_point(place, moment, node=None, state=None, key=None):
            if key and moment == "entered":
                account.step_called(design, node, state, key)
            elif key:
                account.step_happened(design, node, state)
                self.note("effect", node)
                if node == "pay" and "finance_ok" not in design.gates_of(node, state):
                    self.note("paid without finance")
            orders = trouble(account, process, place, moment, node)
            if "edit" in orders:
                account.edited()
            if "decline" in orders:
                account.step_declined(node, state)
            return orders

        given = {"id": account.id, **arguments}
        ended, run = process.call(self.design, method, given, at_point)
        touched = self.store.stored(account.id) != stored
        if touched:
            account.saved_under = self.design
        if ended in REFUSALS:
            self.note(f"refused: {ended}", run)
            account.require(ended == expected, "stuck", f"{ended}: {run}")
            account.require(not touched, "touched", f"{ended}: {run}")
            return
        account.require(ended != "UnknownRun", "lost", run)
        account.crashes += ended == "crashed"
        if (values := arguments.get("values")) and expected == "ok":
            self._settle_values(account, before, values, ended)
        if ended == "ok":
            account.see(run, self.design)
        after = self.look(account, changed=ended == "crashed")
        if expected != "ok":
            taken = ended == "ok" or touched
            promise = "touched" if expected == "IncompatibleRun" else "late"
            account.require(not taken, promise, f"{expected} was due, at {before}")
        elif ended == "ok" and "version" in arguments:
            moved = run["version"] > before["version"]
            account.require(moved, "lost", "an answer was taken, and changed nothing")
        if after is not None:
            account.require(after["status"] != "running", "stuck", "it stays locked")
            self.note(
                f"is {after['status']}", f"{after['current']} v{after['version']}"
            )

    def _expected(self, account, run, method, arguments):
        """How the call should end if nothing interrupts it."""
        if method == "start":
            return "ok" if account.seen is None else "RunExists"
        if run is None:
            return "IncompatibleRun"
        if method == "resume":
            return "ok"
        status = "waiting" if method == "send" else "in_doubt"
        fits = (run["status"], run["version"]) == (status, arguments["version"])
        writable = "receipts" not in (arguments.get("values") or {})
        return "ok" if fits and writable else "rejected"

    def _settle_values(self, account, before, values, ended):
        """An event's values count once it is acknowledged, or was saved before a crash."""
        if ended == "crashed":
            ended, run = self.any_process().call(self.design, "get", {"id": account.id})
            if ended != "ok" or run["version"] == before["version"]:
                return
        account.values |= values


def _expect_consequences(account, run, arguments):
    """What an answer allows, now that it has reached the wait that it names."""
    if arguments.get("retry"):
        if effect := account.effect_at(run["current"], run["state"]):
            effect.may_be_called = True
    elif arguments.get("event") == "reject" or arguments.get("happened") is False:
        account.may_fail = True
    elif arguments.get("event") == "approve":
        gate = DESIGNS[account.seen_under].spec["nodes"][run["current"]]["gate"]
        account.approve(gate["field"], run["state"] | (arguments["values"] or {}))
