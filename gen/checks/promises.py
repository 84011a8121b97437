"""The four promises, and the evidence for each, in words."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from gen.analysis.facts import Facts
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Ref
from gen.diagnostics.rules import RULES
from gen.names import listing

_MOST_SHOWN = 8
_NO_STEPS = "there is no irreversible step"


class Promise(NamedTuple):
    claim: str
    status: Literal["proved", "waived", "broken", "unproved"]
    evidence: str


def promises(verdict: Verdict) -> list[Promise]:
    return [_promise(verdict, *definition) for definition in _PROMISES]


def _promise(
    verdict: Verdict,
    claim: str,
    rules: tuple[str, ...],
    evidence: Callable[[Facts], list[str]],
) -> Promise:
    errors = list(dict.fromkeys(f.rule for f in verdict.findings if f.is_error))
    if broken := [rule for rule in errors if rule in rules]:
        return Promise(claim, "broken", f"see {listing(broken)}")
    # Every proof rests on a spec that reads whole and keeps its owned fields to itself.
    if blocking := [rule for rule in errors if not RULES[rule].waivable]:
        return Promise(claim, "unproved", f"mend {listing(blocking)} first")
    waivers = [w for w in verdict.graph.waivers if w.rule in rules]
    if waivers := [w for w in waivers if w in verdict.excused]:
        reasons = [
            f"`{w.rule}`{f' at `{w.node}`' if w.node else ''}: {w.reason}"
            for w in waivers
        ]
        return Promise(claim, "waived", _joined(reasons))
    if "unbounded-loop" in rules and verdict.endless_calls:
        called = listing(verdict.endless_calls)
        return Promise(claim, "unproved", f"it calls {called}, which may never end")
    return Promise(claim, "proved", _joined(evidence(verdict.facts)))


def _joined(parts: list[str]) -> str:
    more = [f"and {len(parts) - _MOST_SHOWN} more"] if parts[_MOST_SHOWN:] else []
    return "; ".join(parts[:_MOST_SHOWN] + more)


def _guards(facts: Facts) -> list[str]:
    guards = (owner for owner in facts.graph.owners if owner.role == "guard")
    return [f"`{g.node}` is guarded by `{g.field.name}`" for g in guards] or [_NO_STEPS]


def _limits(facts: Facts) -> list[str]:
    found = []
    for name, node in facts.graph.nodes.items():
        if (limit := node.limit) is not None:
            most = f"`{limit.max.name}`" if isinstance(limit.max, Ref) else limit.max
            times = "once" if most == 1 else f"{most} times"
            resets = listing([ref.name for ref in limit.reset], "or")
            per = f" for each entry of {resets}" if resets else ""
            then = f"then `{limit.otherwise.name}`"
            found.append(f"`{name}` is entered at most {times}{per}, {then}")
    return found or ["there is no loop"]


def _failure(facts: Facts) -> list[str]:
    nodes = facts.graph.nodes.values()
    ends = listing([node.name for node in nodes if node.terminal == "failure"], "or")
    targets = {e.to.name: None for node in nodes for e in facts.error_edges(node)}
    found = [f"a run can end failed at {ends}"] if ends else []
    if targets:
        found.append(f"a failing node leads to {listing(list(targets), 'or')}")
    return found or ["no node has a body that could fail"]


def _approvals(facts: Facts) -> list[str]:
    found, needed = [], set()
    for name, node in facts.graph.nodes.items():
        for field, _ in node.irreversible.approval if node.irreversible else ():
            needed.add(field)
            owner = facts.graph.owned.get(field)
            if owner is not None and owner.role == "gate":
                sets = f"which only `approve` at `{owner.node}` sets"
                found.append(f"every path to `{name}` needs `{field}`, {sets}")
    idle = [
        f"only `approve` at `{g.node}` sets `{g.field.name}`, but no step needs it"
        for g in facts.graph.owners
        if g.role == "gate" and g.field.name not in needed
    ]
    return [*idle, *found] or ["no step needs an approval"]


_PROMISES = (
    (
        "every irreversible step has a guard flag",
        ("missing-guard", "repeated-effect"),
        _guards,
    ),
    ("every loop has a limit", ("unbounded-loop", "unbounded-wait"), _limits),
    ("failure has its own terminal", ("no-failure-path",), _failure),
    (
        "approval is a state field that only a person sets",
        ("missing-approval", "gate-bypass", "stale-approval"),
        _approvals,
    ),
)


def length_in_words(verdict: Verdict) -> str:
    """What is known of `max_steps`."""
    bounds = verdict.bounds
    if bounds is None or not bounds.finite:
        return "no bound on the length of a run"
    if bounds.max_steps is None:
        return "every run ends, but its limits give no fixed number of steps"
    return (
        f"at most {bounds.max_steps} steps{'' if bounds.exact else ' (an upper bound)'}"
    )
