"""The ledger of an order: its approvals, its two steps in each lap, and its values."""

from dataclasses import dataclass, field
from itertools import pairwise

from tests.stateful import ledger
from tests.stateful.ledger import MOST_INTERRUPTIONS, Effect
from tests.stateful.order.designs import first_name


@dataclass(kw_only=True)
class Account(ledger.Account):
    """The ledger of one run."""

    values: dict  # that people gave, and that nothing should have changed since
    keys: dict  # of all runs
    approvals: list = field(
        default_factory=list
    )  # each gate's field, and what it showed
    effects: dict = field(default_factory=dict)  # by step and lap, in order
    may_fail: bool = False

    def approve(self, gate, shown):
        self.approvals.append((gate, shown))

    def effect_at(self, node, state):
        return self.effects.get((first_name(node), state["lap"]))

    def lacks_a_gate(self, design, run):
        """Whether it is at a step that needs a gate which it skipped in this lap."""
        node, state = run["current"], run["state"]
        needed = design.gates_of(node, state) if design.step(node) else {}
        passed = {
            gate for gate, shown in self.approvals if shown["lap"] == state["lap"]
        }
        return not passed.issuperset(needed)

    def step_called(self, design, node, state, key):
        for gate, covers in design.gates_of(node, state).items():
            got = {name: state[name] for name in ["lap", *covers]}
            shown = [{k: x[k] for k in got} for g, x in self.approvals if g == gate]
            detail = f"`{node}` got {got}, and `{gate}` was given for {shown}"
            self.require(got in shown, "unapproved", detail)
        if (effect := self.effect_at(node, state)) is None:
            self.require(key not in self.keys, "skipped", f"`{node}` has another's key")
            self.keys[key] = (self.id, node, state["lap"])
            effect = self.effects[first_name(node), state["lap"]] = Effect(key)
        self.require(effect.key == key, "repeated", f"the key of `{node}` has changed")
        self.require(effect.may_be_called, "repeated", f"`{node}` is called again")
        effect.may_be_called = design.step(node).get("idempotent", False)

    def step_declined(self, node, state):
        self.effect_at(node, state).may_be_called = self.may_fail = True

    def step_happened(self, design, node, state):
        self.happen(self.effect_at(node, state), design, node)

    def edited(self):
        self.values.pop("basket", None)
        self.may_fail = True

    def see(self, run, design):
        self._check_progress(run)
        self._check_values(run)
        self._check_effects(run)
        if run["status"] == "failed":
            excused = self.may_fail or self.crashes >= MOST_INTERRUPTIONS
            self.require(excused, "stuck", f"it failed for no reason: {run['error']}")
            self.may_fail = True
        if self.seen is not None and run["version"] > self.seen["version"]:
            self.crashes = min(self.crashes, 1)
        self.seen, self.seen_under, self.refused_by = run, design, None

    def _check_progress(self, run):
        if (old := self.seen) is not None:
            goes_on = run["visited"][: len(old["visited"])] == old["visited"]
            forward = goes_on and run["version"] >= old["version"]
            self.require(forward, "lost", f"it went back from {old} to {run}")

    def _check_values(self, run):
        state = run["state"]
        for name, record in self.values.items():
            kept = record.items() <= state[name].items()
            self.require(kept, "lost", f"`{name}` was {record}, and is {state[name]}")
        laps = run["visited"].count("collect")
        self.require(state["lap"] == laps, "skipped", f"lap {laps} is {state['lap']}")
        if run["status"] == "waiting":
            quotes = [f"{item}{laps}.{n}" for item in state["items"] for n in range(3)]
            detail = f"the quotes are {state['quotes']}, not {quotes}"
            self.require(state["quotes"] == quotes, "skipped", detail)

    def _check_effects(self, run):
        """The steps that the run has passed are those that happened, with their updates."""
        passed, lap = [], 0
        for node, following in pairwise(map(first_name, run["visited"])):
            lap += node == "draft"
            if node in ("pay", "ship") and following != "failed":
                passed.append((node, lap))
        happened = [step for step, effect in self.effects.items() if effect.happened]
        detail = f"it has passed {passed}, and what happened is {happened}"
        self.require(set(passed) <= set(happened), "skipped", detail)
        here = (first_name(run["current"]), run["state"]["lap"])
        self.require(happened in (passed, [*passed, here]), "lost", detail)
        receipts = [self.effects[step].key for step in passed]
        detail = f"the receipts are {run['state']['receipts']}, not {receipts}"
        self.require(run["state"]["receipts"] == receipts, "lost", detail)
