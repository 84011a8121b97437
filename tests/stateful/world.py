"""Two processes, one store and its runs. Every call is checked against the ledger."""

import random
from collections import Counter
from datetime import UTC, datetime

from tests.stateful.ledger import Broken
from tests.stateful.processes import Process

REFUSALS = ("rejected", "Busy", "IncompatibleRun", "RunExists")
_STATUSES = ("ready", "running", "waiting", "in_doubt", "done", "failed")


class World:
    """Each subject adds `designs`, `first_name` and `request`."""

    def __init__(self, server, store, seed):
        self.random, self.store = random.Random(seed), store
        self.now = datetime(2026, 3, 1, tzinfo=UTC)
        self.processes = [
            Process(name, server, store, lambda: self.now) for name in "ab"
        ]
        self.design = "first"
        self.accounts, self.keys = {}, {}  # what each key is for
        self.held = []  # the process and the run of a body that waits for the driver
        self.sent = []  # every request that may be delivered again, with its account
        self.log, self.counts = [], Counter()

    def close(self):
        for process in self.processes:
            process.kill()

    def note(self, kind, detail=""):
        self.counts[kind] += 1
        self.log.append(f"{'    ' * (1 + len(self.held))}{kind} {detail}".rstrip())

    def free(self, things):
        return [thing for thing in things if not any(thing is x for x in self.held)]

    @property
    def may_hold(self):
        """Whether a body may be kept waiting while the other process works."""
        return not self.held

    def any_process(self):
        return self.random.choice(self.free(self.processes))

    def look(self, account, process=None, changed=False):
        """The run as some process reads it, or None if that refuses it or lacks it."""
        process = process or self.any_process()
        ended, run = process.call(self.design, "get", {"id": account.id})
        if ended == "UnknownRun":
            account.require(account.seen is None, "lost", f"{process.name}: {run}")
        elif ended == "IncompatibleRun":
            account.refused_under(self.design, self.designs)
        else:
            (account.see if changed else account.see_again)(run, self.design)
            return run
        return None

    def check_list(self, process):
        """`list` gives every run that `get` does, and the same, under its own status."""
        _, runs = process.call(self.design, "list", {})
        listed = {run["id"]: run for run in runs}
        for account in self.free(self.accounts.values()):
            if (run := self.look(account)) != listed.get(account.id):
                raise Broken("listed", f"{run} is listed as {listed.get(account.id)}")
        for status in _STATUSES:
            _, found = process.call(self.design, "list", {"status": status})
            if found != [run for run in runs if run["status"] == status]:
                raise Broken("listed", f"{found} are listed as {status}, of {runs}")
