"""One run of generated code, in step with the interpreter.

Everything that the run does is compared with what the interpreter predicts, and with what
the checker proved. A subclass decides what the bodies do, and what is sent.
"""

import threading
from collections import Counter
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from importlib import import_module
from itertools import chain
from types import SimpleNamespace

import pytest

from tests.checker.design import Design
from tests.checker.interpreter import Model, did_not_happen
from tests.checker.values import Refused

DAWN = datetime(2030, 1, 1, tzinfo=UTC)


class Stop(KeyboardInterrupt):
    """Raised by a body to leave the run where it is."""


def as_dict(state):
    found = {name: getattr(state, name) for name in state.__dataclass_fields__}
    return {k: asdict(x) if is_dataclass(x) else x for k, x in found.items()}


def same_state(state, model):
    assert as_dict(state) | {"why": ""} == model.state, model.visited


class Game:
    def __init__(self, spec, child, verdicts, module):
        self.module, self.model = module, None
        self.design, self.child = Design(spec), child and Design(child)
        self.verdicts = dict(zip((self.design, self.child), verdicts, strict=False))
        self.world = SimpleNamespace(now=DAWN, moment=0)
        self.keys = {}  # the key of each round of each step
        self.acted = set()  # the rounds in which a call may have had its effect
        self.granted = Counter()  # the retries that `resolve` has allowed
        self.approved_effects = 0
        self.broken, self.lock = [], threading.Lock()

    def start(self, given):
        """The new run, or None if the interpreter and the code both refuse it."""
        module, now = self.module, self.world.now
        self.nodes = self.bodies(self.design)
        for name, node in self.design.nodes.items():
            for member in [name] if "call" in node else node.get("parallel", ()):
                setattr(self.nodes, member, self.bodies(self.child))
        try:
            for field, value in given.items():
                if not self.design.fits(self.design.fields[field], value):
                    raise Refused
            self.model = Model(self.design, given, self.world, self.child)
        except Refused:
            with pytest.raises(ValueError):
                module.start(module.State(**given), now=now)
            return None
        return module.start(module.State(**given), now=now)

    def advance(self, run, streams=False):
        """If it streams, it is cancelled at the rests where `wants_cancel` says so."""
        try:
            if streams:
                run = self.stream(run)
            else:
                run = self.module.advance(run, self.nodes, now=self.world.now)
        finally:
            if self.broken:
                raise self.broken[0]
        self.compare(run)
        return run

    def stream(self, first):
        later = self.module.stream(first, self.nodes, now=self.world.now)
        for run in chain([first], later):
            if self.can_cancel(run) and self.wants_cancel(run):
                return self.stream(self.cancel(run))
        return run

    def can_cancel(self, run):
        if "on_cancel" not in self.design.spec or self.model.cancelled:
            return False
        return run.status in ("ready", "waiting") and all(
            wait.status != "in_doubt" for wait in run.waits
        )

    def wants_cancel(self, run):
        raise NotImplementedError

    def cancel(self, run):
        """Only a runner cancels, so this does what it does: it calls the generated core."""
        while len(self.model.visited) < len(run.visited) and self.model.go_on():
            pass
        self.model.cancel()
        runs, core = (
            import_module(f"{self.module.__package__}._runtime.{name}")
            for name in ("run", "machine.core")
        )
        frame = runs.to_cursor(run)
        frame.clock = lambda: round(self.world.now.timestamp() * 1e6)
        core.cancel(self.module._GRAPH, frame)
        return runs.to_run(frame)

    def compare(self, run):
        model = self.model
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
            if bound := self.verdicts[each.design].max_steps:
                assert len(each.visited) <= bound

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
        entries = self.verdicts[model.design].bounds.entries.get(name)
        attempts = node.get("retry", {}).get("attempts", 1)
        if entries is not None:
            assert model.calls[name] <= (entries + self.granted[model, name]) * attempts
        if not (step := node.get("irreversible")):
            return
        round = model, name, model.rounds[name]
        assert step["idempotent"] or round not in self.acted, "called twice"
        for field in model.needed_approvals():
            if "gate-bypass" in model.design.spec["allow"]:
                break
            covered, served = model.approved[field]
            assert covered == {k: model.state[k] for k in covered}, "stale"
            assert name not in served, "one approval served twice"
            self.approved_effects += 1
        if "key" in step:
            round = model.design, model.state[step["key"]], *round[1:]
        assert self.keys.setdefault(round, key) == key
        assert len({*self.keys.values()}) == len(self.keys), "two rounds share a key"

    def behave(self, model, state):
        """What the body that is due returns. It must call `outcome`."""
        raise NotImplementedError

    def outcome(self, model, update, goto=None, error=None, breaks=False):
        """Tell the interpreter what a body does, and do it."""
        round = model, model.current, model.rounds[model.current]
        if not did_not_happen(error):
            self.acted.add(round)
        if error or breaks:
            model.attempt_failed(error)
        else:
            model.returned(model.design.reduced(model.state, update), goto)
        if error:
            raise error
        return update if goto is None else self.module.Command(goto, update)

    # Answers

    def tick(self, run):
        due = [wait for wait in self.model.waits().values() if wait.is_due]
        for wait in due:
            wait.tick()
        later = self.module.tick(run, now=self.world.now)
        assert (later.version > run.version) == bool(due)
        return later

    def resolve(self, run, at, model, happened, retry):
        def call():
            return self.module.resolve(
                run, happened=happened, retry=retry, at=at, now=self.world.now
            )

        if not happened:
            self.acted.discard((model, model.current, model.rounds[model.current]))
        self.granted[model, model.current] += retry
        try:
            model.resolve(happened, retry)
        except Refused:
            with pytest.raises(ValueError):
                call()
            return run
        return call()

    def send(self, run, model, event, values, is_late=False, **options):
        try:
            if is_late:
                raise Refused
            model.send(event, values)
            accepted = True
        except Refused:
            accepted = False
        now = self.world.now
        later = self.module.step(run, event, values or None, now=now, **options)
        assert (later.rejected is None) == accepted, (event, values, later.rejected)
        assert (later.version > run.version) == accepted
        return later
