"""The keys of a spec, as a JSON Schema. The reader takes its keys from here."""

from typing import Any

from gen.diagnostics.rules import RULES, SPEC_RULES, WAIVABLE
from gen.spec import limits

Schema = dict[str, Any]

REDUCERS = ("last", "add", "merge", "const")

# Each kind of the user's rules, with the other keys that it takes.
RULE_KINDS = {"never": ("after", "until"), "eventually": ("after",), "always": ("at",)}
OF_USER_RULES = ("broken-rule", "unproved-rule")  # waived by the name of the rule
ALLOWABLE = tuple(rule for rule in WAIVABLE if rule not in OF_USER_RULES)

FLAGS = {"true": True, "yes": True, "on": True}
FLAGS |= {"false": False, "no": False, "off": False}

_NULL: Schema = {"type": "null"}
# An editor reads an unquoted `1` or `true` as a number or a bool; to gen they are names.
_TEXT: Schema = {"type": ["string", "number", "boolean"], "minLength": 1}
_TEXT_OR_NULL: Schema = _TEXT | {"type": [*_TEXT["type"], "null"]}
_TYPE_TEXT: Schema = {"type": "string", "minLength": 1}
_EXPRESSION: Schema = _TEXT_OR_NULL | {"pattern": "\\S"}
# An identifier, loosely: any character beyond ASCII passes for a letter.
_NAME = r"(?![0-9])([A-Za-z0-9_]|[^\x00-\x7f])+"
_DOTTED = f"{_NAME}(\\.{_NAME})*"
_IMPORT: Schema = {"type": "string", "pattern": f"^\\s*{_DOTTED}:{_DOTTED}\\s*$"}
DURATION = r"([0-9]{1,20}(\.[0-9]{1,6})?)(ms|s|m|h|d)"
_DURATION: Schema = {"type": "string", "pattern": f"^{DURATION}$"}
_FIELD: Schema = {"type": "string", "pattern": f"^{_NAME}$"}
_CLASS = _IMPORT | {"pattern": f"^(\\s*{_DOTTED}:{_DOTTED}\\s*|{_NAME})$"}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _either(*options: Schema) -> Schema:
    return {"anyOf": list(options)}


def _one_or_list(item: Schema, least: int = 0) -> Schema:
    """A list, or one item alone."""
    items = {"type": "array", "items": item, "minItems": least}
    return _either(item, items) if least else _either(item, items, _NULL)


def _mapping(value: Schema, least: int = 0) -> Schema:
    """A mapping whose keys are the user's names."""
    mapping = {"type": ["object", "null"], "additionalProperties": value}
    return mapping | {"type": "object", "minProperties": least} if least else mapping


def _flag(*values: bool) -> Schema:
    """An editor reads `no` and `off` as text. The reader takes them in any case."""
    words = (word for word, value in FLAGS.items() if value in values)
    cased = "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in words)
    return _either({"enum": [*values]}, {"type": "string", "pattern": f"^({cased})$"})


def _number(type_: str, least: int, most: int) -> Schema:
    grouped = {"type": "string", "pattern": "^\\+?[1-9][0-9]*(_[0-9]+)+$"}  # `1_000`
    return _either({"type": type_, "minimum": least, "maximum": most}, grouped)


def _object(keys: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    properties = {
        # Draft 7 ignores the siblings of a `$ref`, so wrap it to keep the description.
        key: {"description": text, **({"allOf": [value]} if "$ref" in value else value)}
        for key, (value, text) in keys.items()
    }
    table = {"type": "object", "properties": properties, "additionalProperties": False}
    return table | {"required": list(required)} if required else table


_NAMES = _one_or_list(_TEXT)
_FLAG = _flag(True, False)
_DOC = (_TEXT_OR_NULL | {"minLength": 0}, "Free text, carried into the output.")
_TYPE = (_TYPE_TEXT, "Such as str, Decimal, list[int], Face or Finding | None.")
_DEFAULT: tuple[Schema, str] = ({}, "The value to start with, if none is given.")
_TO = (_TEXT, "The node that this row leads to.")
_WHEN = (_EXPRESSION, "A Python expression over the fields: take the row if it holds.")
_WRITES = (_NAMES, "The only fields that the body may update.")
_WAS = (
    _one_or_list(_TEXT_OR_NULL),
    "Its earlier name, or a list from the oldest. Saved runs follow it.",
)
_RETRY = (_ref("retry"), "Call a failing body again.")
_TIMEOUT = (
    _DURATION | {"not": {"pattern": "^[0.]+[a-z]"}},
    "How long one attempt of the body may take, such as 60s.",
)
_CALL = (_ref("call"), "Run another graph in place of a body.")
_BACKOFF = _either(_number("number", 0, limits.BACKOFF_SECONDS), _DURATION)
_EVENT = _either(_one_or_list(_either(_TEXT, _ref("event_row")), least=1), _NULL)
_VALUES = _mapping(_either(_TYPE_TEXT, _ref("record_field")))
_NODES = _mapping(
    {"if": {"required": ["nodes"]}, "then": _ref("group"), "else": _ref("node")},
    least=1,
) | {"maxProperties": limits.NODES}
_ON_ERROR = _either(
    _TEXT, _mapping(_TEXT, least=1) | {"required": ["else"], "propertyNames": _CLASS}
)
_LIST_OF_EXPRESSIONS: Schema = {"type": "array", "items": _EXPRESSION}
_ASSIGNMENTS = _mapping(_either(_EXPRESSION, _LIST_OF_EXPRESSIONS, {"enum": ["", {}]}))
_SET = (_ASSIGNMENTS, "For each field, an expression for the value that it takes.")
_ON_ENTER = (_ASSIGNMENTS, "Fields to assign on entering, each with an expression.")
_ON_EXIT = (_ASSIGNMENTS, "Fields to assign on leaving, each with an expression.")
_MOMENTS = _one_or_list(_either(_TEXT, _ref("moment")), least=1)
_ENTRY = {"allOf": [_ref("moment")], "required": ["entered"]}
_REASON = _TEXT | {"pattern": "\\S"}
_RULES = _mapping(_ref("rule")) | {
    "propertyNames": {"pattern": "\\S", "not": {"enum": [*SPEC_RULES]}},
    "maxProperties": limits.RULES,
}
_WAIVERS = _mapping(_REASON) | {
    "properties": {x: _REASON | {"description": RULES[x].summary} for x in ALLOWABLE},
    "propertyNames": {"not": {"enum": [x for x in SPEC_RULES if x not in ALLOWABLE]}},
}

DEFINITIONS: dict[str, Schema] = {
    "graph": _object(
        {
            "$schema": ({}, "Where an editor finds this schema."),
            "name": (_TEXT_OR_NULL, "The module's name. By default, the file's stem."),
            "doc": _DOC,
            "kind": (
                {"enum": ["workflow", "machine"]},
                "In a machine no node has a body. By default, workflow.",
            ),
            "version": (
                _number("integer", 1, limits.VERSION),
                "Code built from a lower version refuses to move a run. By default, 1.",
            ),
            "migrate": (
                _mapping(_IMPORT) | {"propertyNames": {"pattern": "^[1-9][0-9]*$"}},
                "For each version, a function from its saved fields to the next one's.",
            ),
            "types": (_mapping(_ref("type")), "Literals, records and imported types."),
            "state": (
                _mapping(_either(_TYPE_TEXT, _ref("field"))),
                "The fields. `name: str` is short for `name: {type: str}`.",
            ),
            "events": (_mapping(_VALUES), "The values that each event carries."),
            "start": (_TEXT, "The first node."),
            "nodes": (_NODES, "The nodes, by name."),
            "on": (_mapping(_EVENT), "Events that every waiting node accepts."),
            "on_error": (_ON_ERROR, "Where a failed node leads."),
            "on_cancel": (_TEXT, "Where a run goes when it is cancelled."),
            "error_field": (_TEXT, "A str field that mirrors the run's error."),
            "rules": (_RULES, "Rules of your own for the checker to prove, by name."),
            "allow": (_WAIVERS, "Rules waived for the whole graph, with reasons."),
        },
        "start",
        "nodes",
    )
    | {"patternProperties": {"^x-": {"description": "Ignored: a place for anchors."}}}
    # With no rules of the user's, every name under `allow` is one of ours.
    | {"if": {"required": ["rules"]}, "else": {"properties": {"allow": _ref("allow")}}},
    "rule": _object(
        {
            "never": (_MOMENTS, "What must not happen. A bare name means entered."),
            "eventually": (_MOMENTS, "What must happen before the run ends."),
            "always": (
                _EXPRESSION,
                "A Python expression over the fields that must hold.",
            ),
            "after": (_MOMENTS, "From when the rule applies. By default, the start."),
            "until": (_MOMENTS, "What lifts a `never`. By default, nothing does."),
            "at": (
                _one_or_list(_either(_TEXT, _ENTRY), least=1),
                "The nodes on entering which `always` holds. By default, every state.",
            ),
        }
    )
    | {
        "oneOf": [
            {"required": [kind], "propertyNames": {"enum": [kind, *others]}}
            for kind, others in RULE_KINDS.items()
        ]
    },
    "moment": _object(
        {
            "entered": (_TEXT, "The run enters this node, or any node of this group."),
            "done": (_TEXT, "The work of this node succeeds."),
            "event": (_TEXT, "The run accepts this event."),
        }
    )
    | {"minProperties": 1, "maxProperties": 1},
    "type": _either(
        {"type": "array", "items": _TEXT_OR_NULL | {"minLength": 0}, "minItems": 1},
        _IMPORT,
        _ref("import"),
        _VALUES | {"type": "object", "not": {"required": ["import"]}},
    ),
    "import": _object(
        {
            "import": (_IMPORT, "The class, as module:name."),
            "dump": (_IMPORT, "A function from a value to JSON data."),
            "load": (_IMPORT, "A function from that JSON data back to the value."),
        },
        "import",
    )
    | {"dependencies": {"dump": ["load"], "load": ["dump"]}},
    "record_field": _object({"type": _TYPE, "default": _DEFAULT, "doc": _DOC}, "type"),
    "field": _object(
        {
            "type": _TYPE,
            "reducer": (
                _either({"enum": list(REDUCERS)}, _IMPORT),
                "What a write does: last, add, merge, const or module:function.",
            ),
            "default": _DEFAULT,
            "doc": _DOC,
            "was": _WAS,
        },
        "type",
    ),
    "node": _object(
        {
            "doc": _DOC,
            "next": (
                _one_or_list(_either(_TEXT, _ref("next_row")), least=1),
                "Exit: the next node, or rows of which the first that holds is taken.",
            ),
            "goto": (
                _one_or_list(_TEXT, least=1),
                "Exit: the nodes that the body's Command may choose.",
            ),
            "on": (_mapping(_EVENT), "Exit: wait for one of these events."),
            "terminal": ({"enum": ["success", "failure"]}, "Exit: the run ends here."),
            "after": (_ref("after"), "Wait, and move when the time is up."),
            "on_enter": _ON_ENTER,
            "on_exit": _ON_EXIT,
            "writes": _WRITES,
            "body": (_FLAG, "False for a branch point or a terminal with no work."),
            "on_error": (_ON_ERROR, "Where a failure of this node leads."),
            "retry": _RETRY,
            "timeout": _TIMEOUT,
            "limit": (_ref("limit"), "How often the node may be entered."),
            "gate": (_ref("gate"), "Makes this waiting node an approval."),
            "irreversible": (
                _either(_ref("irreversible"), _flag(False)),
                "The body must not happen twice.",
            ),
            "parallel": (
                _mapping(_ref("branch"), least=1),
                "Branches that run concurrently.",
            ),
            "each": (_ref("each"), "Do the work once for each item of a list."),
            "call": _CALL,
            "allow": (_ref("allow"), "Rules waived for this node, with reasons."),
            "was": _WAS,
        }
    ),
    "group": _object(
        {
            "doc": _DOC,
            "nodes": (_NODES, "The nodes in this group, by name."),
            "start": (_TEXT, "Where a move to the group goes. By default, its first."),
            "on": (_mapping(_EVENT), "Events that every waiting node in it accepts."),
            "after": (_ref("after"), "A deadline, from entering the group."),
            "on_error": (_ON_ERROR, "Where a failed node in it leads."),
            "on_enter": _ON_ENTER,
            "on_exit": _ON_EXIT,
            "was": _WAS,
        },
        "nodes",
    ),
    "next_row": _object({"to": _TO, "when": _WHEN, "set": _SET}, "to"),
    "event_row": _object(
        {
            "to": (
                _TEXT,
                "The node that this row leads to. Without it, the run stays.",
            ),
            "when": _WHEN,
            "writes": (_NAMES, "Fields the event may carry."),
            "set": _SET,
        }
    ),
    "after": _object(
        {
            "delay": (
                _either(_one_or_list(_DURATION, least=1), _FIELD),
                "A duration such as 30m, a timedelta field, or a duration for each entry.",
            ),
            "until": (_TEXT, "A datetime field, in place of a delay."),
            "to": (_TEXT, "Where the run goes when the time is up."),
            "set": _SET,
        },
        "to",
    )
    | {"oneOf": [{"required": ["delay"]}, {"required": ["until"]}]},
    "retry": _object(
        {
            "attempts": (
                _number("integer", 1, limits.ATTEMPTS),
                "The most calls in all.",
            ),
            "backoff": (
                _BACKOFF,
                "The wait before the second call, doubled for each one after it.",
            ),
            "max_backoff": (_BACKOFF, "The longest wait: seconds, or such as 5m."),
            "jitter": (_FLAG, "Shorten each wait by a random part."),
            "only": (_one_or_list(_CLASS, least=1), "The only exceptions to retry."),
            "never": (
                _either(_CLASS, {"type": "array", "items": _CLASS}),
                "Exceptions not to retry: module:Class, or a builtin's name.",
            ),
        },
        "attempts",
    ),
    "limit": _object(
        {
            "max": (
                _either(_number("integer", 1, limits.ENTRIES), _FIELD),
                "The most entries: a number, or a const int field.",
            ),
            "else": (_TEXT, "Where a move goes that would exceed the limit."),
            "counter": (_TEXT, "An int field that mirrors the count."),
            "reset": (_NAMES, "Other nodes whose entry zeroes the count."),
        },
        "max",
        "else",
    ),
    "gate": _object(
        {
            "field": (_TEXT, "The bool field that only `approve` here sets true."),
            "covers": (_NAMES, "The fields signed off. By default, all not owned."),
        },
        "field",
    ),
    "irreversible": _object(
        {
            "guard": (_TEXT, "The bool field that becomes true once the step is done."),
            "approval": (
                _one_or_list(_either(_TEXT, _ref("approval"))),
                "The gate fields that must all stand.",
            ),
            "idempotent": (_FLAG, "The receiver drops repeats by key."),
            "reset": (_NAMES, "Nodes whose entry clears the guard for a new key."),
            "key": (
                _either(_EXPRESSION, _LIST_OF_EXPRESSIONS),
                "An expression that the idempotency key comes from, instead of the run.",
            ),
        },
        "guard",
    ),
    "approval": _object(
        {
            "field": (_TEXT, "The gate field that must stand."),
            "when": (
                _EXPRESSION,
                "A Python expression: it is needed only if this holds.",
            ),
        },
        "field",
    ),
    "branch": _object(
        {
            "doc": _DOC,
            "writes": _WRITES,
            "retry": _RETRY,
            "timeout": _TIMEOUT,
            "call": _CALL,
        }
    )
    | {"type": ["object", "null"]},
    "each": _object(
        {
            "in": (_TEXT, "The list field."),
            "concurrency": (
                _number("integer", 1, limits.CONCURRENCY),
                "The most items at once. By default, 8.",
            ),
        },
        "in",
    ),
    "call": _object(
        {
            "graph": (_TEXT, "The name of the graph to run."),
            "input": (_mapping(_EXPRESSION), "For each child field, an expression."),
            "output": (_mapping(_TEXT), "For each parent field, a child field."),
        },
        "graph",
    ),
    "allow": _object({rule: (_REASON, RULES[rule].summary) for rule in ALLOWABLE})
    | {"type": ["object", "null"]},
}


def json_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "gen spec",
        "description": "A workflow or a state machine for gen.",
        **DEFINITIONS["graph"],
        "definitions": {k: v for k, v in DEFINITIONS.items() if k != "graph"},
    }
