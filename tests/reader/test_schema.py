import json
import re

import jsonschema
import pytest
import yaml

from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import SPEC_RULES
from gen.spec import sections
from gen.spec.schema import DEFINITIONS, json_schema
from tests.behaviour import test_irreversible, test_subgraphs, test_user_types
from tests.reader.test_fuzz import TEXTS
from tests.support import CAPSTONE, check, edit, rules

FIXED = [
    re.findall(r"```yaml\n(.*?)```", explanation(rule), re.DOTALL)[1]
    for rule in SPEC_RULES
]
MORE = [test_irreversible.IDEMPOTENT, test_subgraphs.PARENT, test_user_types.SPEC]
MORE += [
    "doc: d\ntypes: {R: {a: {type: int, doc: d}}}\nstart: a\nnodes: {a: {next: a, parallel: {b: {doc: d}}}}",
]
SPECS = [*TEXTS, *FIXED, *MORE]


def errors(text):
    """Against the schema, with `on` read as an editor's YAML 1.2 reads it."""
    data = yaml.safe_load(re.sub(r"\bon:", '"on":', text))
    return list(jsonschema.Draft7Validator(json_schema()).iter_errors(data))


def test_the_command_prints_a_valid_schema_with_every_key_described(gen):
    schema = json.loads(gen("schema").out)
    jsonschema.Draft7Validator.check_schema(schema)
    tables = [schema, *schema["definitions"].values()]
    assert all(
        key["description"]
        for table in tables
        for key in table.get("properties", {}).values()
    )


def test_the_schema_accepts_what_the_reader_does():
    assert [errors(text) for text in SPECS] == [[]] * len(SPECS)


def test_the_reader_reads_every_key_of_the_schema_and_no_other(monkeypatch):
    asked, get = set(), sections.Section.get

    def spy(keys, key):
        asked.add((id(keys.allowed), key))
        return get(keys, key)

    monkeypatch.setattr(sections.Section, "get", spy)
    for text in SPECS:
        check(text)
    for name, table in DEFINITIONS.items():
        if name not in ("allow", "type"):  # their keys are rules, and the user's names
            read = {key for owner, key in asked if owner == id(table["properties"])}
            assert read == table["properties"].keys() - {"$schema"}, name


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("limit:", "limt:"),
        ("max: 3", "max: 0"),
        ("start: research\n", ""),
        (", else: handle_error", ""),
        ("terminal: success", "terminal: ok"),
        ("reducer: add", "reducer: sum"),
        ("guard: published, ", ""),
        ("next: draft", "next: draft\n    retry: {attempts: 1001}"),
        ("name:", "allow: {dead-end: x}\nname:"),
        ("name:", "allow: {r: x}\nname:"),
        ("name:", "allow: {broken-rule: x}\nrules: {r: {never: draft}}\nname:"),
    ],
)
def test_both_refuse_the_same_slips(old, new):
    assert errors(edit(CAPSTONE, old, new)) and rules(edit(CAPSTONE, old, new))
