"""What the checker proves is true: of every possible run, and of the running code.

Each test takes its specs from numbered seeds. `GEN_SEEDS=20` tries twenty times as many.
"""

import json
import logging
import os
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from gen.analysis import bounds
from gen.analysis.waits import endless_waits
from tests.checker.adversary import Adversary
from tests.checker.features import random_build
from tests.checker.oracle import Oracle
from tests.checker.specs import random_spec
from tests.support import check, install

SCALE = int(os.environ.get("GEN_SEEDS", "1"))
ROUTES = ("gate-bypass", "stale-approval", "repeated-effect")
ENDLESS, UNATTENDED = ("endless", None), ("unattended", None)
both_kinds = pytest.mark.parametrize("rich", [False, True], ids=["flat", "every-key"])


def for_random_specs(count, rich, holds, tidy=None):
    for seed in range(count * SCALE):
        random = Random(seed)
        neat = bool(seed % 2) if tidy is None else tidy
        spec, child = (
            random_build(random, neat) if rich else (random_spec(random, neat), None)
        )
        try:
            holds(spec, child, random)
        except Exception as error:
            error.add_note(
                f"seed {seed}: {json.dumps(spec)}\ncalls {json.dumps(child)}"
            )
            raise


def checked(spec, child):
    verdicts, findings = check(
        *map(json.dumps, filter(None, (spec, child))), file="graph.json"
    )
    structural = (*ROUTES, "unbounded-loop", "unbounded-wait", "unused-waiver")
    others = [(f.rule, f.message) for f in findings if f.rule not in structural]
    assert not others, others
    return verdicts


def faults(findings):
    found = {(f.rule, f.node) for f in findings if f.rule in ROUTES}
    found |= {ENDLESS for f in findings if f.rule.startswith("unbounded")}
    return found | {UNATTENDED for f in findings if f.rule == "unbounded-loop"}


def unwaived(oracle):
    waived = oracle.design.spec["allow"]
    return {fault for fault in oracle.faults if fault[0] not in waived}


@both_kinds
def test_an_exhaustive_search_finds_no_fault_that_the_checker_missed(rich):
    seen = Counter()

    def agree(spec, child, _):
        verdict, oracle = checked(spec, child)[0], Oracle(spec, child)
        reported = faults([f for f in verdict.findings if f.is_error])
        assert unwaived(oracle) - {UNATTENDED} <= reported
        limited = any("limit" in node for node in oracle.nodes.values())
        assert UNATTENDED in reported or UNATTENDED not in oracle.faults
        seen.update(rule for rule, _ in oracle.faults)
        # A saved run may stand at a node that nothing leads to.
        led_to = {e.to.name for edges in verdict.facts.edges.values() for e in edges}
        for kept in oracle.nodes.keys() - led_to - {"n0"}:
            saved = Oracle(spec | {"start": kept}, child)
            assert unwaived(saved) <= faults(verdict.findings)
        # Loops and bounds follow no guard, nor that a deadline is spent if its `set` raises.
        deadlines = [group.get("after") for group in oracle.design.groups.values()]
        skips = any(rule == "repeated-effect" for rule, _ in oracle.faults)
        cautious = skips or "//" in json.dumps(deadlines)
        if not (limited or child or cautious):
            # With no count to be cautious about, every finding is a real run too.
            assert reported == oracle.faults
        for finding in verdict.findings:
            assert finding.path[:1] in ((), ("n0",)) or not finding.is_error
            for source, target in pairwise(finding.path):
                edges = verdict.facts.edges[source]
                assert target in [edge.to.name for edge in edges if not edge.stays]
        assert oracle.endless_waits() <= {x.at for x in endless_waits(verdict.facts)}
        if verdict.passed:
            seen["passed"] += 1
            most, found = oracle.most(), verdict.bounds
            if not verdict.endless_calls:
                assert found.exact and found.max_steps >= most
                assert found.max_steps == most or cautious
            assert all(found.entries[n] >= oracle.most(n) for n in oracle.nodes)

    for_random_specs(1000, rich, agree)
    assert len(seen) == 6 and min(seen.values()) >= 10, seen


@both_kinds
def test_past_its_budget_max_steps_is_still_an_upper_bound(monkeypatch, rich):
    monkeypatch.setattr(bounds, "_BUDGET", 0)
    monkeypatch.setattr(bounds, "_BUDGET_PER_VERTEX", 0)
    inexact = []

    def holds(spec, child, _):
        verdict = checked(spec, child)[0]
        if verdict.max_steps:
            oracle = Oracle(spec, child)
            assert verdict.max_steps >= oracle.most()
            assert all(
                verdict.bounds.entries[n] >= oracle.most(n) for n in oracle.nodes
            )
            inexact.append(not verdict.bounds.exact)

    for_random_specs(400, rich, holds, tidy=True)
    assert sum(inexact) >= 30


@pytest.fixture
def quiet():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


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
                Adversary(spec, child, verdicts, module, random, seen).play()

    for_random_specs(500, rich, holds, tidy=True)
    met = ["approved effects", "at the bound", "done", "failed"]
    met += [
        "timers",
        "late events",
        "stays",
        "waits in a child",
        "several waits",
    ] * rich
    assert min(seen[what] for what in met) >= 30, seen
