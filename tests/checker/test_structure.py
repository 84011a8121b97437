import pytest

from tests.behaviour.test_parallel import FAN
from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.support import CAPSTONE, RETRIEVAL, check, edit, only_finding, passed, rules


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("writes: [draft]", "writes: [draft, approved]", "protected-field"),
        ("writes: [draft]", "writes: [draft, attempts]", "protected-field"),
        ("writes: [draft]", "writes: [draft, error]", "protected-field"),
        ("writes: [draft]", "writes: [draft, question]", "protected-field"),
        ("revise: draft", "revise: {to: draft, writes: published}", "protected-field"),
        (
            "approved: {type: bool, default: false}",
            "approved: {type: bool, default: true}",
            "protected-field",
        ),
        (
            "attempts: {type: int, default: 0}",
            "attempts: {type: int, reducer: add}",
            "protected-field",
        ),
        ("guard: published", "guard: approved", "protected-field"),
        ("covers: [draft]", "covers: [error]", "bad-value"),
        (
            "{guard: published, approval: approved}",
            "{approval: approved}",
            "missing-guard",
        ),
        (
            "    next: review",
            "    next: review\n    goto: [review]",
            "conflicting-exits",
        ),
        ("    next: review\n", "", "dead-end"),
        ("next: review", "next: [{when: attempts > 1, to: review}]", "missing-default"),
        ("next: review", "next: [review, approval]", "shadowed-edge"),
        ("on_error: handle_error\n", "", "no-failure-path"),
        ("terminal: failure", "terminal: success", "no-failure-path"),
    ],
)
def test_one_mistake_gives_one_finding(old, new, rule):
    assert rules(edit(CAPSTONE, old, new)) == [rule]


def test_independent_mistakes_are_reported_together():
    spec = edit(
        CAPSTONE,
        *("writes: [findings]", "writes: [findngs]"),
        *("    limit: {max: 3, counter: attempts, else: handle_error}\n", ""),
        *("reject: handle_error", "reject: publish"),
    )
    assert rules(spec) == ["unknown-field", "unbounded-loop", "gate-bypass"]


def test_a_shadowed_row_points_at_both():
    rows = "revise:\n        - {to: draft}\n        - {when: attempts > 1, to: handle_error}"
    finding = only_finding(edit(CAPSTONE, "revise: draft", rows))
    assert finding.also[0].span.line == finding.span.line - 1


def test_a_lost_region_is_one_finding_at_its_head():
    spec = RETRIEVAL + "  tail: {on: {x: done}}\n  head: {on: {x: tail}}\n"
    finding = only_finding(spec)
    assert (finding.rule, finding.node) == (
        "unreachable",
        "head",
    ) and "`tail`" in finding.message
    assert rules(edit(spec, "head: {", "head: {allow: {unreachable: why}, ")) == []


def test_each_lost_region_and_each_trap_has_its_own_finding():
    waived = ", allow: {unreachable: why}"
    lost = [
        f"  x{i}: {{on: {{x: y{i}}}{waived * (i == 1)}}}\n  y{i}: {{on: {{x: done}}}}\n"
        for i in range(3)
    ]
    assert [f.node for f in check(RETRIEVAL + "".join(lost))[1]] == ["x0", "x2"]
    spec = """
        kind: machine
        allow: {unbounded-loop: why}
        start: a
        nodes:
          a: {on: {x: b, y: d}}
          b: {on: {x: c}}
          c: {on: {x: c}}
          d: {on: {x: e}}
          e: {on: {x: e}}
    """
    assert [f.node for f in check(spec)[1]] == ["c", "e"]


def test_failing_is_no_way_out():
    spec = """
        allow: {unbounded-loop: why}
        start: a
        on_error: bad
        nodes:
          a: {goto: [b, end]}
          b: {next: c}
          c: {next: c}
          end: {terminal: success}
          bad: {terminal: failure}
    """
    finding = only_finding(spec)
    assert (finding.rule, finding.node, finding.path) == (
        "no-way-out",
        "c",
        ("a", "b", "c"),
    )
    assert (
        rules(edit(spec, "c: {next: c}", "c: {next: c, allow: {no-way-out: why}}"))
        == []
    )
    assert (
        rules(
            edit(
                spec,
                "on_error: bad",
                "",
                "next: c}\n          end",
                "next: end}\n          end",
            )
        )[-1]
        == "no-failure-path"
    )


def test_each_body_may_have_its_own_error_edge_or_waiver():
    spec = """
        start: a
        nodes:
          a: {next: b, on_error: tidy}
          b: {terminal: success, allow: {no-failure-path: why}}
          tidy: {next: bad}
          bad: {terminal: failure}
    """
    assert rules(spec) == []
    assert only_finding(edit(spec, ", allow: {no-failure-path: why}", "")).node == "b"


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("right: {writes: [log, found]}", "right: {writes: [title]}", "parallel-write"),
        ("writes: [log, text]", "writes: [title]", "parallel-write"),
        ("in: items", "in: title", "bad-type"),
        ("next: every", "goto: [every]", "bad-value"),
        ("next: every", "next: every\n        writes: [log]", "bad-value"),
        ("right: {", "every: {", "bad-name"),
        ("next: every", "next: every\n        each: {in: items}", "unsupported"),
    ],
)
def test_parallel_work(old, new, rule):
    assert rules(edit(FAN, old, new)) == [rule]


@pytest.mark.parametrize(
    ("parent", "child", "rule"),
    [
        (("graph: child", "graph: chidl"), (), "bad-value"),
        (("topic: item, ", ""), (), "bad-value"),
        (("topic: item", "topc: item"), (), "unknown-field"),
        (("topic: item", "topic: item.name"), (), "bad-type"),
        (("output: {notes: notes", "output: {notes: spent"), (), "bad-type"),
        (("spent: {type: int, reducer: add}", "spent: int"), (), "parallel-write"),
        (
            ("spent: {type: int, reducer: add}", "spent: {type: int, reducer: const}"),
            (),
            "protected-field",
        ),
        (
            ("turns: 1 + 1", "turns: 1, n: 1"),
            ("else: end", "else: end, counter: n", "state:", "state:\n      n: int"),
            "protected-field",
        ),
    ],
)
def test_calls(parent, child, rule):
    finding = only_finding(edit(PARENT, *parent), edit(CHILD, *child))
    assert (finding.rule, finding.source.path) == (rule, "graph.yaml")


def test_records_must_agree_in_their_fields():
    _, findings = check(PARENT, edit(CHILD, "name: str, tags", "title: str, tags"))
    assert {finding.rule for finding in findings} == {"bad-type"}
    assert "add `name` to" in findings[0].help
    _, findings = check(PARENT, edit(CHILD, "name: str,", "name: str, age: int,"))
    assert {finding.help.split(" to ")[0] for finding in findings} == {"add `age`"}


def test_every_field_of_a_record_is_compared():
    ours = edit(PARENT, "{name: str,", "{n: int, a: str, name: str,")
    theirs = edit(CHILD, "{name: str,", "{n: bool, a: str, name: str,")
    assert set(rules(ours, theirs)) == {"bad-type"}


def passing(ours, theirs):
    types = (
        "{R: {a: int}, Wider: {a: int, b: {type: int, default: 0}}, M: 'm:M', N: 'm:N'}"
    )
    head = f"types: {types}\nallow: {{no-failure-path: x}}\nstart: a\n"
    call = "a: {call: {graph: child, input: {v: v}}, next: b}"
    return rules(
        f'{head}state: {{v: "{ours}"}}\nnodes: {{{call}, b: {{terminal: success}}}}',
        f'{head}name: child\nstate: {{v: "{theirs}"}}\nnodes: {{a: {{terminal: success}}}}',
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "fits"),
    [
        ("Any", "int", True),
        ("R", "Any", True),
        ("int", "int | None", True),
        ("int | None", "int", True),
        ("int | None", "str", False),
        ("list[int]", "list[float]", True),
        ("list[float]", "list[int]", False),
        ("dict[str, int]", "R", True),
        ("R", "Wider", True),
        ("Wider", "R", False),
        ("Literal['a', 'b']", "Literal['b', 'c']", True),
        ("Literal['a']", "Literal['b']", False),
        ("M", "N", True),
    ],
)
def test_a_call_is_refused_only_if_no_value_could_fit(ours, theirs, fits):
    assert passing(ours, theirs) == ([] if fits else ["bad-type"])


def test_a_call_of_a_graph_that_cannot_be_read_adds_no_finding():
    assert rules(PARENT, "nodes: [") == ["syntax"]


def caller(name, child):
    call = f"call: {{graph: {child}}}, " if child else ""
    nodes = f"{{a: {{{call}next: b}}, b: {{terminal: success}}}}"
    return f"{{name: {name}, allow: {{no-failure-path: x}}, start: a, nodes: {nodes}}}"


def test_graphs_may_not_call_in_a_circle_or_nest_without_end():
    assert rules(caller("a", "b"), caller("b", "a")) == ["unsupported"] * 2
    tower = [caller(f"g{i}", f"g{i + 1}") for i in range(40)]
    assert rules(*tower, caller("g40", None)) == ["too-large"]
    assert rules(*tower[8:], caller("g40", None)) == []
    assert rules(*tower[7:], caller("g40", None)) == ["too-large"]


def test_a_childs_unbounded_loop_is_the_childs_finding_and_the_parents_null():
    endless = edit(CHILD, "        limit: {max: turns, else: end}\n", "")
    assert passed(PARENT, CHILD)[0].max_steps == 2
    (parent, _), [finding] = check(PARENT, endless)
    assert (finding.source.path, parent.passed, parent.max_steps) == (
        "child1.yaml",
        True,
        None,
    )
    waived = edit(
        endless, "name: child", "name: child\n    allow: {unbounded-loop: why}"
    )
    assert [
        v.max_steps
        for v in passed(caller("top", "mid"), caller("mid", "child2"), PARENT, waived)
    ] == [None] * 4
    assert not passed(PARENT, waived)[0].bounds.finite


@pytest.mark.parametrize("other", ["retrieval", "Retrieval", "retrieval_temporal"])
def test_two_graphs_may_not_share_an_output_file(other):
    finding = only_finding(
        RETRIEVAL, edit(RETRIEVAL, "name: retrieval", f"name: {other}")
    )
    assert finding.rule == "bad-name" and "graph.yaml" in finding.message
