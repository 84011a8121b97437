"""Playing one run of generated code with hostile bodies, events and clocks.

Everything that the run does is compared with what the interpreter predicts, and with what
the checker proved.
"""

import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from tests.checker.design import Design
from tests.checker.features import Declined
from tests.checker.interpreter import Model, Refused, did_not_happen
from tests.checker.specs import DATA

DAWN = datetime(2030, 1, 1, tzinfo=UTC)
ERRORS = [RuntimeError, KeyError, IndexError, TimeoutError, Declined]


def same_state(state, model):
    theirs = {k: getattr(state, k) for k in model.design.spec["state"] if k != "why"}
    theirs = {k: list(x) if k == "items" else x for k, x in theirs.items()}
    assert theirs == {k: model.state[k] for k in theirs}, model.visited


class Adversary:
    def __init__(self, spec, child, verdicts, module, random, seen):
        """`seen` counts what the game met, so that a test can tell that it met enough."""
        self.module, self.random, self.seen = module, random, seen
        self.design, self.child = Design(spec), child and Design(child)
        self.verdicts = dict(zip((self.design, self.child), verdicts, strict=False))
        self.world = SimpleNamespace(now=DAWN, moment=0)
        self.views = []  # each version that a sender saw, and when
        self.keys = {}  # the key of each round of each step
        self.acted = set()  # the rounds in which a call may have had its effect
        self.granted = Counter()  # the retries that `resolve` has allowed
        self.broken, self.lock = [], threading.Lock()

    def play(self):
        module, random, spec = self.module, self.random, self.design.spec
        given = {}
        if "items" in spec["state"]:
            by = random.choice([None, DAWN + timedelta(seconds=random.randint(-1, 25))])
            given = {
                "a": random.randint(0, 2),
                "items": [*range(random.randint(0, 3))],
                "by": by,
            }
        self.model = Model(self.design, given, self.world, self.child)
        nodes = self.bodies(self.design)
        for name, node in self.design.nodes.items():
            for member in [name] if "call" in node else node.get("parallel", ()):
                setattr(nodes, member, self.bodies(self.child))
        run = module.start(module.State(**given), now=self.world.now)
        for _ in range(1000):
            if random.random() < 0.2:
                run = module.loads(module.dumps(run))
            run = self.advance(run, nodes)
            self.compare(run)
            if run.status in ("done", "failed"):
                self.refuse_everything(run)
                return run
            self.views.append((run.version, self.world.moment))
            self.world.moment += 1
            if (later := self.answer(run)) is None:
                return run
            run = later
        raise AssertionError("the run did not end")

    def advance(self, run, nodes):
        module = self.module
        if self.random.random() < 0.7:
            return module.advance(run, nodes, now=self.world.now)
        return [run, *module.stream(run, nodes, now=self.world.now)][-1]

    def compare(self, run):
        model = self.model
        if self.broken:
            raise self.broken[0]
        while model.go_on():
            pass
        assert list(run.visited) == model.visited
        same_state(run.state, model)
        # A child's doubt is the run's `error`, but the calling node has not failed.
        assert run.state.why == run.error or model.children
        assert run.groups == self.design.around[model.current]
        waits = model.waits()
        statuses = {wait.status for wait in waits.values()} or {model.status}
        assert run.status == min(statuses)  # a doubt before a wait
        assert sorted(wait.at for wait in run.waits) == sorted(waits)
        for wait in run.waits:
            ours = waits[wait.at]
            assert (wait.node, wait.status) == (ours.current, ours.status)
            assert wait.due_at == ours.due_at
            same_state(wait.state, ours)
            if ours.status == "waiting":
                assert set(wait.events) == ours.design.events(ours.current).keys()
        dues = filter(None, (wait.due_at for wait in waits.values()))
        assert run.due_at == min(dues, default=None)
        for each in (model, *(model.children or {}).values()):
            assert len(each.visited) <= self.verdicts[each.design].max_steps

    def refuse_everything(self, run):
        later = self.module.step(run, "approve")
        assert later.rejected and (later.visited, later.version) == (
            run.visited,
            run.version,
        )
        bound = self.verdicts[self.design].max_steps
        self.seen["at the bound"] += len(run.visited) == bound
        self.seen[run.status] += 1

    # Bodies

    def bodies(self, design):
        def body(name):
            def call(state, key=None):
                with self.lock:
                    try:
                        model = self.due(design, name, state)
                        self.watch(model, key)
                    except Exception as error:  # noqa: BLE001 - the run would hide it
                        self.broken.append(error)
                        return None
                    return self.behave(model, state)

            return call

        return SimpleNamespace(**{name: body(name) for name in design.nodes})

    def due(self, design, name, state):
        """The model of the run that this call is for, brought up to the call."""

        def find():
            children = (self.model.children or {}).values()
            named = (x for x in children if x.state["turn"] == state.turn)
            return next((x for x in named if x.state["who"] == state.who), None)

        # A child may still be called after another has failed, so its caller lags.
        while not (design is self.child and find()) and self.model.go_on():
            pass
        model = find() if design is self.child else self.model
        while model and model.go_on():
            pass
        assert model and (model.current, model.status) == (name, "ready"), name
        same_state(state, model)
        return model

    def watch(self, model, key):
        name, node = model.current, model.node
        model.calls[name] += 1
        entries = self.verdicts[model.design].bounds.entries[name]
        attempts = node.get("retry", {}).get("attempts", 1)
        assert model.calls[name] <= (entries + self.granted[model, name]) * attempts
        if not (step := node.get("irreversible")):
            return
        round = model, name, model.rounds[name]
        assert step["idempotent"] or round not in self.acted, "called twice"
        for field in step["approval"]:
            covered, served = model.approved[field]
            assert covered == {k: model.state[k] for k in covered}, "stale"
            assert name not in served, "one approval served twice"
            self.seen["approved effects"] += 1
        if "key" in step:
            round = model.design, model.state[step["key"]], *round[1:]
        assert self.keys.setdefault(round, key) == key
        assert len({*self.keys.values()}) == len(self.keys), "two rounds share a key"

    def behave(self, model, state):
        random, module, node = self.random, self.module, model.node
        round = model, model.current, model.rounds[model.current]
        fields = model.design.spec["state"]
        update = {field: random.randint(0, 3) for field in node.get("writes", ())}
        goto = random.choice(node["goto"]) if "goto" in node else None
        error, breaks, trick = None, True, random.randrange(22)
        if trick < 2:
            error = module.DidNotHappen()
            error.__cause__ = random.choice(ERRORS)() if trick else None
        elif trick < 4:
            error = random.choice(ERRORS)()
        elif trick == 4:
            field = random.choice([*fields])
            update[field] = "" if field in update else random.choice([True, 0, "", -9])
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
        if not did_not_happen(error):
            self.acted.add(round)
        if breaks:
            model.attempt_failed(error)
        else:
            model.returned(update, goto)
        if error:
            raise error
        return update if goto is None else module.Command(goto, update)

    # Answers

    def answer(self, run):
        """The run after one event, tick or resolution; None if nothing can move it."""
        random, waits = self.random, self.model.waits()
        at, model = random.choice([*waits.items()])
        self.seen["waits in a child"] += "/" in at
        self.seen["several waits"] += len(waits) > 1
        if model.status == "in_doubt":
            return self.resolve(run, at, model)
        events = model.design.events(model.current).values()
        if not (model.due_at or any("to" in row for rows in events for row in rows)):
            return None
        if run.due_at and random.random() < 0.3:
            late = timedelta(seconds=random.choice([-1, 0, 0, 1, 30]))
            self.world.now = max(self.world.now, run.due_at + late)
        if random.random() < 0.3:
            due = [wait for wait in waits.values() if wait.is_due]
            for wait in due:
                wait.tick()
            self.seen["timers"] += len(due)
            later = self.module.tick(run, now=self.world.now)
            assert (later.version > run.version) == bool(due)
            return later
        return self.send(
            run, at if len(waits) > 1 or random.random() < 0.5 else None, model
        )

    def resolve(self, run, at, model):
        happened = self.random.random() < 0.5
        retry = not happened and self.random.random() < 0.5
        if not happened:
            self.acted.discard((model, model.current, model.rounds[model.current]))
        self.granted[model, model.current] += retry
        model.resolve(happened, retry)
        return self.module.resolve(
            run, happened=happened, retry=retry, at=at, now=self.world.now
        )

    def send(self, run, at, model):
        random = self.random
        event = random.choice(
            ["approve"] * 4 + ["other", "other", "poke", "poke", "junk"]
        )
        names = ["n"] if event == "poke" else []
        if random.random() < 0.5:
            everything = [*model.design.spec["state"]]
            names = random.choice(
                [[], ["n"], ["n", "a"], DATA[:1], DATA[1:], everything]
            )
        values = {name: random.choice([0, 1, 2, 3, 0, 1, 2, 3, "x"]) for name in names}
        version, seen_at = random.choice(
            [(None, None), self.views[-1], random.choice(self.views)]
        )
        steps = len(model.visited)
        self.seen["late events"] += model.is_due
        try:
            if version is not None and model.changed > seen_at:
                raise Refused
            model.send(event, values)
            accepted = True
        except Refused:
            accepted = False
        self.seen["stays"] += accepted and len(model.visited) == steps
        later = self.module.step(
            run, event, values or None, version=version, at=at, now=self.world.now
        )
        assert (later.rejected is None) == accepted, (event, values, later.rejected)
        assert (later.version > run.version) == accepted
        return later
