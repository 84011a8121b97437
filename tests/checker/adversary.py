"""Playing one run of generated code with hostile starts, bodies, events, clocks and cancels."""

from datetime import timedelta

from tests.checker.features import Declined
from tests.checker.game import DAWN, Game, Stop
from tests.checker.specs import DATA

ERRORS = [RuntimeError, KeyError, IndexError, TimeoutError, Declined]
JUNK = [True, 0, "", -9, 1j, None, [""]]


class Adversary(Game):
    patience = 1000  # the most answers, and the most calls of bodies

    def __init__(self, spec, child, verdicts, module, random, seen):
        """`seen` counts what the game met, so that a test can tell that it met enough."""
        super().__init__(spec, child, verdicts, module)
        self.random, self.seen = random, seen
        self.views = []  # each version that a sender saw, and when

    def play(self):
        """Raises `Stop` if the run does not end."""
        module, random = self.module, self.random
        if (run := self.start(self.starting_values())) is None:
            self.seen["refused starts"] += 1
            return
        for _ in range(self.patience):
            if random.random() < 0.2:
                run = module.loads(module.dumps(run))
            streams = random.random() < 0.3 or "on_cancel" in self.design.spec
            run = self.advance(run, streams)
            if run.status in ("done", "failed"):
                self.refuse_everything(run)
                break
            self.views.append((run.version, self.world.moment))
            self.world.moment += 1
            if (run := self.answer(run)) is None:
                break
        else:
            raise Stop
        self.seen["approved effects"] += self.approved_effects

    def wants_cancel(self, run):
        if self.random.random() > 0.15:
            return False
        node = self.design.nodes[run.current]
        kinds = node.keys() & {"irreversible", "terminal", "gate", "call", "parallel"}
        self.seen.update(["cancels", *(f"cancels at {kind}" for kind in kinds)])
        return True

    def refuse_everything(self, run):
        later = self.module.step(run, "approve")
        assert later.rejected and (later.visited, later.version) == (
            run.visited,
            run.version,
        )
        bound = self.verdicts[self.design].max_steps
        self.seen["at the bound"] += len(run.visited) == bound
        self.seen[run.status] += 1

    # Values

    def starting_values(self):
        random = self.random
        if "items" not in self.design.fields:
            return {}
        by = random.choice([None, DAWN + timedelta(seconds=random.randint(-1, 25))])
        items = [*range(random.randint(0, 3))]
        return {"a": random.randint(0, 2), "items": items, "by": by}

    def update(self, writes):
        return {field: self.random.randint(0, 3) for field in writes}

    def event_values(self, event, model):
        random, names = self.random, ["n"] if event == "poke" else []
        if random.random() < 0.5:
            everything = [*model.design.fields]
            names = random.choice(
                [[], ["n"], ["n", "a"], DATA[:1], DATA[1:], everything]
            )
        return {name: random.choice([0, 1, 2, 3, 0, 1, 2, 3, "x"]) for name in names}

    # Bodies

    def behave(self, model, state):
        random, module, node = self.random, self.module, model.node
        if model.calls.total() > self.patience:
            raise Stop
        fields, writes = model.design.fields, node.get("writes", ())
        update = self.update(writes)
        goto = random.choice(node["goto"]) if "goto" in node else None
        error, breaks, trick = None, True, random.randrange(22)
        if trick < 2:
            error = module.DidNotHappen()
            error.__cause__ = random.choice(ERRORS)() if trick else None
        elif trick < 4:
            error = random.choice(ERRORS)()
        elif trick == 4:
            field, junk = random.choice([*fields]), random.choice(JUNK)
            update[field] = junk
            breaks = field not in writes or not model.design.fits(fields[field], junk)
        elif trick == 5 and goto:
            goto = random.choice(
                [x for x in model.design.nodes if x not in node["goto"]]
            )
        elif trick == 6:
            update = {field: module.Replace(0) for field in fields}
        elif trick == 7:
            try:
                setattr(state, random.choice([*fields]), True)
            except AttributeError as refusal:
                error = refusal
        else:
            breaks = False
        return self.outcome(model, update, goto, error, breaks)

    # Answers

    def answer(self, run):
        """The run after one event, tick or resolution; None if nothing can move it."""
        random, waits = self.random, self.model.waits()
        at, model = random.choice([*waits.items()])
        self.seen["waits in a child"] += "/" in at
        self.seen["several waits"] += len(waits) > 1
        if model.status == "in_doubt":
            happened = random.random() < 0.5
            retry = not happened and random.random() < 0.5
            return self.resolve(run, at, model, happened, retry)
        events = model.design.events(model.current).values()
        if not (model.due_at or any("to" in row for rows in events for row in rows)):
            return None
        if run.due_at and random.random() < 0.3:
            late = timedelta(seconds=random.choice([-1, 0, 0, 1, 30]))
            self.world.now = max(self.world.now, run.due_at + late)
        if random.random() < 0.3:
            self.seen["timers"] += sum(wait.is_due for wait in waits.values())
            return self.tick(run)
        return self.send_any(
            run, at if len(waits) > 1 or random.random() < 0.5 else None, model
        )

    def send_any(self, run, at, model):
        random = self.random
        event = random.choice(
            ["approve"] * 4 + ["other", "other", "poke", "poke", "junk"]
        )
        values = self.event_values(event, model)
        version, seen_at = random.choice(
            [(None, None), self.views[-1], random.choice(self.views)]
        )
        steps = len(model.visited)
        self.seen["late events"] += model.is_due
        is_late = version is not None and model.changed > seen_at
        later = self.send(run, model, event, values, is_late, version=version, at=at)
        self.seen["stays"] += not later.rejected and len(model.visited) == steps
        return later
