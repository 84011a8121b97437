"""`# gen: allow RULE reason`."""

import pytest

from gen.langgraph.audit import audit
from tests.audit.test_command import MISSPELT, SPLIT, TOOL_LOOP, UNREAD, as_json
from tests.support import edit, write

ALLOW = "# gen: allow undeclared-key Only the router reads it."
RETURN = '    return {"darft": "Hello"}'
ADD_NODE = 'graph.add_node("write", write)'
KEY, UNUSED, BAD = "undeclared-key", "unused-waiver", "bad-value"


@pytest.fixture
def standing(tmp_path):
    """Gives the findings of a graph whose node misspells a key, after some edits."""

    def findings(nodes=(), graph=(), others=None, path=""):
        files = {
            "nodes.py": edit(MISSPELT["nodes.py"], *nodes),
            "graph.py": edit(MISSPELT["graph.py"], *graph),
        }
        write(tmp_path, files | (others or {}))
        return [finding for _, finding in audit([tmp_path / path]).findings]

    return findings


def rules(findings):
    return sorted(finding.rule for finding in findings)


@pytest.mark.parametrize(
    "waived",
    [
        f"{RETURN}  {ALLOW}",
        f"{RETURN}  # noqa: E501  {ALLOW}  # type: ignore",
        f"{RETURN}  #gen:allow undeclared-key: see #12",
        f"    {ALLOW}\n{RETURN}",
        f"    {ALLOW}\n    # The reason goes on.\n{RETURN}",
        f'    return {{  {ALLOW}\n        "darft": 1,\n    }}',
        f'    return {{\n        "darft": 1,\n    }}  {ALLOW}',
        f'    return {{\n        {ALLOW}\n        "darft": 1,\n    }}',
        f'    {ALLOW}\n    return {{\n        "darft": 1,\n        "two": 2,\n    }}',
        f'    "é\x0c\u2028"\r\n{RETURN}  {ALLOW}\r',
    ],
)
def test_a_waiver_on_or_above_the_statement(standing, waived):
    assert standing(nodes=(RETURN, waived)) == []


@pytest.mark.parametrize(
    "edits",
    [
        {"nodes": ("(state):", f"(state):  {ALLOW}")},
        {"nodes": ("def", f"import functools\n{ALLOW}\n@functools.cache\ndef")},
        {"graph": (ADD_NODE, f"{ADD_NODE}  {ALLOW}")},
        {"graph": (ADD_NODE, f"{ALLOW}\n{ADD_NODE}")},
    ],
)
def test_a_waiver_at_the_node(standing, edits):
    assert standing(**edits) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'    return {{"darft": "{ALLOW}"}}', [KEY]),
        (f'    return {{"darft": """\n{ALLOW}\n"""}}', [KEY]),
        (f"    # return None  {ALLOW}\n{RETURN}", [KEY]),
        (f"    {ALLOW}\n\n{RETURN}", [KEY, UNUSED]),
        (f"    pass  {ALLOW}\n{RETURN}", [KEY, UNUSED]),
        (f"{RETURN}\n    {ALLOW}", [KEY, UNUSED]),
        (f"{RETURN}  # gen: allow unreachable Another rule.", [KEY, UNUSED]),
    ],
)
def test_what_waives_nothing(standing, text, expected):
    assert rules(standing(nodes=(RETURN, text))) == expected


def test_a_waiver_beside_one_key_leaves_the_other(standing):
    both = f'    return {{\n        "one": 1,  {ALLOW}\n        "two": 2,\n    }}'
    assert [x.span.line for x in standing(nodes=(RETURN, both))] == [4]


@pytest.mark.parametrize(
    "line", ['"model", lambda', "ToolNode([])", "add_conditional_edges"]
)
def test_a_loop_is_waived_at_any_node_of_its_cycle(tmp_path, line):
    [whole] = (x for x in TOOL_LOOP.split("\n") if line in x)
    waived = edit(
        TOOL_LOOP, whole, f"{whole}  # gen: allow unbounded-loop It is cheap."
    )
    write(tmp_path, {"graph.py": waived})
    result = audit([tmp_path])
    assert (result.findings, [x.reason for x in result.waived]) == (
        [],
        ["It is cheap."],
    )


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("", "names no rule"),
        ("undeclared-key", "gives no reason"),
        ("undeclared-key: --  # noqa", "gives no reason"),
        ("undeclared-keys It is fine.", "did you mean `undeclared-key`?"),
        ("gate-bypass It is fine.", "cannot be waived"),
        ("undeclared-key, unreachable", "more than one rule"),
    ],
)
def test_a_bad_waiver_is_an_error_and_waives_nothing(standing, words, says):
    found = standing(nodes=(RETURN, f"{RETURN}  # gen: allow {words}"))
    assert rules(found) == [BAD, KEY]
    [bad] = (x for x in found if x.rule == BAD)
    assert bad.is_error and says in f"{bad.message} {bad.help}"
    assert bad.span[:2] == (2, len(RETURN) + 3)


STALE = (RETURN, f'    return {{"draft": "Hello"}}  {ALLOW}')


def test_an_unused_waiver_is_a_warning(standing):
    [found] = standing(nodes=STALE)
    assert (found.rule, found.is_error, found.span.line) == (UNUSED, False, 2)


def test_a_waiver_that_one_of_two_graphs_needs_is_used(standing):
    other = edit(SPLIT["graph.py"], "draft:", "darft:")
    waived = RETURN, f"{RETURN}  {ALLOW}"
    assert standing(nodes=waived, others={"other.py": other}) == []
    assert standing(nodes=waived, others={"other.py": other}, path="other.py") == []


def test_a_waiver_is_not_unused_if_its_graph_was_not_audited(standing):
    assert standing(nodes=STALE, path="nodes.py") == []
    spare = f'{RETURN}  {ALLOW}\ndef spare(state):\n    return {{"x": 1}}  {ALLOW}'
    assert standing(nodes=(RETURN, spare)) == []


def test_a_waiver_is_not_unused_if_its_graph_is_incomplete(standing):
    assert (
        standing(
            graph=("from nodes", "from installed", ADD_NODE, f"{ADD_NODE}  {ALLOW}")
        )
        == []
    )


def test_another_graphs_gap_does_not_hide_an_unused_waiver(standing):
    assert rules(standing(nodes=STALE, others={"a.py": UNREAD})) == [UNUSED]


def test_what_was_waived_is_counted_and_listed(tmp_path, gen):
    nodes = edit(MISSPELT["nodes.py"], RETURN, f"{RETURN}  {ALLOW}")
    write(tmp_path, MISSPELT | {"nodes.py": nodes})
    result = gen("audit")
    assert result.code == 0 and result.out.endswith("0 errors, 1 waived.\n")
    [waived] = as_json(gen)["waived"]
    assert (waived["rule"], waived["graph"]) == (KEY, 0)
    assert waived["reason"] == "Only the router reads it."


def test_a_waiver_in_a_chain_is_for_its_own_node(standing):
    chain = """(
    graph.add_node("write", write)
    .add_node("spare", lambda state: {})  # gen: allow unreachable It is for later.
    .add_node("lost", lambda state: {})
)"""
    [found] = standing(nodes=("darft", "draft"), graph=(ADD_NODE, chain))
    assert (found.node, found.span[:2]) == ("lost", (12, 6))


@pytest.mark.parametrize(
    ("why", "left"), [("A timeout ends it.", []), ("", [BAD, "unbounded-loop"])]
)
def test_a_waiver_in_a_helper_that_never_sees_the_state(standing, why, left):
    helper = f"def spent(n):\n    return n >= 3  # gen: allow unbounded-loop {why}\n"
    router = 'lambda state: END if spent(state["tries"]) else "write"'
    graph = (
        *("draft: str", "darft: str\n    tries: int"),
        *("from nodes", "from helper import spent\nfrom nodes"),
        *('add_edge("write", END)', f'add_conditional_edges("write", {router})'),
    )
    assert rules(standing(graph=graph, others={"helper.py": helper})) == left
