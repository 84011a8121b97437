"""`repeated-effect`."""

from textwrap import indent

import pytest

from tests.audit.cases import line_of, of_rule, program, run

CODE = """
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
MAIL, DONE = [], set()
def send_email(to): MAIL.append(to)
def tell(to): send_email(to)
def ask(): return interrupt("ok?")
def send_email_once(to):
    if to not in DONE:
        DONE.add(to)
        MAIL.append(to)
@task
def send_later(to): send_email(to)
@tool
def mail(to: int):
    "Mails."
    send_email(to)
@tool
def ask_human(question: str):
    "Asks."
    return interrupt(question)
def inner(body):
    return StateGraph(State).add_node("i", body).add_edge(START, "i").compile()
asking = inner(lambda state: {"x": ask()})
sending = inner(lambda state: send_email(1))
"""
CASES = {
    "before": ("send_email(1)\nask()", "send_email(1)"),
    "after": ("ask()\nsend_email(1)", None),
    "between": ("ask()\nsend_email(1)\nask()", "send_email(1)"),
    "twice before": ("send_email(1)\nsend_email(2)\nask()", "send_email(1)"),
    "in a helper": ("tell(1)\ninterrupt(1)", "tell(1)"),
    "on another path": ("if state['x']:\n    send_email(1)\nelse:\n    ask()", None),
    "and returns": ("if state['x']:\n    return send_email(1)\nask()", None),
    "under other tests": ("if state['x'] == 1: send_email(1)\nif state['x'] == 2: ask()", None),
    "after, in a loop": ("for i in state['log']:\n    ask()\n    send_email(i)", "send_email(i)"),
    "in a short loop": ("for i in (1, 2):\n    ask()\n    send_email(i)", "send_email(i)"),
    "after a loop": ("for i in state['log']:\n    ask()\nsend_email(1)", None),
    "and breaks": ("while True:\n    if ask():\n        send_email(1)\n        break", None),
    "and sets a flag": ("ok = False\nwhile not ok:\n    ok = ask()\n    if ok: send_email(1)", None),
    "a tool": ("mail.invoke({'to': 1})\nask()", "mail.invoke({'to': 1})"),
    "before a tool that asks": ("send_email(1)\nask_human.invoke('?')", "send_email(1)"),
    "tools that ask, in a loop": ("for i in state['log']:\n    ask_human.invoke('?')", None),
    "before a subgraph": ("send_email(1)\nasking.invoke(state)", "send_email(1)"),
    "in a finished subgraph": ("sending.invoke(state)\nask()", None),
    "in a finally": ("try: ask()\nfinally: send_email(1)", "finally: send_email(1)"),
    "in a later finally": ("ask()\ntry: pass\nfinally: send_email(1)", None),
    "a task": ("send_later(1).result()\nask()", None),
    "remembered": ("send_email_once(1)\nask()", None),
    "guarded by the state": ("if not state.get('y'): send_email(1)\nask()", "if not state.get('y'): send_email(1)"),
}  # fmt: skip


def node(body, code=CODE, edges=""):
    more = "graph = builder.compile(checkpointer=InMemorySaver())"
    code += "\ndef a(state):\n" + indent(body, "    ")
    return program("a", f"START>a {edges}", code, more=more)


def sends_twice(source):
    variables, config = run(source), {"configurable": {"thread_id": "1"}}
    result = variables["graph"].invoke({"x": 1, "log": [1, 2]}, config)
    while "__interrupt__" in result:
        result = variables["graph"].invoke(variables["Command"](resume=1), config)
    return len(variables["MAIL"]) > len(set(variables["MAIL"]))


@pytest.mark.parametrize(("body", "line"), CASES.values(), ids=CASES)
def test_it_is_reported_just_when_langgraph_repeats_it(audit, body, line):
    found = of_rule("repeated-effect", audit(node(body)))
    assert [(line_of(x), x.is_error) for x in found] == [(line, True)] * bool(line)
    assert sends_twice(node(body)) == bool(line)


def test_a_router_that_asks_runs_its_node_again(audit):
    source = node(
        "send_email(1)", CODE + "def route(state): return ask() and END", "a?route"
    )
    assert [x.rule for x in audit(source)] == ["repeated-effect"]
    assert sends_twice(source)


def test_a_tool_that_acts_and_then_asks(audit):
    code = CODE + "@tool\ndef send_offer(to):\n    send_email(to)\n    return ask()"
    (found,) = audit(
        program("t=ToolNode([send_offer])", "START>t", code, "MessagesState")
    )
    assert found.message.startswith(
        "a tool of `t` calls `send_email` before `interrupt()`"
    )


LIBRARIES = """
import logging, requests, httpx, smtplib, sqlite3, stripe, subprocess
from pathlib import Path
from elsewhere import *
def create_order(x): return {"id": x}
def write_email(x): return llm.invoke(x)
def refund_amount(x): return x * 2
from langchain_core.tools import tool
@tool
def check_out(x): requests.post(x)
@tool
def get_weather(x): return requests.get(x)
TICKETS = {}
def open_ticket(x): TICKETS[x] = 1
def save_order(x): repository.save(x)
def charge(x): print("charged", x)
def send_options(x): return [x.strip()]
def send_parcel(x): courier.collect(x)
"""


@pytest.mark.parametrize(
    "call",
    [
        "requests.post(url, json={})",
        "httpx.Client().delete(url)",
        "requests.request('PUT', url)",
        "smtplib.SMTP(host).sendmail(a, b, c)",
        "sqlite3.connect(path).execute(f'INSERT INTO t VALUES ({a})')",
        "db.add(row)",
        "db.users.insert_one({})",
        "open(path, 'a').write('x')",
        "Path(path).write_text('x')",
        "subprocess.run(['make'])",
        "stripe.Charge.create(amount=1)",
        "store.put(('a',), 'k', {})",
        "tools_by_name[name].invoke({})",
        "create_ticket(a)",
        "update_order_status(a)",
        "mailer.sendEmail(a)",
        "charge(1)",
        "send_parcel(1)",
        "tools[name](**a)",
        "send_email.invoke({})",
        "check_out.invoke({})",
        "slack.chat_postMessage(a)",
        "open_ticket(1)",
        "save_order(1)",
        "client.tickets.create(a)",
    ],
)
def test_an_effect(audit, call):
    (found,) = audit(node(f"{call}\ninterrupt(1)", LIBRARIES))
    assert (found.rule, found.is_error) == ("repeated-effect", True)


@pytest.mark.parametrize(
    "call",
    [
        "print(state)",
        "logging.getLogger().info('x')",
        "requests.get(url)",
        "requests.post(f'{url}/search')",
        "cursor.execute('SELECT 1')",
        "cursor.execute('INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING')",
        "db.upsert_user(a)",
        "stripe.Charge.create(amount=1, idempotency_key=a)",
        "open(path).read()",
        "store.get(('a',), 'k')",
        "llm.invoke(a)",
        "llm_with_tools.invoke(a)",
        "llm.bind_tools(tools).invoke(a)",
        "search_tool.invoke(a)",
        "get_weather.invoke(a)",
        "state['log'].append(1)",
        "order.update({})",
        "Send('a', {})",
        "PurchaseOrder(a)",
        "create_order(1)",
        "write_email(1)",
        "refund_amount(1)",
        "create_user_message(a)",
        "send_progress(a)",
        "send_options(a)",
    ],
)
def test_no_effect(audit, call):
    assert audit(node(f"{call}\ninterrupt(1)", LIBRARIES)) == []


@pytest.mark.parametrize(("name", "severity"), [("outbox", ["error"]), ("called", [])])
def test_a_shared_list_is_judged_by_its_name(audit, name, severity):
    found = audit(node(f"{name}.append(1)\ninterrupt(1)", f"{name} = []"))
    assert [x.severity for x in found] == severity
