"""A quick share of `python -m tests.rules`."""

import json
from collections import Counter

from gen.analysis.values import prover
from tests.checker.findings import ROUTES
from tests.rules.trial import Trial
from tests.sizes import cases

KINDS = ("never", "eventually", "always", "always at", "endless", "unattended", *ROUTES)


def for_trials(seeds, act):
    seen = Counter()
    for seed in seeds:
        trial = Trial(seed, seen)
        try:
            trial.compare()
            act(trial)
        except Exception as error:
            error.add_note(f"seed {seed}: {json.dumps(trial.spec)}")
            raise
    return seen


def test_no_fault_is_missed_and_few_safe_designs_are_refused():
    refusals = []
    seen = for_trials(range(cases(150)), lambda x: refusals.extend(x.refusals))
    for kind in KINDS:
        assert min(seen[kind, "faults"], seen[kind, "safe by values"]) >= 2, seen
    assert min(seen["specs that needed Z3"], seen["dead rows"], seen["bounds"]) >= 30
    assert 100 * len(refusals) < sum(seen[x, "safe by values"] for x in KINDS), refusals


def test_running_out_of_budget_never_hides_a_fault(monkeypatch):
    monkeypatch.setattr(prover, "_UNITS_PER_NODE", 0)
    for units in (300, 3_000, 30_000):
        monkeypatch.setattr(prover, "_UNITS", units)
        assert for_trials(range(cases(12, 25)), lambda _: None)["unproved rules"]


def test_counterexamples_replay_and_hostile_runs_break_no_proved_rule(quiet):
    seen = for_trials(range(cases(50)), Trial.run)
    met = [("replayed", "broken-rule"), "hostile runs", "refused starts", "stays"]
    met += ["timers", "cancels", "waived rules broken by hostile runs"]
    assert min(seen[what] for what in met) >= 20, seen
    assert seen["replayed with a cancel"] >= 3, seen
    assert sum(seen["replayed", rule] for rule in ROUTES) >= 3, seen
