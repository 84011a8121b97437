"""`broken-rule` and `unproved-rule`: the user's own rules hold on every run."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache, partial

from gen.analysis.monitors import Monitor, Now, finishing, matching
from gen.analysis.values.control import FAULT, Until, Watch
from gen.analysis.values.examples import Route
from gen.analysis.values.moves import Assume, Move, Update
from gen.analysis.values.prover import ADVICE, IMPOSSIBLE, TRIGGERS, Prover
from gen.analysis.values.system import System
from gen.analysis.values.terms import negated
from gen.checks.routes import with_route
from gen.checks.verdict import RuleResult, WaiverUse, unless_waived
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph
from gen.model.rules import (
    Always,
    Eventually,
    Moment,
    Moments,
    Never,
    UserRule,
    invariants,
)
from gen.names import listing

Outcomes = Iterator[tuple[Move, Hashable]]


class _InOrder:
    """Watches a `never` or an `eventually`. It remembers whether the rule is open."""

    def __init__(self, rule: Never | Eventually) -> None:
        self.monitor = Monitor(rule)
        self.start = self.monitor.starts_open

    def after(self, is_open: bool, move: Move) -> Outcomes:
        for index, now in enumerate(move.moments):
            if self.monitor.is_broken(is_open, now):
                yield replace(move, moments=move.moments[: index + 1]), FAULT
                return
            is_open = self.monitor.is_open_after(is_open, now)
        ends_owing = is_open and self.monitor.must_close and move.place is None
        yield move, FAULT if ends_owing else is_open


class _AtNodes:
    start = None

    def __init__(self, system: System, rule: Always) -> None:
        self.nodes = matching(rule.at)
        self.broken = negated(system.holds(rule)), rule.condition.text

    def after(self, _: None, move: Move) -> Outcomes:
        if ("entered", move.entered) in self.nodes:
            yield move.then(*self.broken), FAULT
        yield move, None


class _InEveryState:
    start = None

    def __init__(self, system: System, rule: Always) -> None:
        self.system, self.rule, self.reads = system, rule, rule.condition.reads

    def after(self, _: None, move: Move) -> Outcomes:
        for index, op in enumerate(move.ops):
            if not isinstance(op, Update) or self.rule.name in op.tested:
                continue
            if not self.reads.isdisjoint(op.fields):
                # The first move to break it began with it true, which helps the proof.
                was = [Assume(self.system.holds(self.rule))] if move.source else []
                now = Assume(
                    negated(self.system.holds(self.rule)), self.rule.condition.text
                )
                before, rest = move.ops[: index + 1], move.ops[index + 1 :]
                yield replace(move, ops=(*was, *before, now, *rest), blamed=op), FAULT
        yield move, None


def _watch(system: System, rule: UserRule) -> Watch:
    if not isinstance(rule, Always):
        return _InOrder(rule)
    return _AtNodes(system, rule) if rule.at else _InEveryState(system, rule)


def check_rules(prover: Prover) -> Iterator[Finding | WaiverUse | RuleResult]:
    graph = prover.facts.graph
    if (tested := invariants(graph.rules.values())) and not _can_start(prover):
        yield unless_waived(graph, _no_start(graph, tested))
    can_happen = cache(partial(_can_happen, prover))
    for name, rule in graph.rules.items():
        found = prover.find(_watch(prover.system, rule), f"the rule {name}")
        if found is IMPOSSIBLE:
            decimals = prover.system.translator.uses_decimal_arithmetic
            assumes = decimals and prover.used_values
            trigger = matching(rule.at if isinstance(rule, Always) else rule.after)
            is_vacuous = bool(trigger) and not can_happen(trigger)
            yield RuleResult(rule, "proved", assumes, is_vacuous)
        elif waiver := graph.waiver(name):
            yield from (WaiverUse(waiver), RuleResult(rule, "waived"))
        elif isinstance(found, Route):
            yield from (_broken(graph, rule, found), RuleResult(rule, "broken"))
        else:
            yield from (_unproved(graph, rule), RuleResult(rule, "unproved"))


def _can_start(prover: Prover) -> bool:
    starts = Until(lambda move: move.kind == "start")
    return prover.find(starts, ADVICE) is not IMPOSSIBLE


def _can_happen(prover: Prover, wanted: Now) -> bool:
    """False only if no run has any of these moments."""
    meets = Until(lambda move: any(wanted & now for now in move.moments))
    return prover.find(meets, TRIGGERS) is not IMPOSSIBLE


def _no_start(graph: Graph, rules: list[Always]) -> Finding:
    """Every rule is then proved, of no run at all."""
    names = listing([rule.name for rule in rules], "or")
    message = f"no run can start, since every starting state breaks {names}"
    help = "a field that only the graph writes starts at its default; to test it later, use `at`"
    finding = graph.finding("unreachable", rules[0].span, message, help, graph.start)
    return replace(finding, only_warns=True)


def _broken(graph: Graph, rule: UserRule, route: Route) -> Finding:
    last, path = route.moves[-1], route.path
    is_first = isinstance(rule, Never) and not last.moments[1:]
    if is_first and last.kind == "work" and last.to:
        path = path[:-1]  # it broke as the work was done
    how, help = _explain(graph, rule, route, path[-1])
    message = f"the rule `{rule.name}` can be broken: {how}"
    finding = graph.finding("broken-rule", rule.span, message, help, path[-1])
    return replace(with_route(finding, route), path=path, user_rule=rule.name)


def _explain(graph: Graph, rule: UserRule, route: Route, node: str) -> tuple[str, str]:
    """How the route breaks the rule, and what to do about it."""
    if isinstance(rule, Always):
        text, last = rule.condition.text, route.moves[-1]
        if rule.at:
            help = (
                "change the edge that leads there, or test this in a `when` on the way"
            )
            return f"`{text}` may not hold at `{node}`", help
        assert last.blamed is not None
        fields = listing([x for x in last.blamed.fields if x in rule.reads])
        if last.blamed.cause in ("owned", "work"):
            help = "reword the rule: only the graph sets a gate, a guard or a counter"
            return f"`{text}` can be false once the graph sets {fields}", help
        help = "test the new value in a `when` before it is assigned"
        return (
            f"`{last.blamed.cause}` can give {fields} a value that makes `{text}` false",
            help,
        )
    moments = [now for move in route.moves for now in move.moments]
    # The moment that last opened the rule. One that breaks a `never` comes too late.
    earlier = moments[:-1] if isinstance(rule, Never) else moments
    opened = next(
        filter(None, (_among(rule.after, x) for x in reversed(earlier))), None
    )
    since = f" after {_words(opened, 'is')}" if opened else ""
    if isinstance(rule, Eventually):
        owed = _any_of(rule.eventually)
        help = f"lead this path on until {owed}"
        failed = [x.source for x in route.moves if x.kind == "error" and x.source]
        if failed and _among(rule.eventually, finishing(graph.nodes[failed[-1]])):
            attempt = f"if trying it is enough, write `{{entered: {failed[-1]}}}`"
            help = f"`{failed[-1]}` failed here, as any body may: {attempt}"
        return f"a run can end at `{node}`{since}, before {owed}", help
    forbidden = _among(rule.never, moments[-1])
    assert forbidden is not None
    until = f"{',' if since else ''} before {_any_of(rule.until)}" if rule.until else ""
    help = "change an edge of this path, or test a flag on it in a `when`"
    return f"{_words(forbidden, 'can be')}{since}{until}", help


def _among(moments: Moments, now: Now) -> Moment | None:
    return next((x for x in moments if not matching((x,)).isdisjoint(now)), None)


def _words(moment: Moment, verb: str) -> str:
    what = "accepted" if moment.kind == "event" else moment.kind
    return f"`{moment.written.name}` {verb} {what}"


def _any_of(moments: Moments) -> str:
    if len(kinds := {x.kind for x in moments}) == 1:
        names = listing([x.written.name for x in moments], "or")
        return f"{names} is {'accepted' if 'event' in kinds else kinds.pop()}"
    return " or ".join(_words(moment, "is") for moment in moments)


def _unproved(graph: Graph, rule: UserRule) -> Finding:
    message = f"the rule `{rule.name}` could not be decided within the checker's budget"
    help = (
        "test what it depends on in a `when` just before it matters; "
        f"or waive it: `allow: {{{rule.name}: REASON}}`"
    )
    finding = graph.finding("unproved-rule", rule.span, message, help)
    return replace(finding, user_rule=rule.name)
