"""Every key of the schema, with every sort of value: the schema and the reader agree."""

import copy
import json
import re
from functools import reduce
from operator import getitem
from random import Random

import jsonschema
import pytest

from gen.diagnostics.rules import READING
from gen.spec import limits
from gen.spec.schema import ALLOWABLE, DEFINITIONS, json_schema
from tests.sizes import cases
from tests.support import CAPSTONE, check, passed

# `x` names a node, a field and a called graph.
SPEC = {
    "types": {
        "R": {"a": {"type": "Any"}},
        "I": {"import": "m:C", "dump": "m:d", "load": "m:l"},
    },
    "state": {
        "x": {"type": "int", "reducer": "const"},
        "any": {"type": "Any"},
        "flag": "bool",
        "items": "list[int]",
    },
    "start": "x",
    "allow": {},
    "rules": {"r": {"never": {"entered": "x"}}},
    "nodes": {
        "x": {"next": "x"},
        "plain": {"next": [{"to": "x"}], "retry": {"attempts": 1}},
        "chooses": {"goto": "x"},
        "ends": {"terminal": "success"},
        "waits": {"on": {"e": {"to": "x"}}, "limit": {"max": 1, "else": "x"}},
        "gate": {"on": {"approve": "x"}, "gate": {"field": "flag"}},
        "step": {
            "next": "x",
            "irreversible": {"guard": "flag", "approval": {"field": "flag"}},
        },
        "holds": {"nodes": {"in": {"on": {"e": "x"}}}},
        "sleeps": {
            "after": {"delay": "1s", "to": "x"},
            "limit": {"max": 1, "else": "x"},
        },
        "forks": {"next": "x", "parallel": {"b": {}}},
        "maps": {"next": "x", "each": {"in": "items"}, "call": {"graph": "x"}},
    },
}
# Where the spec holds a mapping of each definition.
PLACES = {
    "graph": "",
    "import": "types I",
    "record_field": "types R a",
    "field": "state any",
    "node": "nodes plain",
    "next_row": "nodes plain next 0",
    "event_row": "nodes waits on e",
    "group": "nodes holds",
    "after": "nodes sleeps after",
    "retry": "nodes plain retry",
    "limit": "nodes waits limit",
    "gate": "nodes gate gate",
    "irreversible": "nodes step irreversible",
    "approval": "nodes step irreversible approval",
    "rule": "rules r",
    "moment": "rules r never",
    "branch": "nodes forks parallel b",
    "each": "nodes maps each",
    "call": "nodes maps call",
    "allow": "allow",
}
# The keys of a node that need a node of another sort.
NODE_FOR = {"goto": "chooses", "terminal": "ends", "on": "waits", "gate": "gate"}
NODE_FOR["after"] = "sleeps"
# The keys of a rule that need another.
BESIDE = {"after": {"never": "x"}, "until": {"never": "x"}, "at": {"always": "flag"}}

BOUNDS = (limits.ATTEMPTS, limits.BACKOFF_SECONDS, limits.CONCURRENCY, limits.ENTRIES)
SCALARS = [None, True, False, -1, 0, 1, 2.0, 1.5, 1e30, 10**30, *BOUNDS]
SCALARS += [bound + 1 for bound in BOUNDS]
SCALARS += ["", " ", "x", "no", "Yes", "false", "3", "a b", "int", "success"]
SCALARS += ["0s", "90s", "1.5h", "500ms", "-1s", "1w", "1h30m", "OSError"]
SCALARS += ["workflow", "last", "m:f", "m:", "1:2", "é.n:f.g"]
PARTS = [None, True, 1, "", "x", "int", "m:f", [], ["x"], [None], [[]], {}, {"to": "x"}]
VALUES = [*SCALARS, [], {}, {"import": "int"}, {"x": {"import": "int"}}]
VALUES += [["1s"], ["1s", "x"], {"else": "x"}, {"m:f": "x"}, {"m:f": "x", "else": "x"}]
VALUES += [{"entered": "x"}, [{"done": "x"}], {"entered": "x", "done": "x"}]
VALUES += [{"field": "flag"}, [{"field": "flag", "when": "x"}], {"when": "x"}]
VALUES += [{"r": {"always": "x", key: "x"}} for key in ("at", "after", "never")]
VALUES += [{name: {"never": "x"}} for name in ("never", "dead-end", " ")]
VALUES += [shape for part in PARTS for shape in ([part], {"x": part})]

VALIDATOR = jsonschema.Draft7Validator(json_schema())
KEYS = [(name, key) for name in PLACES for key in DEFINITIONS[name]["properties"]]
CHILD = "{name: x, kind: machine, state: {x: {type: int, default: 0}}, start: a, nodes: {a: {terminal: success}}}"
REFUSALS = {*READING, "dead-end", "missing-guard"}
# A schema judges a value alone. These refusals rest on the rest of the spec, or on
# parsing Python.
IN_CONTEXT = ("there is no", "needs a body", "` has no exit$", "its `on` is empty")
IN_CONTEXT += ("no `on` accepts", "not inherited", "not inside", "not a built-in")
IN_CONTEXT += ("no node accepts", "names `flag` twice")
NOT_A_TYPE_OR_EXPRESSION = (
    "is not an import path",
    "an expression is expected",
    "must list one",
    "(list|mapping|nothing) is not a type",
)


def test_every_definition_with_keys_is_tried():
    assert {*PLACES} == {name for name, x in DEFINITIONS.items() if "properties" in x}
    assert {key for name, key in KEYS if name == "allow"} == {*ALLOWABLE}


@pytest.mark.parametrize(("definition", "key"), KEYS)
def test_the_schema_and_the_reader_agree(definition, key):
    place = PLACES[definition].split()
    if definition == "node":
        place[1] = NODE_FOR.get(key, "plain")
    disagreements = []
    for value in values_for(definition, key):
        spec = copy.deepcopy(SPEC)
        path = [int(part) if part.isdigit() else part for part in place]
        mapping = reduce(getitem, path, spec)
        if definition in ("rule", "moment"):
            mapping.clear()
            mapping.update(BESIDE.get(key, {}))
        mapping[key] = value
        # Nodes that the key is not in only take time.
        spec["nodes"] = trimmed(spec["nodes"], place) if key != "nodes" else value
        findings = check(json.dumps(spec), CHILD, file="g.json")[1]
        refusals = [finding for finding in findings if finding.rule in REFUSALS]
        if VALIDATOR.is_valid(spec):
            disagreements += [(value, f.message) for f in refusals if is_of_shape(f)]
        elif not refusals:
            disagreements.append((value, "only the schema refuses it"))
    assert disagreements == []


def values_for(definition, key):
    """The quick sample is another third of them for each key."""
    count = min(cases(len(VALUES) // 3, len(VALUES)), len(VALUES))
    return Random(f"{definition} {key}").sample(VALUES, count)


def trimmed(nodes, place):
    return {name: node for name, node in nodes.items() if name in ("x", *place[1:2])}


def is_of_shape(finding):
    if finding.rule in ("bad-value", "unknown-key", "dead-end", "missing-guard"):
        return not re.search("|".join(IN_CONTEXT), finding.message)
    return re.search("|".join(NOT_A_TYPE_OR_EXPRESSION), finding.message)


@pytest.mark.parametrize(
    ("written", "as_an_editor_reads_it"),
    [
        ("irreversible: false", {"irreversible": False}),
        ("writes:", {"writes": None}),
        ("body: no", {"body": "no"}),
        ("retry: {attempts: 1_000}", {"retry": {"attempts": "1_000"}}),
    ],
)
def test_yaml_spellings(written, as_an_editor_reads_it):
    passed(f"{CAPSTONE}    {written}\n")
    node = {"terminal": "failure"} | as_an_editor_reads_it
    VALIDATOR.validate({"start": "a", "nodes": {"a": node}})
