"""The keys of a spec, as a JSON Schema. The reader takes its keys from here."""

from typing import Any

from gen.diagnostics.rules import RULES, WAIVABLE
from gen.spec import limits

Schema = dict[str, Any]

REDUCERS = ("last", "add", "merge", "const")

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
_RETRY = (_ref("retry"), "Call a failing body again.")
_EVENT = _one_or_list(_either(_TEXT, _ref("event_row")), least=1)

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
            "types": (_mapping(_ref("type")), "Literals, records and imported types."),
            "state": (
                _mapping(_either(_TYPE_TEXT, _ref("field"))),
                "The fields. `name: str` is short for `name: {type: str}`.",
            ),
            "start": (_TEXT, "The first node."),
            "nodes": (
                _mapping(_ref("node"), least=1) | {"maxProperties": limits.NODES},
                "The nodes, by name.",
            ),
            "on": (_mapping(_EVENT), "Events that every waiting node accepts."),
            "on_error": (_TEXT, "Where a failed node leads."),
            "error_field": (_TEXT, "A str field that mirrors the run's error."),
            "allow": (_ref("allow"), "Rules waived for the whole graph, with reasons."),
        },
        "start",
        "nodes",
    )
    | {"patternProperties": {"^x-": {"description": "Ignored: a place for anchors."}}},
    "type": _either(
        {"type": "array", "items": _TEXT_OR_NULL | {"minLength": 0}, "minItems": 1},
        _IMPORT,
        _ref("import"),
        _mapping(_either(_TYPE_TEXT, _ref("record_field")))
        | {"type": "object", "not": {"required": ["import"]}},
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
            "writes": _WRITES,
            "body": (_FLAG, "False for a branch point or a terminal with no work."),
            "on_error": (_TEXT, "Where a failure of this node leads."),
            "retry": _RETRY,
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
            "call": (_ref("call"), "Run another graph in place of a body."),
            "allow": (_ref("allow"), "Rules waived for this node, with reasons."),
        }
    ),
    "next_row": _object({"to": _TO, "when": _WHEN}, "to"),
    "event_row": _object(
        {"to": _TO, "when": _WHEN, "writes": (_NAMES, "Fields the event may carry.")},
        "to",
    ),
    "retry": _object(
        {
            "attempts": (
                _number("integer", 1, limits.ATTEMPTS),
                "The most calls in all.",
            ),
            "backoff": (
                _number("number", 0, limits.BACKOFF_SECONDS),
                "Seconds before the second call, doubled for each one after it.",
            ),
        },
        "attempts",
    ),
    "limit": _object(
        {
            "max": (
                _either(
                    _number("integer", 1, limits.ENTRIES),
                    {"type": "string", "pattern": f"^{_NAME}$"},
                ),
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
            "approval": (_NAMES, "The gate fields that must all stand."),
            "idempotent": (_FLAG, "The receiver drops repeats by key."),
            "reset": (_NAMES, "Nodes whose entry clears the guard for a new key."),
        },
        "guard",
    ),
    "branch": _object({"doc": _DOC, "writes": _WRITES, "retry": _RETRY})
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
    "allow": _object(
        {rule: (_TEXT | {"pattern": "\\S"}, RULES[rule].summary) for rule in WAIVABLE}
    )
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
