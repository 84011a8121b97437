"""What the checker proves is true: of every possible run, and of the running code.

Each test takes its specs from numbered seeds.
"""

import json
from collections import Counter
from datetime import timedelta
from functools import cache
from itertools import pairwise
from random import Random

import pytest

from gen.analysis import bounds
from gen.analysis.values import prover
from gen.analysis.waits import endless_waits
from tests.checker.adversary import Adversary
from tests.checker.features import add_cancel, random_build
from tests.checker.findings import (
    CANCELS,
    checked,
    dead_rows,
    faults,
    too_low,
)
from tests.checker.game import DAWN, Stop
from tests.checker.oracle import Blind, Oracle
from tests.checker.specs import random_spec
from tests.checker.values import Domain
from tests.sizes import cases, least
from tests.support import install

both_kinds = pytest.mark.parametrize("rich", [False, True], ids=["flat", "every-key"])


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    """A proof must be true at any budget, and a few of these specs would spend it all."""
    monkeypatch.setattr(prover, "_UNITS", 50_000)
    monkeypatch.setattr(prover, "_UNITS_PER_NODE", 0)


def for_random_specs(count, rich, holds, tidy=None):
    for seed in range(count):
        random = Random(seed)
        neat = bool(seed % 2) if tidy is None else tidy
        spec, child = (
            random_build(random, neat) if rich else (random_spec(random, neat), None)
        )
        if seed % CANCELS == 0:
            add_cancel(random, spec)
            if child and random.random() < 0.5:
                add_cancel(random, child)
        try:
            holds(spec, child, random)
        except Exception as error:
            error.add_note(
                f"seed {seed}: {json.dumps(spec)}\ncalls {json.dumps(child)}"
            )
            raise


def search(spec, child):
    text, odd_or_even = json.dumps([spec, child]), Domain((0, 1), lambda x: x % 2)
    domains = dict.fromkeys(("a", "b", "event.n", "event.a"), odd_or_even)
    if '"delay": "pause"' in text:
        long = timedelta(seconds=9)
        domains |= {"pause": Domain((None, long)), "long": Domain((long,))}
    if '"until": "by"' in text:
        domains["by"] = Domain((None, DAWN))
    return Oracle(spec, domains, child)


class Runs:
    """What is true whichever way conditions go is true, and much quicker to find out."""

    def __init__(self, spec, child):
        self.blind = Blind(spec, child=child)
        self.with_values = cache(lambda: search(spec, child))

    def bear_out(self, claim):
        return claim(self.blind) or claim(self.with_values())


def unwaived(oracle):
    waived = oracle.design.spec["allow"]
    return {fault for fault in oracle.faults if fault[0] not in waived}


@both_kinds
def test_an_exhaustive_search_finds_no_fault_that_the_checker_missed(rich):
    seen = Counter()

    def agree(spec, child, _):
        verdict, runs = checked(spec, child)[0], Runs(spec, child)
        blind, warned = runs.blind, faults(verdict.findings)
        reported = faults([f for f in verdict.findings if f.is_error])
        assert runs.bear_out(lambda x: unwaived(x) <= reported)
        seen.update(rule for rule, _ in reported & blind.faults)
        dead = [*map(id, dead_rows(spec, verdict.findings))]
        assert runs.bear_out(lambda x: x.taken.isdisjoint(dead))
        # A saved run may stand at a node that nothing leads to.
        led_to = {e.to.name for edges in verdict.facts.edges.values() for e in edges}
        for kept in blind.nodes.keys() - led_to - {"n0"}:
            saved = Runs(spec | {"start": kept}, child)
            assert saved.bear_out(lambda x: unwaived(x) <= warned)
        # Loops and bounds follow no guard, nor that a deadline is spent if its `set` raises.
        deadlines = [group.get("after") for group in blind.design.groups.values()]
        skips = any(rule == "repeated-effect" for rule, _ in blind.faults)
        cautious = skips or "//" in json.dumps(deadlines)
        limited = any("limit" in node for node in blind.nodes.values())
        if not (limited or child or cautious):
            # With no count to be cautious about, every finding is a route too.
            assert reported <= blind.faults
        for finding in verdict.findings:
            assert finding.path[:1] in ((), ("n0",)) or not finding.is_error
            for at, (source, target) in enumerate(pairwise(finding.path)):
                edges = verdict.facts.edges[source]
                assert target in [
                    edge.to.name
                    for edge in edges
                    if not edge.stays and edge.is_cancel == (at == finding.cancelled_at)
                ]
        listed = {wait.at for wait in endless_waits(verdict.facts)}
        assert runs.bear_out(lambda x: x.endless_waits() <= listed)
        if verdict.passed:
            seen["passed"] += 1
            most, found = blind.most()[None], verdict.bounds
            if not (verdict.endless_calls or verdict.ends_by_values):
                assert found.exact and (found.max_steps <= most or cautious)
            assert runs.bear_out(lambda x: not too_low(found, x.most()))

    for_random_specs(cases(300, 1000), rich, agree)
    assert len(seen) == 6 and min(seen.values()) >= least(3, 10), seen


@both_kinds
def test_past_its_budget_max_steps_is_still_an_upper_bound(monkeypatch, rich):
    monkeypatch.setattr(bounds, "_BUDGET", 0)
    monkeypatch.setattr(bounds, "_BUDGET_PER_VERTEX", 0)
    inexact = []

    def holds(spec, child, _):
        verdict = checked(spec, child)[0]
        if verdict.max_steps:
            runs = Runs(spec, child)
            assert runs.bear_out(lambda x: not too_low(verdict.bounds, x.most()))
            inexact.append(not verdict.bounds.exact)

    for_random_specs(cases(80, 400), rich, holds, tidy=True)
    assert sum(inexact) >= least(6, 30)


@both_kinds
def test_hostile_bodies_and_events_cannot_break_what_was_proved(quiet, rich):
    seen = Counter()

    def holds(spec, child, random):
        # Building is the slow part, so few of the plainer specs get that far.
        wanted = child or '"approval": ["' in json.dumps(spec)
        if not wanted and random.random() > 0.1:
            return
        verdicts = checked(spec, child)
        if all(verdict.passed for verdict in verdicts):
            module = install(verdicts)
            for _ in range(20):
                try:
                    Adversary(spec, child, verdicts, module, random, seen).play()
                except Stop:
                    raise AssertionError("the run did not end") from None

    for_random_specs(cases(200, 500), rich, holds, tidy=True)
    met = ["approved effects", "at the bound", "done", "failed", "cancels"]
    met += [
        "timers",
        "late events",
        "stays",
        "waits in a child",
        "several waits",
    ] * rich
    assert min(seen[what] for what in met) >= least(12, 30), seen
