"""Every rule, as data. `gen/diagnostics/explanations/RULE.md` holds its long text."""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    summary: str
    waivable: bool = False
    severity: str = "error"


_READING = (
    Rule("syntax", "The file is not one YAML or JSON document."),
    Rule("duplicate-key", "A key appears twice in one mapping."),
    Rule("unknown-key", "A key means nothing where it stands."),
    Rule("bad-value", "A value is missing, or does not suit its key."),
    Rule("bad-name", "A name cannot be used in the generated code."),
    Rule("bad-type", "A type cannot be read, or does not suit its use."),
    Rule("bad-condition", "An expression is not allowed, or does not fit the types."),
    Rule("unknown-node", "A name is not one of the graph's nodes."),
    Rule("unknown-field", "A name is not one of the state's fields."),
    Rule("unsupported", "The spec combines features that cannot be combined safely."),
    Rule("too-large", "The spec is past a size limit."),
)
_DESIGN = (
    Rule("conflicting-exits", "A node has two exits."),
    Rule("dead-end", "A node has no exit."),
    Rule("missing-default", "A `next` list can fall through."),
    Rule("shadowed-edge", "An earlier row or error class always matches first."),
    Rule("protected-field", "A `const` or owned field could be set by something else."),
    Rule("missing-guard", "An irreversible step has no guard flag."),
    Rule("parallel-write", "Concurrent work writes a field whose last write wins."),
    Rule("unreachable", "No path leads from the start to a node.", True),
    Rule("no-way-out", "No terminal can be reached from a node, but by failing.", True),
    Rule("unbounded-loop", "No limit bounds a loop.", True),
    Rule(
        "unbounded-wait",
        "No limit bounds a loop that takes an event on every turn.",
        True,
    ),
    Rule("no-failure-path", "A failure has nowhere to go.", True),
    Rule("missing-approval", "An irreversible step names no approval.", True),
    Rule("gate-bypass", "A path reaches a step without a standing approval.", True),
    Rule("stale-approval", "What was approved can change before the step.", True),
    Rule("repeated-effect", "A path returns to a finished step with no reset.", True),
    Rule("unsafe-key", "A step's `key` could drop or double its effect.", True),
    Rule("broken-rule", "A run can break one of the spec's own rules.", True),
    Rule("unproved-rule", "One of the spec's own rules could not be decided.", True),
    Rule("dead-row", "No run can take a row.", True, "warning"),
    Rule(
        "never-fires",
        "A deadline, an event or an `on_cancel` cannot act where it seems to.",
        True,
        "warning",
    ),
    Rule("unused-waiver", "A waiver excuses nothing.", severity="warning"),
    Rule("reserved-name", "Windows cannot hold a graph's files.", severity="warning"),
)
# Only `gen audit` reports these. In a spec, neither fault can be written.
_AUDIT = (
    Rule("undeclared-key", "LangGraph code uses a key that no schema declares."),
    Rule(
        "undefined-name", "LangGraph code names a body or router that does not exist."
    ),
)

RULES = {rule.name: rule for rule in _READING + _DESIGN + _AUDIT}
SPEC_RULES = tuple(rule.name for rule in _READING + _DESIGN)
# What `gen audit` looks for. A comment can waive any of them.
AUDITED = (
    *("unbounded-loop", "repeated-effect", "undeclared-key", "parallel-write"),
    *("unknown-node", "undefined-name", "unreachable"),
)
# After a finding of one of these, the graph may not be what the author meant.
READING = frozenset(rule.name for rule in _READING)
WAIVABLE = tuple(rule.name for rule in _DESIGN if rule.waivable)
