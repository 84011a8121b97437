"""`unsafe-key`: a `key` that could drop or double an effect."""

import pytest

from tests.support import check, edit, only_finding, rules

PAY = """
name: pay
state:
  order: {type: int, default: 0, reducer: const}
  ref: {type: int, default: 0}
  tries: int
  why: str
  ok: bool
  paid: bool
error_field: why
start: confirm
on_error: failed
nodes:
  confirm:
    limit: {max: 1, else: failed, counter: tries}
    gate: {field: ok, covers: [order]}
    on: {approve: {to: prepare}}
  prepare: {next: send}
  send: {irreversible: {guard: paid, approval: ok, key: "order"}, terminal: success}
  failed: {terminal: failure, body: false}
"""


def keyed(key, *changes):
    return edit(PAY, 'key: "order"', f'key: "{key}"', *changes)


def severities(*specs):
    findings = check(*specs)[1]
    assert all(finding.rule == "unsafe-key" for finding in findings), findings
    return [finding.severity for finding in findings]


@pytest.mark.parametrize(
    "key, row, expected",
    [
        ("order", "", []),
        ("[order, tries]", "", []),
        ("ref", ", writes: [ref]", []),
        ("ref", ", set: {ref: order + 1}", []),
        ("[order, why]", "", ["error"]),
        ("tries", "", ["warning"]),
        ("ref", ", set: {ref: ref + 1}", ["warning"]),
    ],
)
def test_a_key_must_differ_between_runs_and_not_between_attempts(key, row, expected):
    assert severities(keyed(key, "to: prepare", f"to: prepare{row}")) == expected


def test_a_key_that_changes_after_the_approval_is_found_whether_covered_or_not():
    spec = keyed("ref", "prepare: {", "prepare: {writes: [ref], ")
    finding = only_finding(spec)
    assert (finding.rule, finding.path) == (
        "unsafe-key",
        ("confirm", "prepare", "send"),
    )
    assert rules(edit(spec, "[order]", "[ref]")) == ["stale-approval"]
    assert rules(spec + "allow: {unsafe-key: The bank makes the reference.}") == []


def caller(name, work):
    return f"""
name: {name}
state: {{order: {{type: int, default: 0}}, items: {{type: 'list[int]', default: []}}}}
start: work
on_error: failed
nodes:
  work: {{{work}, next: done}}
  done: {{terminal: success, body: false}}
  failed: {{terminal: failure, body: false}}
"""


@pytest.mark.parametrize("called", ["pay", "middle"])
@pytest.mark.parametrize(
    "each, given, expected",
    [
        ("", "order: order", []),
        ("", "order: 7", ["warning"]),
        ("", "", ["warning"]),
        ("each: {in: items}, ", "order: item", []),
        ("each: {in: items}, ", "order: order", ["warning"]),
    ],
)
def test_the_input_of_a_call_must_tell_its_keys_apart(called, each, given, expected):
    top = caller("top", f"{each}call: {{graph: {called}, input: {{{given}}}}}")
    middle = caller("middle", "call: {graph: pay, input: {order: order}}")
    assert severities(top, middle, PAY) == expected
