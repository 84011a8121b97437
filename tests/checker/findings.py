"""The checker's findings on a random spec, in the terms of the search."""

import json
import os

from tests.checker.oracle import ENDLESS, UNATTENDED
from tests.support import check

CANCELS = int(os.environ.get("GEN_CANCELS", "3"))  # one spec in so many has `on_cancel`
APPROVALS = ("gate-bypass", "stale-approval")
ROUTES = (*APPROVALS, "repeated-effect")
LOOPS = ("unbounded-loop", "unbounded-wait")
_EXPECTED = (
    *ROUTES,
    *LOOPS,
    "broken-rule",
    "unproved-rule",
    "dead-row",
    "unused-waiver",
)


def checked(spec, child=None):
    """Each row that has a `when` begins a line, which is how `dead_rows` finds it."""
    texts = (json.dumps(x).replace('{"when"', '\n{"when"') for x in (spec, child) if x)
    verdicts, findings = check(*texts, file="graph.json")
    others = [(f.rule, f.message) for f in findings if f.rule not in _EXPECTED]
    assert not others, others
    return verdicts


def waiving(spec, names):
    return spec | {"allow": spec["allow"] | dict.fromkeys(names, "under test")}


def faults(findings):
    found = {(f.rule, x) for f in findings if f.rule in ROUTES for x in f.nodes}
    found |= {ENDLESS for f in findings if f.rule in LOOPS}
    return found | {UNATTENDED for f in findings if f.rule == "unbounded-loop"}


def dead_rows(spec, findings):
    rows = [*conditional_rows(spec)]
    return [rows[f.span.line - 2] for f in findings if f.rule == "dead-row"]


def conditional_rows(data):
    if isinstance(data, dict) and next(iter(data), None) == "when":
        yield data
    elif isinstance(data, (dict, list)):
        for part in data.values() if isinstance(data, dict) else data:
            yield from conditional_rows(part)


def too_low(bounds, most):
    """The nodes that a run enters more often than `bounds` says. None stands for all."""
    claims = {None: bounds.max_steps} | bounds.entries
    return [k for k, claim in claims.items() if claim is not None and claim < most[k]]
