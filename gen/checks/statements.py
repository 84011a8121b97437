"""The user's own rules in words, as `gen check` and the design sheet report them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, assert_never

from gen.analysis.facts import Facts, callees_of
from gen.analysis.waits import endless_waits
from gen.checks.promises import EXACT_DECIMALS, Promise, Status, joined, promises
from gen.checks.verdict import RuleResult, Verdict
from gen.model.graph import Graph
from gen.model.rules import Always, Eventually, Moments, Never, UserRule

Quote = Callable[[str], str]

_ENFORCED = "the generated code refuses a start, or a write by a body or an event, that breaks it"
_VERBS = {"entered": "entered", "done": "done", "event": "accepted"}


class Statement(NamedTuple):
    name: str
    called: str | None  # the called graph whose rule it is
    status: Status
    words: str
    notes: str


def results(verdict: Verdict) -> list[Promise]:
    """The four promises, then the user's rules in the same form."""
    found = promises(verdict)
    for rule in statements(verdict, "`{}`".format):
        where = f" in each call of `{rule.called}`" if rule.called else ""
        notes = f" ({rule.notes})" if rule.notes else ""
        claim = f"the rule `{rule.name}`{where}"
        found.append(Promise(claim, rule.status, rule.words + notes))
    return found


def statements(verdict: Verdict, quote: Quote) -> Iterator[Statement]:
    """Its own rules, then those of the graphs that it calls. `quote` marks code in `words`."""
    callees = (x for x in verdict.callees if x.graph is not verdict.graph)
    stoppable = _called_side_by_side(verdict.facts)
    for own in (verdict, *callees):
        called = None if own is verdict else own.graph.name
        can_linger = bool(own.rules and own.passed and endless_waits(own.facts))
        for result in own.rules:
            words = _in_words(own.graph, result.rule, quote)
            stops = ["another item or branch failed"] * (called in stoppable)
            stops += ["the run is cancelled"] * bool(called and verdict.graph.on_cancel)
            notes = joined(list(_notes(own, result, can_linger, stops)))
            yield Statement(result.rule.name, called, result.status, words, notes)


def _called_side_by_side(facts: Facts) -> set[str]:
    """The graphs that run under an `each` or a `parallel`, at any depth."""
    found: set[str] = set()
    for graph in facts.graphs.values():
        for node, call in graph.calls_by_node:
            name = call.graph.name
            if node.work is not call and name in facts.callees and name not in found:
                found.update((name, *callees_of(facts.callees[name], facts.callees)))
    return found


def _notes(
    verdict: Verdict, result: RuleResult, can_linger: bool, stops: list[str]
) -> Iterator[str]:
    """`stops` are what can stop a call of its graph."""
    rule, graph = result.rule, verdict.graph
    if result.status == "waived" and (waiver := graph.waiver(rule.name)):
        yield waiver.reason
    elif result.status != "proved":
        own = (f"see `{x.rule}`" for x in verdict.findings if x.user_rule == rule.name)
        yield next(own, "mend the errors first")
        return
    elif verdict.keeps_nodes:  # a saved run at one of those may hold anything
        yield f"for a run from `{graph.start}`"
    if result.is_vacuous:
        key = "at" if isinstance(rule, Always) else "after"
        yield f"it never applies, since no run reaches its `{key}`"
    if isinstance(rule, Always) and not rule.at:
        yield _ENFORCED
    if isinstance(rule, Eventually) and result.status == "proved" and can_linger:
        yield "a run that waits for ever does not end"
    if isinstance(rule, Eventually) and result.status == "proved" and stops:
        yield f"a call that is stopped, since {' or '.join(stops)}, does not end"
    if result.assumes_exact_decimals:
        yield EXACT_DECIMALS


def _in_words(graph: Graph, rule: UserRule, quote: Quote) -> str:
    def said(moments: Moments, verb: str = "is", between: str = " or ") -> str:
        by_kind: dict[str, list[str]] = {}
        for kind, (name, _), _ in moments:
            is_group = kind != "event" and name in graph.groups
            by_kind.setdefault(kind, []).append("a node in " * is_group + quote(name))
        parts = (f"{' or '.join(x)} {verb} {_VERBS[k]}" for k, x in by_kind.items())
        return between.join(parts)

    match rule:
        case Always():
            where = f"whenever {said(rule.at)}" if rule.at else "in every state"
            return f"{quote(rule.condition.text)} holds {where}"
        case Never():
            words = said(rule.never, "is never", " and ")
            words += f" until {said(rule.until)}" if rule.until else ""
        case Eventually():
            words = f"no run ends until {said(rule.eventually)}"
        case _:
            assert_never(rule)
    return f"after {said(rule.after)}, {words}" if rule.after else words
