"""What the checker proves is true: of every possible run, and of the running code."""

import json
import logging
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gen.analysis import bounds
from tests.checker.oracle import Oracle
from tests.checker.specs import DATA, specs
from tests.support import check, install


def checked(spec):
    [verdict], _ = check(json.dumps(spec), file="graph.json")
    return verdict


def test_an_exhaustive_search_finds_no_fault_that_the_checker_missed():
    seen = Counter()

    @settings(max_examples=1500)
    @given(specs() | specs(tidy=True))
    def agree(spec):
        verdict, oracle = checked(spec), Oracle(spec)
        reported = {(f.rule, f.node) for f in verdict.findings if f.is_error}
        if any(rule.startswith("unbounded") for rule, _ in reported):
            reported.add(("endless", None))
        assert oracle.faults <= reported
        seen.update(rule for rule, _ in oracle.faults)
        # A saved run may stand at a node that nothing leads to.
        led_to = {e.to.name for edges in verdict.facts.edges.values() for e in edges}
        warned = {
            ("endless", None) if f.rule.startswith("unbounded") else (f.rule, f.node)
            for f in verdict.findings
        }
        for kept in spec["nodes"].keys() - led_to - {"n0"}:
            assert Oracle(spec | {"start": kept}).faults <= warned
        if not any("limit" in node for node in spec["nodes"].values()):
            # With no limit to be cautious about, every finding is a real run too.
            real = ("endless", "gate-bypass", "stale-approval", "repeated-effect")
            assert {found for found in reported if found[0] in real} == oracle.faults
        for finding in verdict.findings:
            assert finding.path[:1] in ((), ("n0",)) or not finding.is_error
            for source, target in pairwise(finding.path):
                edges = verdict.facts.edges[source]
                assert target in [edge.to.name for edge in edges]
        if verdict.passed:
            seen["passed"] += 1
            assert (verdict.max_steps, verdict.bounds.exact) == (oracle.most(), True)
            assert all(
                verdict.bounds.entries[n] >= oracle.most(n) for n in spec["nodes"]
            )

    agree()
    assert len(seen) == 5 and min(seen.values()) >= 20, seen


def test_past_its_budget_max_steps_is_still_an_upper_bound(monkeypatch):
    monkeypatch.setattr(bounds, "_BUDGET", 0)
    monkeypatch.setattr(bounds, "_BUDGET_PER_VERTEX", 0)
    inexact = []

    @settings(max_examples=500)
    @given(specs(tidy=True))
    def holds(spec):
        if (verdict := checked(spec)).passed:
            oracle = Oracle(spec)
            assert verdict.max_steps >= oracle.most()
            assert all(
                verdict.bounds.entries[n] >= oracle.most(n) for n in spec["nodes"]
            )
            inexact.append(not verdict.bounds.exact)

    holds()
    assert sum(inexact) >= 50


class Adversary:
    """Plays one run with hostile bodies and events, and watches from the outside."""

    def __init__(self, spec, module, random):
        self.spec, self.module, self.random = spec, module, random
        self.approved = (
            {}
        )  # by gate field: the covered values, and the steps it has served
        self.acted = set()  # the keys under which a call may have had its effect
        self.calls, self.broken, self.granted, self.latest = (
            Counter(),
            [],
            Counter(),
            None,
        )

    def body(self, name):
        def call(state, key=None):
            self.calls[name] += 1
            if key is not None:
                self.watch(name, state, key)
            return self.behave(self.spec["nodes"][name], state, key)

        return call

    def watch(self, name, state, key):
        step = self.spec["nodes"][name]["irreversible"]
        if key in self.acted and not step["idempotent"]:
            self.broken.append(f"{name} was called twice under one key")
        for field in step["approval"]:
            covered, served = self.approved.get(field, (None, None))
            if covered is None or any(
                getattr(state, k) != v for k, v in covered.items()
            ):
                self.broken.append(f"{name} was called without a standing {field}")
            elif name in served:
                self.broken.append(f"{name} used {field} twice")
        self.latest = key

    def behave(self, node, state, key):
        random, module = self.random, self.module
        if random.random() < 0.1:
            raise module.DidNotHappen
        self.acted.add(key)
        update = {field: random.randint(0, 3) for field in node.get("writes", ())}
        goto = random.choice(node["goto"]) if "goto" in node else None
        match random.randrange(18):
            case 0:
                raise RuntimeError
            case 1:
                update[random.choice([*self.spec["state"]])] = random.choice(
                    [True, 0, "", -9]
                )
            case 2:
                goto = random.choice([*self.spec["nodes"]])
            case 3:
                setattr(state, random.choice([*self.spec["state"]]), True)
            case 4:
                update = {field: module.Replace(0) for field in self.spec["state"]}
        return update if goto is None else module.Command(goto, update)

    def play(self):
        module, random = self.module, self.random
        nodes = SimpleNamespace(
            **{name: self.body(name) for name in self.spec["nodes"]}
        )
        run = module.start()
        for _ in range(300):
            before = run
            if run.status == "ready":
                run = next(module.stream(run, nodes))
            elif run.status == "in_doubt":
                run = self.resolve(run)
            else:
                run = self.send(run)
            self.observe(before, run)
            assert (run.version > before.version) == (run.rejected is None)
            if random.random() < 0.2:
                run = module.loads(module.dumps(run))
            if before.status in ("done", "failed"):
                assert run.visited == before.visited
                return run
        raise AssertionError("the run did not end")

    def resolve(self, run):
        happened = self.random.random() < 0.5
        retry = not happened and self.random.random() < 0.5
        if not happened:
            self.acted.discard(self.latest)
        self.granted[run.current] += retry
        return self.module.resolve(run, happened=happened, retry=retry)

    def send(self, run):
        random, node = self.random, self.spec["nodes"][run.current]
        event = random.choice(["approve"] * 4 + ["other", "other", "junk"])
        fields = random.choice([[], [], DATA[:1], DATA[1:], [*self.spec["state"]]])
        version = random.choice([None, run.version, run.version, run.version - 1])
        values = {field: random.randint(0, 3) for field in fields}
        later = self.module.step(run, event, values or None, version=version)
        assert later.rejected or version != run.version - 1
        if event == "approve" and "gate" in node and not later.rejected:
            covers = node["gate"].get("covers", DATA)
            seen = {k: values.get(k, getattr(run.state, k)) for k in covers}
            self.approved[node["gate"]["field"]] = seen, set()
        return later

    def observe(self, before, run):
        step = self.spec["nodes"][before.current].get("irreversible")
        moved = len(run.visited) > len(before.visited)
        if (
            step
            and moved
            and f"`{before.current}`" not in run.error
            and getattr(run.state, step["guard"])
        ):
            for field in step["approval"]:
                self.approved[field][1].add(before.current)
        for name in run.visited[len(before.visited) :]:
            if gate := self.spec["nodes"][name].get("gate"):
                self.approved.pop(gate["field"], None)


@pytest.fixture
def quiet():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


def test_hostile_bodies_and_events_cannot_break_what_was_proved(quiet):
    seen = Counter()

    @settings(max_examples=800)
    @given(specs(tidy=True), st.randoms(use_true_random=True))
    def holds(spec, random):
        # Building is the slow part, so few of the specs with no approval get that far.
        steps = (node.get("irreversible", {}) for node in spec["nodes"].values())
        wanted = any(step.get("approval") for step in steps) or random.random() < 0.1
        if not wanted or not (verdict := checked(spec)).passed:
            return
        module = install([verdict])
        for _ in range(25):
            adversary = Adversary(spec, module, random)
            run = adversary.play()
            assert not adversary.broken
            assert len(run.visited) <= verdict.max_steps
            assert run.state.why == run.error
            for name, calls in adversary.calls.items():
                node = spec["nodes"][name]
                entries = verdict.bounds.entries[name] + adversary.granted[name]
                assert calls <= entries * node.get("retry", {}).get("attempts", 1)
                seen["approved effects"] += bool(
                    node.get("irreversible", {}).get("approval")
                )
            seen["at the bound"] += len(run.visited) == verdict.max_steps
            seen[run.status] += 1

    holds()
    assert len(seen) == 4 and min(seen.values()) >= 50, seen
