"""Calls that may change an agent's run, each checked against its ledger."""

from copy import copy

from tests.stateful import world
from tests.stateful.agent.designs import DESIGNS, OWN, first_name
from tests.stateful.agent.ledger import Turn
from tests.stateful.world import REFUSALS


class World(world.World):
    designs, first_name = DESIGNS, staticmethod(first_name)

    @property
    def may_hold(self):
        # Another thread could be kept waiting too, in the middle of a save.
        return super().may_hold and DESIGNS[self.design].width == 1

    def request(self, account, method, arguments, trouble, process=None):
        """Make a call that may change a run. `trouble` decides what happens during it."""
        process, design = process or self.any_process(), DESIGNS[self.design]
        self.note(method, f"{account.id} in {process.name} {arguments}")
        before, stored = self.look(account), self.store.stored(account.id)
        expected, call = self._expected(account, before, method, arguments)
        turn = Turn(self.now, fires_timers=method == "resume")
        account.begin(turn, design)
        unanswered, losses = copy(call), (set(account.lost), set(account.may_be_lost))
        if call is not None:
            self._answer(account, call, method, arguments)

        def at_point(place, moment, node=None, state=None, key=None):
            if moment == "entered":
                account.body_entered(design, node, state, key)
            elif key:
                account.step_leaving(design, node, state)
                self.note("effect", f"{state['name']} {key}")
                if any(
                    x.has_used(key) for x in self.accounts.values() if x is not account
                ):
                    self.note("key shared by two runs")
            orders = trouble(account, process, place, moment, node)
            turn.died_in_body = place == "body"
            if key and orders:
                account.step_troubled(state, *orders)
            return orders

        given = {"id": account.id, **arguments}
        ended, run = process.call(self.design, method, given, at_point)
        touched = self.store.stored(account.id) != stored
        if expected != "ok":
            promise = "touched" if expected == "IncompatibleRun" else "late"
            taken = ended == "ok" or touched
            account.require(not taken, promise, f"{expected} was due, at {before}")
        if ended in REFUSALS:
            self.note(f"refused: {ended}", run)
            account.require(ended == expected, "stuck", f"{ended}: {run}")
            account.turn = None
            return
        account.require(ended != "UnknownRun", "lost", run)
        turn.crashed = ended == "crashed"
        if touched:
            account.saved_under = self.design
        elif call is not None:
            account.require(turn.crashed, "lost", "an answer was taken, and not saved")
            vars(call).update(vars(unanswered))
            account.lost, account.may_be_lost = losses
        account.crashes += turn.crashed
        if not turn.crashed:
            account.see(run, self.design)
            if arguments.get("advance", True):
                self._check_driven(account, run)
        if (after := self.look(account, changed=turn.crashed)) is not None:
            self._check_listed(account, after)
            waits = {x["at"]: x["status"] for x in after["waits"]}
            self.note(f"is {after['status']}", f"v{after['version']} {waits}")
            if {"waiting", "in_doubt"} <= {*waits.values()}:
                self.note("doubt beside a wait")

    def _expected(self, account, run, method, arguments):
        """How the request should end if nothing interrupts it, and the call that it answers."""
        if method == "start":
            return "ok" if account.seen is None else "RunExists", None
        if run is None or method == "resume":
            return "ok" if run else "IncompatibleRun", None
        waits = [x for x in run["waits"] if x["status"] != "ready"]
        named = [x for x in waits if arguments.get("at") in (None, x["at"])]
        if len(named) != 1:
            return self._refusal("ambiguous answer" if named else "answer to no wait")
        call, version = account.call(named[0]["state"]), arguments["version"]
        # At the top there is one wait, so any change of the run is a change of it.
        oldest = run["version"] if call.name == OWN else call.version
        if not oldest <= version <= run["version"]:
            return self._refusal("stale answer")
        if method == "resolve":
            if call.stage != "in_doubt":
                return self._refusal("unfit answer")
        elif not call.accepts(
            arguments["event"], arguments.get("values", {}), self.now
        ):
            is_late = call.is_due(self.now)
            return self._refusal("late event" if is_late else "unfit answer")
        if version < run["version"]:
            self.note("answer from an older view")
        return "ok", call

    def _refusal(self, why):
        self.note(why)
        return "rejected", None

    def _answer(self, account, call, method, arguments):
        stage, graph = call.stage, DESIGNS[self.design].graph_of(call.name)
        if method == "send":
            call.answer(arguments["event"], arguments.get("values"), self.now, graph)
        else:
            call.resolve(arguments["happened"], arguments.get("retry", False))
        if call.stage == "failed":
            account.lose(call)
        where = "at the top" if call.name == OWN else "in a child"
        self.note(f"{'stay' if call.stage == stage else call.stage} {where}")

    def _check_driven(self, account, run):
        """A request that drives the run leaves no body due, unless it awaits a backoff."""
        backoffs = [x["due_at"] for x in run["waits"] if x["status"] == "ready"]
        parked = backoffs and min(backoffs) > self.now
        account.require(run["status"] != "ready" or parked, "stuck", run)
        account.crashes = 0

    def _check_listed(self, account, run):
        """A worker finds the run by its status and its due time, and a person by its waits."""
        status = run["status"]
        if status not in ("done", "failed"):
            _, runs = self.any_process().call(self.design, "list", {"status": status})
            account.require(run in runs, "listed", f"{run} is not listed as {status}")
        waits = {
            (x["status"], x["since"]) for x in run["waits"] if x["status"] != "ready"
        }
        queued = self.store.queued(account.id)
        # Until a doubt is settled, a part that has failed leaves the others in their queues.
        is_right = waits <= queued if status == "in_doubt" else waits == queued
        account.require(is_right, "listed", f"{run} is queued as {queued}")
        if account.saved_under == self.design:  # another design may have other timers
            due = self.store.due(account.id)
            right = [run["due_at"]]
            if status == "ready":  # at once, unless every body awaits a backoff
                backs_off = any(x["status"] == "ready" for x in run["waits"])
                right = [0, *right] if backs_off else [0]
            account.require(due in right, "listed", f"{run} is indexed at {due}")
