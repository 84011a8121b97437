"""What operators and networks do, whatever the spec."""

from tests.stateful.trouble import no_trouble

MOST_OPEN = 4  # runs
_MOST_MOVES = 60  # that a run needs to end
_ENDED, _CUT = ("done", "failed"), ("ready", "in_doubt")


class Actions:
    """Each subject adds `weights` by method, its class of `trouble`, `start` and `move`."""

    def __init__(self, world, options):
        self.world, self.options, self.random = world, options, world.random
        self.calm = False
        # Designs are dealt like cards, so that none is left out by chance.
        self.deck = []

    def take_one(self):
        weights = {
            k: x for k, x in self.weights.items() if k not in self.options.without
        }
        if "swap" in weights and any(x.seen["status"] in _CUT for x in self._open()):
            weights["swap"] *= 2  # a deploy is at its riskiest part way through a node
        [name] = self.random.choices([*weights], weights.values())
        self.world.counts["actions"] += 1
        self.world.log.append(f"{self.world.counts['actions']}. {name}")
        getattr(self, name)()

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

    def swap(self):
        """Deploy a changed spec, or go back to the first."""
        world = self.world
        if world.design != "first" and self.random.random() < 0.6:
            world.design = "first"
        else:  # to any design, but more often one that a refused run is waiting for
            wanted = [x.saved_under for x in self._unfinished() if x.refused_by]
            designs = [x for x in world.designs if x not in self.options.without]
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
            for _ in range(_MOST_MOVES):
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
        return self.trouble(self.world, self.options, self._meanwhile)

    def _request(self, account, method, process=None, **arguments):
        if method != "resume":
            arguments.setdefault("advance", self.random.random() < 0.85)
            self.world.sent.append((account, method, arguments))
        self.world.request(account, method, arguments, self._trouble(), process)

    def _fits(self, arguments):
        """Whether today's code can make the values that an earlier request held."""
        return True
