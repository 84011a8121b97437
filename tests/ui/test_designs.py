"""The views `/` and `/design` of specs."""

import html
import json
import re
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from gen.checks import check_graph
from gen.cli.check import command as gen_check
from gen.operate.designs import checking
from gen.ui import addresses as to
from gen.ui import designs
from gen.ui.design_findings import Stop, Trail
from tests.support import ROOT, edit, write
from tests.ui.conftest import client_of
from tests.ui.test_designs_catalog import CALLER, LOOPING, PLAIN

ORDER = (ROOT / "specs" / "order.yaml").read_text()
SPENDING = """\
state:
  spent: {type: int, default: 0}
events:
  buy: {price: int}
start: shop
rules:
  thrifty: {always: spent <= 100}
nodes:
  shop:
    on: {buy: [{when: event.price == 101, to: pay, set: {spent: event.price}}]}
  pay: {terminal: success, body: false}
"""


@pytest.fixture
def visit(serve, monkeypatch):
    """Gives a client whose pages wait for the checks."""
    monkeypatch.setattr(designs, "PATIENCE", 60)
    with ExitStack() as exits:
        yield lambda *paths: exits.enter_context(closing(client_of(serve(*paths))))


@pytest.fixture
def client(visit):
    return visit()


def words(page, id="main"):
    """The text of a page, from the part with this id to the next live one."""
    part = page.text.partition(f'id="{id}"')[2].partition(">")[2]
    if id != "main":
        part = re.split("<[^<]* data-live", part)[0]
    part = re.sub("</?(code|mark)>", "", part)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split())


def links(page, text=""):
    found = map(html.unescape, re.findall('href="([^"]*)"', page.text))
    return [address for address in found if text in address]


def test_the_list_gives_each_design_its_standing(client):
    assert "No designs yet" in words(client.get("/"))
    waived = LOOPING + "allow: {unbounded-loop: It stops.}"
    write(
        Path("specs"),
        {"a.yaml": PLAIN, "b.yaml": waived, "c.yaml": LOOPING, "d.yaml": "["},
    )
    assert words(client.get("/")).endswith(
        "Specs 4 a proved first specs/a.yaml 3 nodes "
        "b proved, with waivers first specs/b.yaml 3 nodes "
        "c refused 1 error first specs/c.yaml 3 nodes "
        "d broken 1 error specs/d.yaml"
    )
    alone = client.get(to.design("d"))
    assert "error syntax" in words(alone) and 'id="drawing"' not in alone.text
    assert client.get(to.design("e")).status_code == 404


def test_the_order_has_the_proofs_of_gen_check_and_the_facts_of_each_node(client):
    write(Path("specs"), {"order.yaml": ORDER})
    page = client.get(to.design("order"))
    said = CliRunner().invoke(gen_check).output.replace("`", "").splitlines()
    results = [" ".join(x.replace(": ", " ", 1).split()) for x in said if x[:2] == "  "]
    assert len(results) == 15 and " ".join(results) in words(page, "overview")
    assert re.search("at charge · line .. Checking out is the consent", words(page))
    assert {to.walk("order"), to.runs(graph="order")} < set(links(page))
    for node, *facts in [
        ("finance", "approve sets finance_ok Covers asked", "delivered on reject"),
        ("dunning", "Wait, then try", "at most 3 times", "fires after 1d, 3d, then 7d"),
        ("dunning", "the deadline of unpaid fires after 14d"),
        ("refund", "needs finance_ok when asked > 500", "guarded by paid_back"),
        ("reserve", "times out after 30s", "failed on error"),
        ("unpaid", "Holds awaiting_payment charge dunning", "release on abandon"),
    ]:
        told = words(client.get(to.design("order", node=node)), "selection")
        assert [fact for fact in facts if fact not in told] == []
    line = ORDER.splitlines().index("      refund:") + 1
    told = words(client.get(to.design("order", node="refund")), "selection")
    assert f"specs/order.yaml:{line} {line} refund: {line + 1} irreversible:" in told
    assert told.endswith("next: record")


def test_a_call_and_its_caller_link_to_each_other_within_their_project(visit):
    work = "{writes: [n], retry: {attempts: 3, backoff: 2}, next"
    child = "state: {n: {type: int, default: 0}}\n" + edit(PLAIN, "{next", work)
    for project in "xy":
        files = {"specs/child.yaml": child, "specs/parent.yaml": CALLER}
        write(Path(project), files | {"pyproject.toml": "[tool.gen]"})
    client = visit("x", "y")
    parent = client.get(to.design("y/specs/parent.yaml", node="work"))
    assert set(links(parent, "child")) == {to.design("y/specs/child.yaml")}
    page = client.get(to.design("y/specs/child.yaml", node="work"))
    assert links(page, "parent") == [to.design("y/specs/parent.yaml", node="work")]
    assert "Writes n Retry 3 attempts; waits 2 s, doubled" in words(page)
    assert len(links(client.get(to.design("child")), "child.yaml")) == 2


def test_a_selection_outlives_a_save_or_says_that_it_is_gone(client):
    write(Path("specs"), {"a.yaml": LOOPING})
    [finding] = links(client.get(to.design("a")), "finding=")
    write(Path("specs"), {"a.yaml": "name: b\n\n" + LOOPING})
    for step in ("", "0", "-1", "x", "²", "9" * 5000):
        assert "step 1 of" in words(client.get(f"{finding}&step={step}"))
    assert re.search(r"step (\d) of \1", words(client.get(f"{finding}&step=99")))
    write(Path("specs"), {"a.yaml": "["})
    page = client.get(finding)
    assert "shown again if" in words(page) and 'marked"' not in words(page, "drawing")
    write(Path("specs"), {"a.yaml": PLAIN.replace("work", "toil")})
    assert "That finding is gone" in words(client.get(finding))
    assert "has no node work now" in words(client.get(to.design("a", node="work")))


def test_a_long_example_is_listed_round_the_current_step():
    trail = Trail([Stop(None, "")] * 1000)
    assert trail.near(1) == [*range(1, 14), 1000]
    assert trail.near(500) == [1, *range(494, 507), 1000]
    assert trail.near(1000) == [1, *range(988, 1001)]


def test_a_counterexample_is_stepped_through_by_keyboard(serve, page):
    write(Path("specs"), {"a.yaml": SPENDING})
    page.goto(serve())
    page.get_by_role("link", name="a", exact=True).click()
    page.get_by_role("link", name="can be broken").press("Enter")
    expect(page.locator("#selected")).to_be_focused()
    current, step = page.locator("#drawing [aria-current]"), page.locator(
        ".steps [aria-current]"
    )
    expect(current).to_have_id("box-start")
    expect(page.locator("#previous-step")).to_be_disabled()
    page.locator("#next-step").press("Enter")
    expect(step).to_have_text(re.compile(r"shop gets buy → pay\s+price\s*101"))
    expect(current).to_have_id("box-n_shop")
    page.keyboard.press("Enter")
    expect(current).to_have_id("box-n_pay")
    page.reload()
    expect(step).to_contain_text("the run comes to pay")
    expect(page.locator("#next-step")).to_be_disabled()
    page.locator("#box-n_shop").click()
    expect(page.locator("#selected")).to_have_text("shop")


def test_an_open_page_follows_saves_and_shows_no_stale_proof(serve, page, monkeypatch):
    write(Path("specs"), {"a.yaml": PLAIN})
    page.goto(serve())
    page.get_by_role("link", name="a", exact=True).click()
    proved, go = page.locator(".badge.good"), threading.Event()
    expect(proved).to_have_count(5)
    monkeypatch.setattr(
        checking, "check_graph", lambda *x: go.wait() and check_graph(*x)
    )
    try:
        write(Path("specs"), {"a.yaml": PLAIN.replace("work", "toil")})
        expect(page.locator("#box-n_toil")).to_be_visible()
        expect(page.locator("#heading")).to_contain_text("checking")
        assert proved.count() == 0
    finally:
        go.set()
    expect(proved).to_have_count(5)
    write(Path("specs"), {"a.yaml": edit(PLAIN, "next: done", "next: dne")})
    expect(page.locator("#faults")).to_contain_text("did you mean done?")
    expect(page.locator("#notices")).to_contain_text("last good version")
    expect(page.locator("#box-n_toil")).to_be_visible()
    assert proved.count() == 0


def test_text_from_a_spec_stays_text(serve, page):
    odd = """<script>x()</script></svg>"'&amp;"""
    text = f"{odd}\u202e\x1b{'w' * 3000}"
    nodes = {
        odd: {"doc": text, "goto": [odd, "done"], "allow": {"no-failure-path": text}},
        "done": {"terminal": "success", "body": False},
    }
    spec = json.dumps({"name": "a", "doc": text, "start": odd, "nodes": nodes})
    write(
        Path("specs"),
        {'<b>"&.json': spec, "\udcff<b>.json": json.dumps({"\ud800" + text: 1})},
    )
    page.set_viewport_size({"width": 375, "height": 700})

    def is_sound(shown):
        expect(page.locator("main")).to_contain_text(shown)
        assert page.locator("main script").count() == 0
        assert not re.search("[\u202e\x1b]", page.content())
        assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.goto(serve())
    is_sound(odd + r"\u202e\x1b")
    page.get_by_role("link", name="<b>").click()
    is_sound("This spec is broken")
    page.go_back()
    page.get_by_role("link", name="a", exact=True).click()
    is_sound('specs/<b>"&.json')
    page.locator(".finding a").last.click()
    is_sound("step 1 of")
    page.locator("#overview li > a").click()
    expect(page.locator("#selected")).to_have_text(odd)
    is_sound(odd)


def test_proofs_are_not_passed_off_as_true_of_stale_code(client, gen, tmp_path):
    def is_flagged():
        return "Not built yet" in client.get(to.design("a")).text

    write(tmp_path, {"specs/a.yaml": PLAIN})
    assert not is_flagged()
    gen("build")
    assert not is_flagged()
    write(
        tmp_path, {"specs/a.yaml": edit(PLAIN, "next: done", "timeout: 5s, next: done")}
    )
    assert is_flagged()
    gen("build")
    assert not is_flagged()
