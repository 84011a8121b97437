"""What to say of a key that is not the spec's: another tool's, or ours out of place."""

from collections.abc import Mapping
from typing import NamedTuple

from gen.spec.document import Scalar, Value
from gen.spec.schema import DEFINITIONS

# For each key of ours, what statecharts, Step Functions and their like call it.
# They are in lower case and without `_`, as `_folded` gives them.
_NAMES_ELSEWHERE = {
    "on_enter": ("entry", "onentry", "enter"),
    "on_exit": ("exit",),
    "start": ("initial", "initialstate", "startat", "entrypoint"),
    "nodes": ("states", "children", "substates"),
    "when": ("guard", "guards", "cond", "condition", "conditions", "if"),
    "to": ("target", "dest", "destination", "next"),
    "on_error": ("catch", "except", "onfailure"),
    "set": ("actions", "action", "assign"),
    "next": ("always", "choices", "target", "to"),
    "on": ("transitions",),
    "terminal": ("final", "end"),
    "state": ("context", "datamodel"),
    "doc": ("description", "comment"),
    "name": ("id",),
    "timeout": ("timeoutseconds",),
    "delay": ("seconds", "duration"),
    "until": ("timestamp", "at", "before", "unless"),
    "rules": ("invariants", "constraints", "assertions"),
    "attempts": ("maxattempts", "maximumattempts"),
    "backoff": ("intervalseconds", "initialinterval"),
    "max_backoff": ("maxdelayseconds", "maximuminterval"),
    "only": ("errorequals", "retryon"),
    "never": ("nonretryableerrortypes",),
    "parallel": ("branches",),
    "concurrency": ("maxconcurrency",),
}
_ON_A_ROW = "on a row of `on` or `next`"
# Where a key goes, for those that people put elsewhere.
_PLACES = {
    "on_enter": "on a node or a group",
    "on_exit": "on a node or a group",
    "after": "on a waiting node or a group",
    "on_error": "on a node, a group or the graph",
    "start": "beside `nodes`, on a group or the graph",
    "events": "at the top of the spec",
    "rules": "at the top of the spec",
    "timeout": "on a node that has a body, or on a branch",
    "when": _ON_A_ROW,
    "to": _ON_A_ROW,
    "set": f"{_ON_A_ROW}, or in `after`; a node has `on_enter` and `on_exit`",
    "reducer": "on a field of `state`",
}
_HELPS = {
    "async": "write the body as `async def`; the spec need not say so",
    "invoke": "a node runs the method of its name, or another graph with `call`",
    "ondone": "a node leaves by `next`, and a group by a move from a node inside it",
}
_HELPS_IN = {
    ("node", "guard"): f"a condition is `when`, {_ON_A_ROW}; "
    "the flag of a step is `irreversible: {guard: FIELD}`",
    ("after", "when"): "a timer has no `when`: lead it to a node whose `next` chooses",
    ("rule", "when"): "a condition goes under `always`, and its nodes under `at`",
    ("rule", "doc"): "a rule has no `doc`: write a `#` comment above it",
    ("rule", "allow"): "waive it at the top of the spec: `allow: {RULE_NAME: REASON}`",
    (
        "moment",
        "when",
    ): "a moment has no condition: use `{always: CONDITION, at: NODE}`",
    ("moment", "failed"): "name the node that its `on_error` leads to, as `entered`",
    ("irreversible", "when"): "write `approval: {field: FIELD, when: CONDITION}`",
    (
        "gate",
        "when",
    ): "that goes on the step: `approval: {field: FIELD, when: CONDITION}`",
    ("group", "timeout"): "a group's deadline is `after: {delay: 30m, to: NODE}`",
}
# By the value of `type`: the key that says it here, and how.
_TYPES = {
    "final": ("terminal", "write `terminal: success` or `terminal: failure`"),
    "succeed": ("terminal", "write `terminal: success`"),
    "fail": ("terminal", "write `terminal: failure`"),
    "wait": ("after", "write `after: {delay: 30m, to: NODE}`"),
    "choice": ("next", f"write `body: false`, and `when` {_ON_A_ROW}"),
    "map": ("each", "write `each: {in: FIELD}`"),
}
_HISTORY = (
    "history states are not supported",
    "note the place in a field with `on_enter`, and go back to it with `when` rows",
)
_REGIONS = (
    "parallel regions are not supported: a run is at one node at a time",
    "make each region a graph, and `call` it from a branch of `parallel`",
)


class Hint(NamedTuple):
    meant: str | None  # our key for it, which then counts as refused
    help: str


class Unsupported(NamedTuple):
    key: Scalar
    message: str
    help: str


def _folded(text: str) -> str:
    return text.lower().replace("_", "").replace("-", "")


def _word(value: Value) -> str:
    return _folded(value.text) if isinstance(value, Scalar) else ""


def ours_for(key: str) -> list[str]:
    """The keys of ours that another tool's key may stand for."""
    folded = _folded(key)
    return [ours for ours, theirs in _NAMES_ELSEWHERE.items() if folded in theirs]


def known_mistake(definition: str, key: str, value: Value) -> Hint | None:
    """The hint for a key that is no misspelling, so that none should be guessed."""
    allowed, folded = DEFINITIONS[definition]["properties"], _folded(key)
    candidates = ours_for(key)
    if help := _HELPS_IN.get((definition, key)) or _HELPS.get(folded):
        return Hint(None, help)
    if definition == "group" and key in DEFINITIONS["node"]["properties"]:
        return Hint(key, f"a group only holds nodes: put `{key}` on one inside it")
    if definition == "moment" and key in DEFINITIONS["rule"]["properties"]:
        return Hint(None, f"`{key}` is a key of the rule: put it beside this moment")
    if definition in ("node", "group") and folded == "type":
        plain = (None, "remove it: the other keys say what kind of node this is")
        return Hint(*_TYPES.get(_word(value), plain))
    if key in _PLACES and key != "to":
        return Hint(None, f"`{key}` goes {_PLACES[key]}")
    if ours := next((x for x in candidates if x in allowed), None):
        return Hint(ours, f"here that is called `{ours}`")
    if key not in DEFINITIONS["node"]["properties"]:
        for ours in filter(_PLACES.__contains__, candidates):
            return Hint(None, f"here that is `{ours}`, which goes {_PLACES[ours]}")
    return None


def unsupported(
    definition: str, entries: Mapping[str, tuple[Scalar, Value]]
) -> Unsupported | None:
    """The first key that asks for a history state or for parallel regions."""
    if definition not in ("graph", "group", "node", "branch"):
        return None
    for key, value in entries.values():
        folded = _folded(key.text)
        word = _word(value) if folded == "type" else folded
        if word in ("history", "deephistory", "shallowhistory"):
            return Unsupported(key, *_HISTORY)
        is_region = {
            "parallel": folded == "type" or definition in ("graph", "group"),
            "regions": True,
            "nodes": definition == "branch",
            "states": definition == "branch",
        }
        if is_region.get(word):
            return Unsupported(key, *_REGIONS)
    return None
