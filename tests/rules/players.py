"""Runs of a spec with values: one that follows a counterexample, and a hostile one."""

from collections import deque
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pkgutil import resolve_name

from tests.checker.adversary import JUNK, Adversary
from tests.checker.game import Game, Stop, as_dict
from tests.checker.values import Record, from_json, holds

EXTREMES = {
    "int": [-(10**30) - 1, -7, -2, 3, 499, 2**64],
    "Decimal": [Decimal(x) for x in ("-0", "0.10", "0.0999999", "-1E+9", "1E+12")]
    + [1],
    "str": ["A", "a ", "\0", "\N{SNOWMAN}"],
    "list[int]": [[-1], [*range(9)]],
    "timedelta": [timedelta(0), timedelta(days=-1), timedelta(days=9)],
}


class OutOfOrder(Exception):
    """Another timer is due first. The checker does not compare durations."""


class Replay(Game):
    def play(self, example):
        """Take its steps, and go on until the run needs one more."""
        self.edges = self.verdicts[self.design].facts.edges
        self.script = deque(filter(self.needs_us, example[1:]))
        steps = [x for x in example[1:] if x.kind != "limit" and not self.stays(x)]
        self.kinds = [step.kind for step in steps]  # of the move out of each node
        run = self.start(self.values(example[0], self.design.fields))
        assert run, "the start was refused"
        with suppress(Stop):
            while (run := self.advance(run, "cancel" in self.kinds)) and self.script:
                run = self.answer(run, self.script.popleft())
        assert not self.script, "the run did not get there"
        assert self.model.visited[: len(steps)] == [step.node for step in steps]

    def wants_cancel(self, run):
        is_next = self.script and self.script[0].kind == "cancel"
        is_there = is_next and len(run.visited) == self.kinds.index("cancel") + 1
        return is_there and self.script.popleft()

    def needs_us(self, step):
        if step.kind == "error":
            return self.design.has_body(step.node) or self.design.waits(step.node)
        return step.kind in ("work", "event", "timer", "cancel")

    def edge(self, step):
        return None if step.edge is None else self.edges[step.node][step.edge]

    def stays(self, step):
        return step.kind == "event" and self.edge(step).stays

    def values(self, step, fields):
        given = {**step.fillers, **step.values}
        return {k: from_json(fields[k]["type"], x) for k, x in given.items()}

    def behave(self, model, state):
        if not self.script:
            raise Stop
        step = self.script.popleft()
        assert step.node == model.current, "the run went elsewhere"
        edge = self.edge(step)
        if step.kind == "work":
            values = self.values(step, self.design.fields)
            update = {k: self.module.Replace(x) for k, x in values.items()}
            return self.outcome(
                model, update, "goto" in model.node and edge.to.name or None
            )
        caught = edge and edge.catch and edge.catch.error
        error = (
            resolve_name(f"{caught.module}:{caught.name}")() if caught else OSError()
        )
        if "irreversible" in model.node:
            error, cause = self.module.DidNotHappen(), error
            error.__cause__ = cause
        return self.outcome(model, {}, error=error)

    def answer(self, run, step):
        model = self.model
        assert (run.current, run.status) == (step.node, "waiting"), "it went elsewhere"
        if step.kind == "event":
            if model.is_due:
                raise OutOfOrder
            event = self.edge(step).row.event
            values = self.values(step, self.design.fields | self.design.declared(event))
            for name in values.keys() - self.design.declared(event).keys():
                values[name] = self.module.Replace(values[name])
            run = self.send(run, model, event, values)
            assert not run.rejected, run.rejected
            return run
        index = step.edge if step.timer is None else step.timer
        level = self.edges[step.node][index].group or step.node
        assert level in model.due, "that timer is not running"
        if level != model.first_timer:
            raise OutOfOrder
        self.world.now = max(self.world.now, run.due_at)
        return self.tick(run)


class Hostile(Adversary):
    """It gives any value of a type, whether or not the search tried that one."""

    patience = 25

    def __init__(self, made, spec, *rest):
        super().__init__(spec, None, *rest)
        self.domains = made.domains
        self.proved = []  # the conditions that must hold in every state

    def value(self, name, field, junk=()):
        extremes = EXTREMES.get(field["type"].removesuffix(" | None"), ())
        choices = [self.domains[name].values] * 12 + [extremes] * 3 + [junk]
        return self.random.choice(self.random.choice([*filter(None, choices)]))

    def starting_values(self):
        fields = self.design.fields
        return {
            name: self.value(name, fields[name], [1.5])
            for name in self.design.presettable()
            if "default" not in fields[name] or self.random.random() < 0.8
        }

    def update(self, writes):
        fields, update = self.design.fields, {}
        for name in writes:
            value = self.value(name, fields[name])
            update |= self.random.choice(
                [{}, {name: value}, {name: value}, {name: self.module.Replace(value)}]
            )
        return update

    def event_values(self, event, model):
        fields, rows = self.design.fields, self.design.events(model.current).get(
            event, ()
        )
        values = {
            name: self.value(name, fields[name], JUNK)
            for row in rows
            for name in row["writes"]
            if self.random.random() < 0.3
        }
        return values | {
            name: self.value(f"event.{name}", field, JUNK)
            for name, field in self.design.declared(event).items()
            if self.random.random() < 0.9
        }

    def behave(self, model, state):
        self.look_at(state)
        return super().behave(model, state)

    def compare(self, run):
        self.look_at(run.state)
        super().compare(run)

    def look_at(self, state):
        values = {
            k: Record(x) if type(x) is dict else x for k, x in as_dict(state).items()
        }
        assert all(holds(text, values) for text in self.proved), state
