"""The advice at a wait works as given, with no edit to the bodies."""

import asyncio
import re

import pytest

from tests.support import edit, write

PAYING = """
class State(TypedDict):
    cents: int
    ok: bool
paid = []
def confirm(s):
    interrupt(s["cents"])
def pay(s, config):
    paid.append(config["configurable"]["idempotency_key"])
builder = StateGraph(State).add_node(confirm).add_node(pay).add_edge(START, "confirm")
builder.add_edge("confirm", "pay")
graph = builder.compile(checkpointer=InMemorySaver())
"""
ASK, EDGE = 'interrupt(s["cents"])', 'add_edge("confirm", "pay")'
PAUSE = ASK, "pass", "compile(", 'compile(interrupt_before=["pay"], '


def approve(project, step="pay"):
    """Follows the advice, and gives the run after an approval."""
    gate = "    gate: {field: approved, covers: [cents]}\n    on: {"
    spec = edit(
        re.sub(r"\bresume:", "approve:", project.text()),
        *(
            "\nstate:\n",
            "\nstate:\n  approved: bool\n  once: bool\n",
            "    on: {",
            gate,
        ),
        f"  {step}:\n",
        f"  {step}:\n    irreversible: {{guard: once, approval: approved}}\n",
    )
    write(project.folder, {"specs/flow.yaml": spec})
    [run] = project.build().in_memory({"cents": 5})
    assert (run.status, project.source.paid) == ("waiting", [])
    run = project.spec.step(run, "approve")
    if project.is_async:
        return asyncio.run(project.spec.advance_async(run, project.nodes))
    return project.spec.advance(run, project.nodes)


@pytest.mark.parametrize(
    "change",
    [
        (),
        PAUSE,
        (ASK, f'if not s["cents"]: raise ValueError\n    {ASK}'),
        (
            *(ASK, f'return {{"ok": {ASK} is None}}', EDGE),
            'add_conditional_edges("confirm", lambda s: "pay" if s["ok"] else END)',
        ),
        (
            *(f"builder.{EDGE}", "", ASK),
            f'if not s["cents"]: return None\n    {ASK}\n    return Command(goto="pay")',
        ),
        (
            *(ASK, "pass", EDGE),
            f'add_conditional_edges("confirm", lambda s: END if {ASK} else "pay")',
        ),
    ],
    ids=["always", "pause", "or raises", "then routed", "or ends", "in a router"],
)
def test_a_wait_becomes_a_gate(imported, change):
    project = imported(edit(PAYING, *change))
    assert approve(project).status == "done"
    [key] = project.source.paid
    assert key


def test_an_effect_after_the_interrupt_is_in_the_resumed_node(imported):
    project = imported(
        edit(PAYING, f"builder.{EDGE}", "", ASK, f"if not {ASK}: paid.append(1)")
    )
    assert "that step is `confirm_resumed`" in project.result.output
    assert (approve(project, "confirm_resumed").status, project.source.paid) == (
        "done",
        [1],
    )


@pytest.mark.parametrize(
    "asking",
    [
        f'if s["cents"]: {ASK}',
        f'for _ in range(s["cents"]): {ASK}',
        f'while s["cents"]: {ASK}',
        f'return s["cents"] and {ASK} or None',
        f'[{ASK} for _ in range(s["cents"])]',
        f"try: {ASK}\n    except Exception: pass",
        f'try:\n        if not s["cents"]: raise KeyError\n    except KeyError: return\n    {ASK}',
    ],
)
def test_a_node_that_may_not_ask_keeps_its_way_round(imported, asking):
    program = edit(
        PAYING, ASK, asking, 'config["configurable"]["idempotency_key"]', "1"
    )
    assert "pay" in imported(program).add_limits().build().agree({"cents": 0}).visited


@pytest.mark.parametrize("kind", ["plain", "async"])
@pytest.mark.parametrize(
    "fails, status, count", [(True, "in_doubt", 1), (False, "done", 2)]
)
def test_an_unseen_retry_cannot_repeat_an_irreversible_step(
    imported, kind, fails, status, count
):
    """A step may still invoke a graph twice."""
    invoke = (
        "await eval('inner').ainvoke" if kind == "async" else "eval('inner').invoke"
    )
    inner = f"""
def charge(s):
    paid.append(1)
    if {fails}: raise ConnectionError
policy = RetryPolicy(initial_interval=0.001, jitter=False)
inner = StateGraph(State).add_node(charge, retry_policy=policy).add_edge(START, "charge").compile()
{"async " * (kind == "async")}def pay(s):
    {invoke}(s)
    {invoke}(s)
builder ="""
    program = edit(PAYING, *PAUSE, "\nbuilder =", inner)
    project = imported(program, "--graph", "builder", "--name", "flow")
    run = approve(project)
    assert (run.status, len(project.source.paid)) == (status, count)
    assert ("may not retry it" in run.error) == fails
