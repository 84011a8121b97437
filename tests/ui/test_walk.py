"""Walking a design in the browser."""

import html
import json
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from playwright.sync_api import expect

from gen.operate.designs.catalog import Catalog
from gen.operate.walks import compiling
from gen.operate.walks.choices import Choice
from gen.operate.walks.tour_command import command_for
from gen.operate.walks.touring import Tour
from gen.operate.walks.walking import Walk
from gen.ui import addresses
from gen.ui.walk_address import WalkAddress
from tests.support import CAPSTONE, RETRIEVAL, ROOT, edit, passed, write
from tests.ui.conftest import client_of

# Its rules are slow to prove, and no concern of these tests.
ORDER = re.sub(
    r"(?s)rules:.*?\nnodes:", "nodes:", (ROOT / "specs/order.yaml").read_text()
)
FAILED = "  failed: {terminal: failure, body: false}\n"
NUMBER = "n: {type: int, reducer: const}"
TRIES = f"""
name: tries
state:
  most: {{type: int, reducer: const}}
  fast: {{type: bool, reducer: const}}
start: attempt
on_error: failed
nodes:
  attempt:
    limit: {{max: most, else: failed}}
    next: [{{when: fast, to: done}}, {{to: attempt}}]
  done: {{terminal: success, body: false}}
{FAILED}"""
PARENT = f"""
name: parent
state:
  items: {{type: "list[str]", reducer: const}}
start: review
on_error: failed
on_cancel: failed
nodes:
  review: {{each: {{in: items}}, call: {{graph: child}}, next: both}}
  both:
    parallel:
      left: {{call: {{graph: child}}}}
      right: {{}}
    next: done
  done: {{terminal: success, body: false}}
{FAILED}"""
CHILD = f"""
name: child
state: {{ok: bool, sent: bool}}
start: draft
on_error: failed
nodes:
  draft: {{limit: {{max: 2, else: failed}}, next: confirm}}
  confirm:
    gate: {{field: ok}}
    on: {{approve: send, revise: draft}}
  send:
    irreversible: {{guard: sent, approval: ok}}
    terminal: success
{FAILED}"""
POLL = f"""
name: poll
start: ask
on_error: failed
allow: {{unbounded-loop: It polls.}}
nodes:
  ask: {{next: rest}}
  rest: {{goto: [ask, done]}}
  done: {{terminal: success, body: false}}
{FAILED}"""
ENDLESS = edit(
    POLL,
    *("goto: [ask, done]", "next: [{when: stop, to: done}, {to: ask}]"),
    *("start:", "state: {stop: {type: bool, default: false, reducer: const}}\nstart:"),
)


class Walker:
    """Clicks through the pages, with no browser."""

    def __init__(self, client, key, **query):
        self.client = client
        self.open(addresses.walk(key, **query))

    def open(self, address):
        response = self.client.get(address)
        assert response.status_code == 200
        self.address, self.html = address, response.text
        return self

    def part(self, id):
        found = re.search(rf'(?s)<(\w+)[^>]* id="{id}"[^>]*>(.*?)</\1>', self.html)
        return words(found[2]) if found else None

    @property
    def options(self):
        links = re.findall(
            r'(?s)<a class="[^"]*option[^>]*href="(.*?)".*?>(.*?)</a>', self.html
        )
        return {words(text): html.unescape(address) for address, text in links}

    @property
    def path(self):
        return [
            *map(html.unescape, re.findall(r'<li value="\d+"><b>(.*?)</b>', self.html))
        ]

    def click(self, *labels):
        for label in labels:
            [address] = (
                x for text, x in self.options.items() if text.startswith(label)
            )
            self.open(address)
        return self


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


@pytest.fixture
def walk(serve, tmp_path):
    clients = []

    def begin(*specs, **query):
        names = [re.search(r"name: (\w+)", spec)[1] for spec in specs]
        write(tmp_path, {f"specs/{k}.yaml": x for k, x in zip(names, specs)})
        clients.append(client_of(serve("specs")))
        return Walker(clients[-1], names[0], **query)

    yield begin
    for client in clients:
        client.close()


def test_each_kind_of_option_says_where_it_leads(walk):
    walker = walk(ORDER)
    assert [*walker.options] == [
        "Succeeds → awaiting_payment",
        "Any error → failed",
        "Cancel the run → wind_up",
    ]
    assert [*walker.click("Succeeds").options] == [
        "pay → charge",
        "abandon → release",
        "after 14d (the deadline of unpaid) → release",
        "Cancel the run → wind_up",
    ]
    assert [*walker.click("pay").options] == [
        "Continue to the next choice 2 steps succeed → delivered",
        "Succeeds → ship",
        "Declined → dunning",
        "Any other error → release",
        "Cancel the run → wind_up",
    ]
    walker.click("Continue", "request_refund")
    assert [*walker.options][::2] == [
        "finance if event.amount > 500 and refunded + event.amount <= total → finance",
        "No condition holds the event is refused",
    ]
    assert "none of its conditions holds" in walker.click("No condition").part("steps")
    assert "ended in success at closed" in walker.click("after 30d").part("ending")


def test_a_limit_turns_the_walk_away(walk):
    walker = walk(CAPSTONE).click("Continue", "Chooses draft", "Succeeds")
    assert "draftlimit 2 of 3" in walker.part("safeguards")
    walker.click("Chooses draft", "Succeeds")
    assert "Chooses draft → handle_error, since draft is at its limit" in walker.options
    assert walker.click("Chooses draft").path[-2:] == ["review", "handle_error"]
    assert "draft is at its limit" in walker.part("steps")
    assert "reached its limit of 3" in walker.click("Succeeds").part("ending")


def test_only_an_approval_opens_a_gate(walk):
    walker = walk(CAPSTONE).click("Continue", "Chooses approval")
    gate = walker.address
    assert "approved not approved" in walker.click("reject").part("safeguards")
    assert "publish" not in walker.path
    standing = walker.open(gate).click("approve").part("safeguards")
    assert "approved approved" in standing and "published not done" in standing
    assert "published done" in walker.click("Succeeds").part("safeguards")
    walker.open(gate + "%2Cpublish%3Dok")
    assert "the walk is at approval" in walker.part("misfit")
    assert walker.path[-1] == "approval"


@pytest.mark.parametrize(
    "specs", [[ORDER], [CAPSTONE], [RETRIEVAL], [PARENT, CHILD]], ids=range(4)
)
def test_gen_run_agrees_with_random_walks(specs, tmp_path, gen):
    files = ["graph.yaml", "child1.yaml"]
    write(tmp_path, dict(zip(files, specs)))
    facts, random, commands = passed(*specs)[0].facts, Random(1), {}
    design = Walk(facts.graph, {}, facts.callees)
    for _ in range(12):
        tour = Tour(design, [])
        while tour.asked and len(tour.made) < 15:
            options = tour.asked.options
            weights = [1 if x.kind in ("failure", "cancel") else 5 for x in options]
            [option] = random.choices(options, weights)
            before, at = tour.path, tour.asked.at
            tour = Tour(design, [*tour.choices, Choice(option.word, at)])
            assert not tour.left and not tour.trouble
            if "/" not in at and tour.path[len(before) :]:
                assert tour.path[len(before)] in [way.to for way in option.ways]
        if command := command_for(tour, design, {}):
            commands[command] = tour
    assert len(commands) >= 3
    for command, tour in [*commands.items()][:5]:
        result = gen(*shlex.split(command)[1:], "--json")
        data = json.loads(result.out)
        assert (data["path"], data["status"]) == (tour.path, tour.last.run.status)


def test_the_command_is_shown_only_if_it_repeats_the_walk(walk):
    walker = walk(CAPSTONE).click("Continue", "Chooses approval")
    assert walker.part("command").endswith("run specs/capstone.yaml --choose approval")
    walker.click("revise", "Any error")
    assert walker.part("command").endswith("approval=revise,draft=error")
    assert "--replay" in walker.part("command")
    walker = walk(PARENT, CHILD).click("Any error")
    assert "No gen run command" in walker.part("command")


def test_the_row_that_was_taken_is_marked_though_another_leads_the_same_way():
    rows = "[{when: n > 5, to: done}, {when: n > 1, to: done}, {to: failed}]"
    spec = f"""
name: rows
state: {{n: {{type: int, reducer: const}}}}
start: a
on_error: failed
nodes:
  a: {{body: false, next: {rows}}}
  done: {{terminal: success, body: false}}
{FAILED}"""
    graph = passed(spec)[0].graph
    for n, condition in (("9", "n > 5"), ("2", "n > 1")):
        [edge] = Tour(Walk(graph, {"n": n}), []).levels[0].edges
        assert edge.row.when.text == condition


def test_it_goes_into_each_item_and_branch_of_called_graphs(walk):
    walker = walk(PARENT, CHILD, **{"set.items": '["a", "b"]'}).click("Succeeds")
    assert re.search(r'<[^>]*id="box-n_confirm"[^>]*aria-current', walker.html)
    assert "in review[0] draftlimit 1 of 2" in walker.part("safeguards")
    outer = Walker(walker.client, "parent").open(walker.address + "&in=/")
    assert re.search(r'<[^>]*id="box-n_review"[^>]*aria-current', outer.html)
    walker.click("approve", "Continue")
    assert walker.path[-1] == "review[1]/confirm"
    assert walker.click("approve", "Continue").path[-1] == "both[left]/confirm"
    waiting = walker.address
    assert walker.click("Cancel").path[-1] == "failed"
    walker.open(waiting).click("revise", "Succeeds", "revise")
    assert walker.path[-2:] == ["both[left]/failed", "failed"]
    walker.open(waiting).click("approve", "Succeeds")
    assert (
        walker.part("now").startswith("At both")
        and "Any error → failed" in walker.options
    )


def test_a_saved_spec_replays_the_same_address(walk, tmp_path):
    walker = walk(CAPSTONE).click("Continue", "Chooses approval", "revise", "Succeeds")

    def save(*pairs):
        write(tmp_path, {"specs/capstone.yaml": edit(CAPSTONE, *pairs)})
        return walker.open(walker.address)

    assert save("revise: draft", "rework: draft").part("misfit") == (
        "Choice 4, revise at approval, does not fit: the choices there are approve, "
        "rework and reject. It is left out, with the 1 after it."
    )
    assert save("max: 3", "max: 1").path[-2:] == ["approval", "handle_error"]
    assert "can repeat forever" in save("    limit:", "    #").part("refused")
    assert "cannot be walked" in save("nodes:", "nodes: [").part("refused")
    assert save().path[-1] == "review" and walker.part("misfit") is None


def test_an_error_in_a_called_graph_stops_the_walk(walk, tmp_path):
    walker = walk(PARENT, edit(CHILD, "approve: send", "approve: send, skip: send"))
    assert "specs/child.yaml, line" in words(walker.html) and not walker.options
    write(tmp_path, {"specs/child.yaml": "name: ["})
    assert "cannot be walked" in walker.open(walker.address).part("refused")
    assert "specs/child.yaml, line" in words(walker.html)


def test_langgraph_code_is_pointed_to_gen_import(serve, tmp_path):
    code = """
from langgraph.graph import START, StateGraph
builder = StateGraph(dict)
builder.add_node("a", lambda state: {})
builder.add_edge(START, "a")
graph = builder.compile()
"""
    write(tmp_path, {"my agent.py": code})
    with closing(client_of(serve("my agent.py"))) as client:
        [graph] = Catalog([Path("my agent.py")]).audits.findings(None).graphs
        assert "gen import 'my agent.py'" in Walker(client, graph.key).part("audited")
        assert client.get("/walk?graph=other").status_code == 404


def test_a_design_that_only_breaks_a_rule_is_walked_until_it_does(walk):
    rule = "rules:\n  once: {never: draft, after: {event: revise}}\nnodes:"
    walker = walk(edit(CAPSTONE, "nodes:", rule)).click("Continue", "Chooses approval")
    assert "breaks" not in walker.part("now")
    assert "breaks your rule once" in walker.click("revise", "Succeeds").part("now")


def test_an_endless_loop_of_bodies_goes_a_lap_at_a_time(walk):
    walker = walk(ENDLESS).click("Continue round the loop", "Continue round the loop")
    assert walker.path == ["ask", "rest", "ask", "rest", "ask"]
    assert "failure at failed" in walker.click("Succeeds", "Any error").part("ending")


def test_a_long_stretch_with_no_choice_is_cut_short(walk):
    spec = edit(TRIES, "  attempt:\n", "  attempt:\n    body: false\n")
    walker = walk(spec, **{"set.most": "500", "set.fast": "false", "set.gone": "1"})
    assert len(walker.path) == 41 and "460 more steps" in walker.part("steps")
    assert "500 of 500" in walker.part("safeguards")
    assert "no use for a starting value of gone" in walker.part("now")


def test_a_called_graph_whose_limit_is_unknown_stops_the_walk(walk):
    child = edit(CHILD, "max: 2", "max: n", "ok: bool", f"ok: bool, {NUMBER}")
    parent = edit(PARENT, "{graph: child}", "{graph: child, input: {n: n}}")
    parent = edit(
        parent, "{call: {graph: child}}", "{}", "state:", f"state:\n  {NUMBER}"
    )
    walker = walk(parent, child)
    assert "cannot work out n, a limit of child" in walker.part("ending")
    assert "at least 1" in walker.open(walker.address + "&set.n=0").part("ending")
    assert "1 of 4" in walker.open(walker.address[:-1] + "4").part("safeguards")


def test_a_walk_of_a_thousand_steps_has_a_short_address_and_a_small_page(walk):
    choices = [Choice("ok", "ask"), Choice("ask", "rest")] * 500
    walker = walk(POLL).open(WalkAddress("poll", ()).of(choices))
    assert len(walker.path) == 1001 and len(walker.html) < 400_000
    assert len(walker.click("Succeeds").address) < 300
    assert len(walker.open(walker.address + "&keep=700").path) == 701


@pytest.mark.parametrize(
    "query", [{"packed": "eJxL"}, {"packed": "é"}, {"choose": 'a="b'}, {"keep": "x"}]
)
def test_choices_that_cannot_be_read_are_reported(walk, query):
    walker = walk(POLL, **query)
    assert "cannot be read" in walker.part("now") and walker.path == ["ask"]


@pytest.mark.parametrize(
    "text", ['"><script>&amp;', "\ud800\u202e\0", "9" * 5000], ids=len
)
def test_odd_values_and_choices_stay_text(walk, text):
    choose = str(Choice(text, text))
    walker = walk(TRIES, choose=choose, **{"set.most": "2", f"set.{text}": text})
    assert "does not fit" in walker.part("misfit") and "<script>" not in walker.html
    walker.open(addresses.walk("tries", **{"set.most": text}))
    assert "expected int" in walker.part("starting") and "<script>" not in walker.html


def test_walks_at_once_share_one_module_and_leave_nothing_behind(
    walk, monkeypatch, tmp_path
):
    made, real = [], compiling.compiled
    monkeypatch.setattr(compiling, "compiled", lambda x: made.append(x) or real(x))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    walker = walk(edit(ORDER, "examples.order", "user_code")).click("Succeeds", "pay")
    write(tmp_path, {"user_code.py": "raise SystemExit"})
    monkeypatch.syspath_prepend(tmp_path)
    before = len(made)

    def decline(times):
        own = Walker(walker.client, "order").open(walker.address)
        return own.click(*["Declined", "after 1d"] * times).path.count("dunning")

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(decline, [0, 1, 2, 3] * 2)] == [0, 1, 2, 3] * 2
    assert len(made) == before <= 2  # a walk's, and a replay's
    assert not [x for x in sys.modules if x.startswith(("_gen_walk", "user_code"))]


def test_a_person_walks_undoes_and_goes_back(serve, page, tmp_path):
    write(tmp_path, {"specs/capstone.yaml": CAPSTONE})
    page.goto(serve("specs").replace("/?", "/walk?graph=capstone&"))
    here = page.locator("#drawing [aria-current]")
    page.evaluate("window.notReloaded = true")
    page.get_by_role("link", name="Continue to the next choice").press("Enter")
    expect(here).to_have_id("box-n_review")
    expect(page.get_by_role("link", name="Chooses draft")).to_be_focused()
    page.get_by_role("link", name="Chooses approval").click()
    expect(here).to_have_id("box-n_approval")
    page.get_by_role("link", name="Undo").click()
    expect(here).to_have_id("box-n_review")
    page.get_by_role("button", name="Go back to step 2").click()
    expect(here).to_have_id("box-n_draft")
    page.get_by_role("link", name="Any error").click()
    expect(here).to_have_id("box-n_handle_error")
    page.go_back()
    expect(here).to_have_id("box-n_draft")
    assert page.evaluate("window.notReloaded")
    page.reload()
    expect(here).to_have_id("box-n_draft")
    write(tmp_path, {"specs/capstone.yaml": edit(CAPSTONE, "max: 3", "max: 7")})
    expect(page.locator("#safeguards")).to_contain_text("1 of 7")
    page.get_by_role("link", name="Start again").click()
    expect(here).to_have_id("box-n_research")


def test_the_form_of_starting_values_keeps_what_was_typed(serve, page, tmp_path):
    write(tmp_path, {"specs/tries.yaml": TRIES})
    page.goto(serve("specs").replace("/?", "/walk?graph=tries&"))
    most, fast = (page.get_by_role("textbox", name=x) for x in ("most", "fast"))
    fast.fill("false")
    for text, error in (('"><b>two', "expected int"), ("0", "must be at least 1")):
        most.fill(text)
        most.press("Enter")
        expect(page.locator(".notice.bad:visible")).to_contain_text(error)
        expect(most).to_have_value(text)
        expect(fast).to_have_value("false")
    most.fill("3")
    page.get_by_role("button", name="Start the walk").click()
    page.get_by_role("link", name="3 steps succeed").click()
    expect(page.locator("#ending")).to_contain_text("reached its limit of 3")
    expect(page.locator("#command")).to_contain_text("--set most=3 --set fast=false")


def test_names_stay_text_and_survive_the_address(serve, page, tmp_path, gen):
    names = [
        'a,b="c"',
        "</svg><script>x</script>",
        "&amp; {'",
        " \u202e\x07",
        "n" * 150,
    ]
    nodes = {x: {"on": {x: y}, "doc": x} for x, y in zip(names, [*names[1:], "done"])}
    nodes |= {"done": {"terminal": "success", "body": False}}
    spec = {"name": "odd", "kind": "machine", "start": names[0], "nodes": nodes}
    write(tmp_path, {"specs/odd.json": json.dumps(spec)})
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(serve("specs").replace("/?", "/walk?graph=odd&"))
    for number, name in enumerate(names):
        shown = name.replace("\u202e\x07", "\\u202e\\x07")
        expect(page.locator("#now h2 code")).to_have_text(shown)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.locator(".option").click()
        expect(page.locator(".trail li")).to_have_count(number + 2)
    command = page.locator("#command pre").text_content()
    result = gen(*shlex.split(command)[1:], "--json")
    assert json.loads(result.out)["path"] == [*names, "done"]
    page.get_by_role("button", name="Go back to step 2").click()
    expect(page.locator("#now h2 code")).to_have_text(names[1])
