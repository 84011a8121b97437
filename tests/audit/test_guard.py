"""The manual's guard for one tool, on real LangGraph."""

import runpy
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from tests.support import ROOT, build, edit, write
from tests.test_docs import FENCE

BLOCKS = {
    text.partition("\n")[0]: text
    for _, text in FENCE.findall((ROOT / "docs/langgraph.md").read_text())
}
THREAD = {"configurable": {"thread_id": "1"}}
REQUEST = {"request": "r-1", "order": "A7", "cents": 500}
PAID = "Paid 500 for A7\n"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    module = build("name: refund\n" + BLOCKS["# specs/refund.yaml"])
    program = edit(BLOCKS["# shop.py"], "from generated", f"from {module.__package__}")
    write(tmp_path, {"shop.py": program})
    monkeypatch.chdir(tmp_path)
    return SimpleNamespace(**runpy.run_path("shop.py"))


def around(shop, node):
    graph = StateGraph(shop.State).add_node("node", node).add_edge(START, "node")
    return graph.compile(checkpointer=InMemorySaver())


def answer(app, event="approve", id="r-1", **options):
    return app.invoke(Command(resume={"id": id, "event": event}, **options), THREAD)


def test_it_is_approved_once_and_paid_once_though_the_node_runs_again(shop, capsys):
    crashes = [ConnectionError()]

    def node(state):
        update = shop.pay_back(state)
        if crashes:
            raise crashes.pop()
        return update

    app = around(shop, node)
    assert "__interrupt__" in app.invoke(REQUEST, THREAD)
    assert capsys.readouterr().out == ""
    with pytest.raises(ConnectionError):
        answer(app)
    assert app.invoke(None, THREAD) == REQUEST | {"status": "done"}
    assert capsys.readouterr().out == PAID


def test_a_rejection_pays_nothing_and_a_bad_answer_asks_again(shop, capsys):
    shop.app.invoke(REQUEST, THREAD)
    assert "__interrupt__" in answer(shop.app, "aprove")
    assert "__interrupt__" in answer(shop.app, id="r-2")
    assert answer(shop.app, "reject")["status"] == "failed"
    assert capsys.readouterr().out == ""


def test_what_is_paid_is_what_was_shown(shop, capsys):
    shop.app.invoke(REQUEST, THREAD)
    assert answer(shop.app, update={"cents": 99_999})["status"] == "done"
    assert capsys.readouterr().out == PAID


def test_two_refunds_in_one_node_need_an_approval_each(shop, capsys):
    def node(state):
        return {"status": " ".join(shop.refund_once(x, x, 5) for x in "abc")}

    app = around(shop, node)
    app.invoke(REQUEST, THREAD)
    assert answer(app, id="a")["__interrupt__"][0].value["id"] == "b"
    assert answer(app, "reject", "b")["__interrupt__"][0].value["id"] == "c"
    assert answer(app, id="c")["status"] == "done failed done"
    assert capsys.readouterr().out == "Paid 5 for a\nPaid 5 for c\n"


def test_a_tool_that_may_have_paid_is_not_called_again(shop, monkeypatch, quiet):
    calls = []

    def pay(self, state, key):
        calls.append(key)
        raise TimeoutError

    monkeypatch.setattr(shop.Bank, "pay", pay)
    shop.app.invoke(REQUEST, THREAD)
    assert answer(shop.app)["status"] == "in_doubt"
    assert shop.app.invoke(REQUEST, THREAD)["status"] == "in_doubt"
    assert len(calls) == 1
