"""A typo is one finding, and hides no fault that it has no bearing on."""

import random
import re

import pytest

from tests.support import edit, rules

# One stage of a chain. `#` is its number, and `@` is the node that follows it.
STATE = """
  n#: {type: int, default: 0}
  log#: {type: "list[int]", reducer: add}
  tries#: int
  ok#: bool
  paid#: bool
"""
NODES = """
  plan#: {each: {in: log#}, writes: [log#], next: draft#}
  draft#:
    limit: {max: 3, else: failed, counter: tries#, reset: plan#}
    writes: [n#]
    on_error: failed
    goto: [draft#, route#]
  route#:
    body: false
    next: [{when: n# > 9, to: failed}, {to: ask#}]
  ask#:
    gate: {field: ok#, covers: [n#]}
    on: {approve: note#, reject: failed}
  note#: {writes: [log#], retry: {attempts: 2}, next: pay#}
  pay#:
    irreversible: {guard: paid#, approval: ok#, reset: plan#}
    next: chat#
  chat#:
    allow: {unbounded-wait: why}
    on: {say: chat#, leave: @}
"""
FAULTS = {
    "gate-bypass": ("reject: failed", "reject: pay#"),
    "stale-approval": ("[log#], retry", "[n#], retry"),
    "unbounded-loop": (
        "limit: {max: 3, else: failed, counter: tries#, reset: plan#}",
        "",
    ),
    "unbounded-wait": ("allow: {unbounded-wait: why}", ""),
    "repeated-effect": ("say: chat#", "say: pay#"),
    "missing-guard": ("guard: paid#, ", ""),
    "missing-approval": ("approval: ok#, ", ""),
    "missing-default": (", {to: ask#}", ", {when: n# < 9, to: ask#}"),
    "shadowed-edge": ("when: n# > 9, ", ""),
    "parallel-write": ("writes: [log#], next", "writes: [n#], next"),
    "protected-field": ("writes: [n#]", "writes: [n#, tries#]"),
}
# Every key and name, but the nodes' own names, the events and the waiver's reason.
WORDS = [
    match
    for match in re.finditer(r"[a-z_-]+#?", NODES)
    if not NODES[: match.start()].endswith("\n  ")
    if match[0] not in ("reject", "say", "leave", "why")
]
TYPOS = [
    (STATE, f"{NODES[: word.start() + 1]}{NODES[word.start() :]}") for word in WORDS
] + [
    (edit(STATE, "reducer", "reducr"), NODES),
    (edit(STATE, "add", "ad"), NODES),
    (STATE + "  ok#: bool\n", NODES),
    (STATE, NODES + "  note#: {next: pay#}\n"),
    (STATE, edit(NODES, "on_error: failed", "on_error: failed\n    goto: [route#]")),
]


def chain(stages):
    state, nodes = "", ""
    for index, (fields, text) in enumerate(stages):
        after = f"plan{index + 1}" if stages[index + 1 :] else "done"
        state += fields.replace("#", str(index))
        nodes += text.replace("#", str(index)).replace("@", after)
    ends = "  done: {terminal: success}\n  failed: {terminal: failure, body: false}\n"
    return f"start: plan0\non_error: failed\nstate:{state}nodes:{nodes}{ends}"


@pytest.mark.parametrize("seed", range(len(TYPOS)))
def test_a_fault_and_an_unrelated_typo_both_show(seed):
    typo, chance = TYPOS[seed], random.Random(seed)
    alone = rules(chain([typo, (STATE, NODES)]))
    assert len(alone) == 1, typo
    for rule in chance.sample(sorted(FAULTS), 4):
        stages = [typo, (STATE, edit(NODES, *FAULTS[rule]))]
        chance.shuffle(stages)
        assert sorted(rules(chain(stages))) == sorted([*alone, rule]), stages


@pytest.mark.parametrize("rule", FAULTS)
def test_a_typo_in_the_start_hides_no_fault(rule):
    spec = chain([(STATE, edit(NODES, *FAULTS[rule]))])
    assert rules(spec) == [rule]
    assert rules(edit(spec, "start: plan0", "start: pln0")) == ["unknown-node", rule]


def test_a_typo_in_a_limits_reset_hides_no_bypass():
    nodes = edit(NODES, "reset: plan#", "reset: pln#", *FAULTS["gate-bypass"])
    assert rules(chain([(STATE, nodes)])) == ["unknown-node", "gate-bypass"]
