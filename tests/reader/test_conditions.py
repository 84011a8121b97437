import json

import pytest

from tests.support import build, only_finding


def spec(*conditions):
    rows = "".join(
        f"          - {{when: {json.dumps(when)}, to: yes}}\n" for when in conditions
    )
    return f"""
    kind: machine
    types:
      Face: [up, down]
      Item: {{name: str, size: int | None}}
    state:
      n: {{type: int, default: 3}}
      text: {{type: str, default: "it's"}}
      flag: {{type: bool, default: true}}
      face: {{type: Face, default: up}}
      maybe: {{type: int | None, default: 7}}
      items: {{type: "list[Item]", default: [{{name: a, size: 2}}]}}
      scores: {{type: "dict[Face, float]", default: {{up: 0.5}}}}
      blob: {{type: Any, default: {{k: [1]}}}}
    start: test
    nodes:
      test:
        next:
{rows}          - {{to: "no"}}
      "yes": {{terminal: success}}
      "no": {{terminal: success}}
    """


HOLD = [
    "flag and not (n < 3 or n >= 4)",
    "1 < n <= 3 and 0 < n and n < 9 and not n == 4 and not 5 in [n]",
    "(n + 1) * 2 - n // 2 % 5 == 7 and n / 2 > 1.4 and -n < 0 and n ** 2 == 9",
    """text == "it's" and text + '"' != '' and 't' in text and text[:2] == 'it'""",
    "face in ['up'] and face not in ('down',) and face in scores and scores['up'] < 1e+30",
    "maybe is not None and maybe > 5",
    "maybe == None or maybe > 5",
    "maybe and maybe > 5",
    "len(items) == 1 and items[-1].name == 'a' and items != []",
    "items[0].size is not None and items[0].size > 1",
    "blob['k'][0] == 1",
    "items",
    "flag is true",
    "n > 1\nand n < 9  # a remark",
]


@pytest.mark.parametrize("condition", HOLD)
def test_a_condition_means_what_it_does_in_python(condition):
    assert build(spec(condition)).start().current == "yes"
    assert build(spec(f"not ({condition}\n)")).start().current == "no"


def test_a_row_may_rely_on_the_rows_above_it():
    module = build(spec("maybe is None", "maybe > 9"))
    found = [module.start(module.State(maybe=value)).current for value in (None, 9, 10)]
    assert found == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("__import__('os').system('x')", "not allowed"),
        ("text.upper() == 'A'", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("[x for x in items]", "not allowed"),
        ("(n := 1)", "not allowed"),
        ("f'{n}' == text", "not allowed"),
        ("items[0].__class__", "may not start with `_`"),
        ("n = 1", "cannot be read"),
        ("n > 1; import os", "cannot be read"),
        ("n & 1", "operator"),
        ("9 ** 9 ** 9 > n", "too long"),
        ("text * 99 == ''", "arithmetic"),
        ("n == '3'", "never equal"),
        ("flag == 1", "never equal"),
        ("text is None", "never equal"),
        ("n is 3", "use `==`"),
        ("text > 1", "in order"),
        ("face == 'dwon'", "did you mean `down`?"),
        ("face in ['up', 'side']", "never 'side'"),
        ("scores['side'] > 0", "never 'side'"),
        ("maybe > 1", "maybe is not None and"),
        ("maybe is None and maybe > 1", "may be None"),
        ("len(n) > 0", "no length"),
        ("1 in text", "cannot be looked for"),
        ("items['a']", "whole number"),
        ("items[0].nmae == 'a'", "did you mean `name`?"),
        ("blob.k", "['k']"),
        ("1e999 > n", "literal"),
        ("", "expected"),
    ],
)
def test_what_is_refused(condition, words):
    finding = only_finding(spec(condition))
    assert finding.rule == "bad-condition"
    assert words in f"{finding.message} {finding.help}"


def test_a_misspelt_field_is_pointed_at():
    finding = only_finding(spec("n > 1 and falg"))
    line, column, length = finding.span
    assert (finding.rule, finding.help) == ("unknown-field", "did you mean `flag`?")
    assert finding.source.line(line)[column - 1 :][:length] == "falg"


GUARDED = """
kind: machine
types: {Conditions: [a, b]}
state: {n: {type: int | None, default: 3}, object: {type: Conditions, default: a}}
start: wait
on: {stop: {when: n == null, to: end}}
nodes:
  wait:
    on:
      go:
        - {when: n is None, to: end}
        - {when: 'n>9 or object == "b"', to: end}
  end: {terminal: success}
"""


def test_a_refusal_quotes_the_conditions_as_the_spec_words_them():
    module = build(GUARDED)
    reasons = [module.step(module.start(), e).rejected.reason for e in ("go", "stop")]
    assert reasons == [
        'none of its conditions holds: `n is None`, `n>9 or object == "b"`',
        "none of its conditions holds: `n == null`",
    ]


def test_only_the_conditions_of_events_are_kept_as_text():
    assert not hasattr(build(spec("n > 1")), "_CONDITIONS")
