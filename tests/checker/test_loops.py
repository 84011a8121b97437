import random

import pytest

from tests.support import CAPSTONE, RETRIEVAL, check, edit, only_finding, passed, rules

LIMIT = "    limit: {max: 3, counter: attempts, else: handle_error}\n"


def workflow(*nodes, head=""):
    lines = [
        *nodes,
        "end: {terminal: success, body: false}",
        "bad: {terminal: failure, body: false}",
    ]
    body = "".join(f"  {line}\n" for line in lines)
    return f"{head}\nstart: {nodes[0].split(':')[0]}\non_error: bad\nnodes:\n{body}"


def test_max_steps_and_the_most_entries_are_exact():
    capstone, retrieval = passed(CAPSTONE, RETRIEVAL)
    assert (capstone.max_steps, retrieval.max_steps) == (12, 6)
    assert [
        capstone.bounds.entries[name] for name in ("draft", "review", "publish")
    ] == [3, 3, 1]


def test_one_missing_limit_is_one_finding_with_the_shortest_path():
    finding = only_finding(edit(CAPSTONE, LIMIT, ""))
    assert (finding.rule, finding.node) == ("unbounded-loop", "draft")
    assert finding.path == ("research", "draft", "review", "draft")
    assert (
        finding.source.line(finding.span.line)[finding.span.column - 1 :]
        == "draft, approval]"
    )


def shortest_endless_path(edges):
    """By brute force: the fewest nodes in a walk from `a` that comes back on itself."""
    walks = ["a"]
    while walks and all(len(set(walk)) == len(walk) for walk in walks):
        walks = [walk + after for walk in walks for after in edges[walk[-1]]]
    return len(walks[0]) if walks else None


def test_no_path_is_shorter_than_the_one_shown():
    draw, names, lengths = random.Random(0), "abcdefgh", set()
    for _ in range(400):
        edges = {
            x: draw.sample(names.replace(x, ""), draw.choice([1, 1, 2])) for x in names
        }
        nodes = [f"{x}: {{goto: [{', '.join(edges[x])}, end]}}" for x in names]
        paths = [f.path for f in check(workflow(*nodes))[1] if f.rule != "unreachable"]
        assert min(map(len, paths)) == shortest_endless_path(edges), edges
        lengths.add(shortest_endless_path(edges))
    assert len(lengths) >= 5


def test_the_shortest_path_may_join_the_loop_late():
    spec = workflow(
        "a: {next: b}", "b: {goto: [b, c]}", "c: {next: d}", "d: {goto: [a, end]}"
    )
    assert only_finding(spec).path == ("a", "b", "b")


@pytest.mark.parametrize(
    ("nodes", "path", "words"),
    [
        (
            ["a: {limit: {max: 2, else: b}, goto: [b, end]}", "b: {next: a}"],
            "aba",
            "its own loop",
        ),
        (
            ["a: {limit: {max: 2, else: end, reset: b}, next: b}", "b: {next: a}"],
            "aba",
            "resets",
        ),
        (["a: {on_error: b, next: end}", "b: {next: a}"], "aba", "give `a` a limit"),
        (  # the short turn is bounded, so the path must be the one through the reset
            [
                "a: {limit: {max: 2, else: end, reset: c}, goto: [a, b]}",
                "b: {next: c}",
                "c: {next: a}",
            ],
            "abca",
            "`c` resets the limit of `a` on every turn: take it out of `reset`, or give",
        ),
    ],
    ids=["else", "reset", "error edge", "reset on a longer turn"],
)
def test_a_limit_that_does_not_bound_its_loop(nodes, path, words):
    finding = only_finding(workflow(*nodes))
    assert (finding.rule, "".join(finding.path)) == ("unbounded-loop", path)
    assert words in finding.help


def test_nested_loops_pass():
    outer = "a: {limit: {max: 2, else: end}, next: b}"
    [verdict] = passed(
        workflow(outer, "b: {limit: {max: 3, else: a, reset: a}, next: b}")
    )
    assert verdict.max_steps == 2 * (1 + 3) + 1


def test_a_waiver_excuses_only_a_loop_of_its_own_kind():
    nodes = [
        "a: {goto: [a, b], allow: {unbounded-wait: why}}",
        "b: {on: {again: b, go: c}, allow: {unbounded-loop: why}}",
        "c: {on: {again: c, go: d}, allow: {unbounded-wait: why}}",
        "d: {goto: [d, end], allow: {unbounded-loop: why}}",
    ]
    assert {(f.rule, f.node) for f in check(workflow(*nodes))[1]} == {
        ("unbounded-loop", "a"),
        ("unused-waiver", "a"),
        ("unbounded-wait", "b"),
        ("unused-waiver", "b"),
    }


@pytest.mark.parametrize("body", ["true", "false"])
def test_each_of_several_loops_is_one_finding(body):
    exits = "next: [{{when: 'n > 0', to: {0}}}, {{to: {1}}}]"
    nodes = [f"{x}: {{body: {body}, {exits.format(x, y)}}}" for x, y in ("ab", "bc")]
    spec = workflow(*nodes, "c: {on: {again: a, bye: end}}", head="state: {n: int}")
    assert [f.node for f in check(spec)[1]] == ["a", "b"]


def test_a_node_waives_only_the_loops_through_it():
    waived = "a: {goto: [a, b], allow: {unbounded-loop: why}}"
    assert rules(workflow(waived, "b: {goto: [a, end]}")) == []
    assert only_finding(workflow(waived, "b: {goto: [a, b, end]}")).path == (
        "a",
        "b",
        "b",
    )


@pytest.mark.parametrize(
    "nodes",
    [
        ["a: {body: false, next: [{when: 'n > 0', to: a}, {to: end}]}"],
        [
            "a: {limit: {max: 1, else: b}, goto: [b, end]}",
            "b: {limit: {max: 1, else: a}, next: a}",
        ],
    ],
)
def test_a_loop_that_never_stops_to_work_cannot_be_waived(nodes):
    _, findings = check(
        workflow(*nodes, head="state: {n: int}\nallow: {unbounded-loop: why}")
    )
    [error] = [finding for finding in findings if finding.is_error]
    assert error.rule == "unbounded-loop" and "cannot be waived" in error.message
    assert error.message.startswith("`a`")


def test_a_chat_waits_on_every_turn_but_its_tool_loop_does_not():
    chat = [
        "user: {on: {say: model, bye: end}}",
        "model: {goto: [user, tools]}",
        "tools: {next: model}",
    ]
    waiver = "allow: {unbounded-wait: a chat}"
    assert rules(workflow(*chat, head=waiver)) == ["unbounded-loop"]
    chat[1] = "model: {goto: [user, tools], limit: {max: 5, else: user, reset: user}}"
    assert rules(workflow(*chat)) == ["unbounded-wait"]
    assert rules(workflow(*chat, head="allow: {unbounded-loop: no}")) == [
        "unused-waiver",
        "unbounded-wait",
    ]
    [verdict] = passed(workflow(*chat, head=waiver))
    assert (verdict.findings, verdict.max_steps) == ((), None)
    assert (verdict.bounds.entries["model"], verdict.bounds.entries["end"]) == (None, 1)


def test_the_path_of_a_waiting_loop_passes_the_wait():
    nodes = ["a: {goto: [a, b]}", "b: {on: {again: a, bye: end}}"]
    finding = only_finding(workflow(*nodes, head="allow: {unbounded-loop: why}"))
    assert (finding.rule, finding.path) == ("unbounded-wait", ("a", "b", "a"))
    assert finding.message.startswith("`a` and `b` can repeat forever, as long as")
    assert "a limit" in finding.help and "allow: {unbounded-wait" in finding.help


def test_a_machines_loop_is_an_unbounded_loop():
    assert rules(edit(RETRIEVAL, "    limit: {max: 3, else: failed}\n", "")) == [
        "unbounded-loop"
    ]


def test_a_limit_from_a_field_gives_a_number_only_off_a_loop():
    head = "state: {n: {type: int, reducer: const, default: 2}}"
    [looping] = passed(workflow("a: {limit: {max: n, else: end}, next: a}", head=head))
    [straight] = passed(
        workflow("a: {limit: {max: n, else: bad}, next: end}", head=head)
    )
    assert (looping.max_steps, looping.bounds.finite, straight.max_steps) == (
        None,
        True,
        2,
    )


def test_a_huge_limit_gets_an_upper_bound():
    [verdict] = passed(workflow("a: {limit: {max: 1000000000, else: end}, next: a}"))
    assert (verdict.max_steps, verdict.bounds.exact) == (1_000_000_001, False)


def test_ten_thousand_nodes_in_a_chain_and_in_a_ring():
    chain = [f"n{i}: {{next: n{i + 1}}}" for i in range(10_000)]
    [verdict] = passed(workflow(*chain, "n10000: {next: end}"))
    assert verdict.max_steps == 10_002
    assert (
        len(only_finding(workflow(*chain, "n10000: {goto: [n0, end]}")).path) == 10_002
    )
