"""One random spec: the checker's verdict against the search's, and against real runs."""

from contextlib import suppress
from random import Random
from unittest.mock import patch

from gen.analysis.values import solver
from tests.checker.findings import (
    APPROVALS,
    CANCELS,
    LOOPS,
    ROUTES,
    checked,
    conditional_rows,
    dead_rows,
    faults,
    too_low,
    waiving,
)
from tests.checker.game import Stop
from tests.checker.monitor import Monitor
from tests.checker.oracle import ENDLESS, UNATTENDED, Blind, Oracle, TooLarge
from tests.rules.players import Hostile, OutOfOrder, Replay
from tests.rules.specs import RandomSpec
from tests.support import install


def kind_of(rule):
    return "always at" if "at" in rule else next(iter(rule))


class Trial:
    """Its methods raise if the checker is wrong, and count in `seen` what else they meet."""

    def __init__(self, seed, seen):
        self.random, self.seen = Random(seed), seen
        while not self.make_spec(cancels=seed % CANCELS == 0):
            seen["passed over: no start, or too many states"] += 1
        self.blind = Blind(self.spec)
        self.add_rules()
        self.refusals = []

    def make_spec(self, cancels):
        self.made = RandomSpec(self.random, cancels)
        self.spec = self.made.spec
        try:
            self.oracle = Oracle(self.spec, self.made.domains, most_worlds=1500)
        except TooLarge:
            return False
        return bool(self.oracle.moves[0])

    def add_rules(self):
        """Of many rules, keep the hard ones: true only by values, or slow to break."""
        oracle, random, rules = self.oracle, self.random, self.spec["rules"]
        entered = {world.node for world in oracle.worlds[1:]}
        tried = [self.made.rule() for _ in range(12)]
        lengths = [oracle.shortest_break(rule) for rule in tried]
        safe = [rule for rule, length in zip(tried, lengths) if not length]
        safe.sort(key=lambda x: self.needs_values(x) + (str(x.get("at")) in entered))
        kept = safe[-2:]
        if random.random() < 0.5:
            kept += [tried[0], max(zip(tried, lengths), key=lambda x: x[1] or 0)[0]]
        rules |= {f"r{index}": rule for index, rule in enumerate(kept)}
        self.lengths = {name: oracle.shortest_break(x) for name, x in rules.items()}

    def needs_values(self, rule):
        return "always" in rule or bool(self.blind.shortest_break(rule))

    # Against the search

    def compare(self):
        with patch.object(solver, "_ask", wraps=solver._ask) as asked:
            [self.verdict] = checked(self.spec)
        self.seen["specs that needed Z3"] += asked.called
        self.errors = [f for f in self.verdict.findings if f.is_error]
        self.compare_rules()
        self.compare_routes()
        self.compare_rows()
        self.compare_bounds(self.verdict.bounds)
        self.seen["specs"] += 1
        if not (self.oracle.faults or any(self.lengths.values())):
            self.seen["safe specs"] += 1
            self.seen["safe specs refused"] += not self.verdict.passed

    def judge(self, kind, what, is_fault, is_reported, needs_values):
        assert is_reported or not is_fault, f"missed: {kind} at {what}"
        self.seen[kind, "faults" if is_fault else "safe"] += 1
        self.seen[kind, "safe by values"] += needs_values and not is_fault
        if is_reported and not is_fault:
            self.seen[kind, "refused"] += 1
            self.refusals.append((kind, what))

    def compare_rules(self):
        found = {f.user_rule: f for f in self.errors}
        for name, rule in self.spec["rules"].items():
            length, finding = self.lengths[name], found.get(name)
            self.judge(kind_of(rule), name, length, finding, self.needs_values(rule))
            if finding and finding.rule == "broken-rule":
                steps = len(finding.example)
                assert steps, f"{name} has no example"
                if not any(step.assumed for step in finding.example):
                    assert steps == length, f"{name} takes {length} moves, not {steps}"
                assert not length or steps <= length, f"{name} has a shorter route"
            elif finding:
                self.seen["unproved rules"] += 1

    def compare_routes(self):
        real, blind = self.oracle.faults, self.blind.faults
        reported = faults(self.errors)
        steps = [k for k, node in self.oracle.nodes.items() if "irreversible" in node]
        for fault in [ENDLESS, UNATTENDED, *((x, k) for x in ROUTES for k in steps)]:
            self.judge(*fault, fault in real, fault in reported, fault in blind)

    def compare_rows(self):
        dead, taken = dead_rows(self.spec, self.verdict.findings), self.oracle.taken
        assert not [
            row for row in dead if id(row) in taken
        ], "a live row is called dead"
        self.seen["dead rows"] += len(dead)
        rows = conditional_rows(self.spec)
        self.seen["rows never taken"] += sum(id(row) not in taken for row in rows)

    def compare_bounds(self, bounds):
        if bounds:
            assert not (bounds.finite and ENDLESS in self.oracle.faults)
            assert not too_low(bounds, self.oracle.most()), "a bound is too low"
            self.seen["bounds"] += bounds.max_steps is not None

    # Against the generated code

    def run(self):
        names = {f.user_rule or f.rule for f in self.errors}
        names |= {*APPROVALS} if names & {*APPROVALS} else set()
        self.waived = waiving(self.spec, sorted(names))
        self.built = checked(self.waived) if names else [self.verdict]
        if names:
            self.compare_bounds(self.built[0].bounds)
        # A loop that needs no body and no answer would hang.
        if self.built[0].passed and not self.oracle.loops():
            module = install(self.built)
            for finding in self.errors:
                self.replay(module, finding)
            for _ in range(8):
                self.attack(module)

    def replay(self, module, finding):
        example = finding.example
        if not example or finding.rule in LOOPS or any(x.assumed for x in example):
            return
        game = Replay(self.waived, None, self.built, module)
        try:
            game.play(example)
        except OutOfOrder:
            self.seen["examples whose timers are out of order"] += 1
            return
        if rule := self.spec["rules"].get(finding.user_rule):
            assert Monitor(game.design, rule).is_broken_by(game.model.sights), finding
        else:
            assert (finding.rule, finding.node) in game.model.faults, finding
        self.seen["replayed", finding.rule] += 1
        self.seen["replayed with a cancel"] += game.model.cancelled

    def attack(self, module):
        game = Hostile(
            self.made, self.waived, self.built, module, self.random, self.seen
        )
        rules = self.spec["rules"].items()
        proved = {k: rule for k, rule in rules if k not in self.waived["allow"]}
        game.proved = [x["always"] for x in proved.values() if kind_of(x) == "always"]
        with suppress(Stop):
            game.play()
        if game.model:
            self.seen["hostile runs"] += 1
            assert game.model.faults <= self.oracle.faults
            for name, rule in rules:
                if Monitor(game.design, rule).is_broken_by(game.model.sights):
                    assert name not in proved, f"a run broke {name}, which was proved"
                    assert self.lengths[name], f"the search missed a break of {name}"
                    self.seen["waived rules broken by hostile runs"] += 1
