"""The inbox and the list of runs, on runs that real runners saved."""

import html
import re
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from gen.operate.stored import inbox, paging
from gen.operate.stored.shared_store import NoRunsYet, SharedStore
from gen.runtime.durable.urls import parse
from gen.ui import showing
from gen.ui.addresses import address
from generated._runtime.contract import StorageError
from generated._runtime.durable.opening import open_store
from tests.durable.test_store import ODD, create
from tests.postgres.admin import execute, query, schema_of, until
from tests.postgres.server import PASSWORD
from tests.support import DATA, build, write
from tests.ui.conftest import client_of

PAY = """
name: pay
state: {memo: str, ok: bool, paid: bool}
start: confirm
nodes:
  confirm:
    gate: {field: ok, covers: [memo]}
    on: {approve: send, reject: end}
    after: {delay: 2h, to: end}
  send: {irreversible: {guard: paid, approval: ok}, next: end}
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
on_error: failed
"""
DESK = """
name: desk
state: {memos: "list[str]"}
start: listen
nodes:
  listen: {on: {go: each, nap: nap}}
  nap: {after: {delay: 1d, to: end}}
  each: {each: {in: memos}, call: {graph: pay, input: {memo: item}}, next: end}
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
on_error: failed
"""
SPECS = {"pay.yaml": PAY, "desk.yaml": DESK}
HOSTILE = ["<script>alert(1)</script>", "\"'&amp;</svg>", "\u202eevil\x1b", "x" * 3000]


class Office:
    """Runners of both graphs, whose clock can be set back."""

    def __init__(self, where, send=lambda state, key: None):
        self.age, nodes = timedelta(), SimpleNamespace(send=send)
        self.pay, self.desk = build(PAY), build(DESK, PAY)
        self.pays = self.pay.Runner(nodes, where, clock=self.clock)
        self.desks = self.desk.Runner(
            SimpleNamespace(each=nodes), where, clock=self.clock
        )

    def clock(self):
        return datetime.now(UTC) - self.age

    def ask(self, id, minutes=0, memo="rent"):
        self.age = timedelta(minutes=minutes)
        self.pays.start(self.pay.State(memo=memo), id=id)

    def open(self, id, minutes=0, event=None, memos=()):
        self.age = timedelta(minutes=minutes)
        self.desks.start(self.desk.State(memos=list(memos)), id=id)
        if event:
            self.desks.send(id, event)


@pytest.fixture
def visit(serve, tmp_path, request):
    def start(where=tmp_path / "runs.db", specs=SPECS):
        write(tmp_path, specs)
        db = parse(where) if isinstance(where, str) else where
        client = client_of(serve(".", db=db))
        request.addfinalizer(client.close)
        return client

    return start


@pytest.fixture
def small_pages(monkeypatch):
    for module in (paging, inbox):
        monkeypatch.setattr(module, "SIZE", 3)


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def rows(response):
    assert response.status_code == 200, words(response.text)
    return [
        *map(words, re.findall('<tr role="row">(.*?)</tr>', response.text, re.DOTALL))
    ]


def linked(response):
    """The graph and the id that each row leads to."""
    links = re.findall(r'class="run" href="/run\?([^"]*)"', response.text)
    queries = (parse_qs(html.unescape(x), True, errors="surrogatepass") for x in links)
    return [(x["id"][0], x["graph"][0]) for x in queries]


def turned(client, response, label):
    """This page, and each that the link leads to in turn."""
    yield response
    while link := re.search(f'href="([^"]*)">{label}<', response.text):
        yield (response := client.get(html.unescape(link[1])))


def every_row(client, start, read):
    forwards = [*turned(client, client.get(start), "Next")]
    backwards = [*turned(client, forwards[-1], "Previous")]
    assert [*map(read, backwards)][::-1] == [*map(read, forwards)]
    return [row for response in forwards for row in read(response)]


def test_the_inbox_has_each_wait_for_a_person_oldest_first(where, visit, small_pages):
    office, client = Office(where), visit(where)
    office.ask("new")
    office.open("many", 50, "go", ["a", "b" * 3000])
    office.ask("late", 200)
    office.open("asleep", 999, "nap")
    office.open("idle", 70)
    gate = "approval approve reject memo"
    assert every_row(client, "/inbox", rows) == [
        f"late pay confirm {gate} rent 3 hours overdue",
        "idle desk listen event go nap 1 hour no deadline",
        f"many desk each[0]/confirm {gate} a 50 minutes 1 hour left",
        f"many desk each[1]/confirm {gate} {'b' * 80}… 50 minutes 1 hour left",
        f"new pay confirm {gate} rent under a minute 1 hour left",
    ]
    first = client.get("/inbox")
    assert "id=many&amp;at=each%5B0%5D%2Fconfirm" in first.text
    assert "All 5 Approvals 4 In doubt 0 Events 1" in words(first.text)
    again = client.get("/inbox", headers={"gen-seen": first.headers["gen-tag"]})
    assert again.status_code == 204
    assert linked(client.get("/inbox?kind=event")) == [("idle", "desk")]
    assert len(rows(client.get("/inbox?graph=desk&node=pay/confirm"))) == 2
    assert "Nothing here matches" in client.get("/inbox?graph=pay&node=listen").text
    office.desks.send("many", "reject", at="each[0]/confirm")
    [left] = rows(client.get("/inbox?graph=desk&kind=approval"))
    assert "each[1]/confirm" in left
    office.desks.cancel("many")
    assert "All 3 Approvals 2" in words(client.get("/inbox").text)
    assert PASSWORD not in first.text + client.get("/runs").text


def test_a_step_is_in_doubt_only_once_nobody_drives_it(where, visit):
    called, may_end = threading.Semaphore(0), threading.Event()

    def send(state, key):
        called.release()
        may_end.wait(60)
        raise TimeoutError("no answer")

    office, client = Office(where, send), visit(where)
    office.ask("root", 9)
    office.open("child", 8, "go", "ab")
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(office.pays.send, "root", "approve")
            pool.submit(office.desks.send, "child", "approve", at="each[0]/confirm")
            assert called.acquire(timeout=60) and called.acquire(timeout=60)
            shown = client.get("/inbox")
            assert [row.split()[2] for row in rows(shown)] == ["each[1]/confirm"]
            assert "In doubt 0" in words(shown.text)
            assert len(rows(client.get("/runs?status=running"))) == 2
            assert linked(client.get("/runs?status=running&node=send")) == [
                ("root", "pay")
            ]
            assert rows(client.get("/runs?status=in_doubt")) == []
        finally:
            may_end.set()
    shown = client.get("/inbox?kind=doubt")
    assert sorted(row.split()[2] for row in rows(shown)) == ["each[0]/send", "send"]
    assert "In doubt 2" in words(shown.text)


def test_with_no_spec_a_wait_is_listed_and_a_gate_is_still_known(tmp_path, visit):
    office = Office(tmp_path / "runs.db")
    office.open("a", 9, "go", "a")
    office.open("b", 8)
    client = visit(specs={})
    assert rows(client.get("/inbox")) == [
        "a desk each[0]/confirm approval No spec here says what it takes. 9 minutes 1 hour left",
        "b desk listen event No spec here says what it takes. 8 minutes no deadline",
    ]


def test_a_wait_follows_its_node_to_a_new_name(tmp_path, visit):
    Office(tmp_path / "runs.db").ask("a")
    renamed = PAY.replace("confirm", "check").replace(
        "    gate", "    was: confirm\n    gate"
    )
    [row] = rows(visit(specs={"pay.yaml": renamed}).get("/inbox"))
    assert "approval approve reject memo rent" in row


def test_a_run_cancelled_when_it_no_longer_fits_leaves_its_queues(where):
    Office(where).open("a", 0, "go", "ab")
    assert open_store(where).queues(9) == {"desk waiting pay confirm": 2}
    changed = build(
        DESK.replace("each: {each", "other: {each").replace("go: each", "go: other"),
        PAY,
    )
    nodes = SimpleNamespace(other=SimpleNamespace(send=lambda state, key: None))
    changed.Runner(nodes, where).cancel("a")
    assert open_store(where).queues(9) == {}


def test_runs_are_paged_and_filtered_whatever_their_ids(where, visit, small_pages):
    store, client = open_store(where), visit(where, {})
    ids = [*ODD, "a:b", "ab", "a\0", "`\U0010ffff\U0010ffff", *HOSTILE[:3]]
    runs = sorted([(id, "g") for id in ids] + [(id, "h") for id in ids[::2]])
    for index, (id, graph) in enumerate(runs):
        create(
            store,
            id,
            graph,
            status=("done", "ready")[index % 2],
            node="ab"[index % 3 > 0],
        )

    def found(**filters):
        return every_row(client, address("/runs", **filters), linked)

    assert found() == runs
    assert found(graph="h") == [x for x in runs if x[1] == "h"]
    assert found(status="done", node="a", graph="") == runs[::6]
    for start in ("a", "a\0", "\ud800", "<"):
        assert found(id=start) == [x for x in runs if x[0].startswith(start)] != []
    for name in ("graph", "node", "id"):
        assert (
            "No run matches" in client.get(address("/runs", **{name: "\0\udfff"})).text
        )


def test_one_damaged_run_breaks_no_list(where, visit):
    office, client = Office(where), visit(where)
    for minutes, id in enumerate("cba"):
        office.ask(id, minutes)
    office.open("d", 0, "go", "a")
    execute(where, "UPDATE {runs} SET document = 'oops' WHERE id = 'a'")
    newer = """replace(document, '"format":2', '"format":9')"""
    execute(where, f"UPDATE {{runs}} SET document = {newer} WHERE id = 'b'")
    parts = f"{schema_of(where)}.parts" if isinstance(where, str) else "parts"
    execute(where, f"UPDATE {parts} SET data = '[]'")
    a, b, c, d = rows(client.get("/inbox"))
    assert (
        "not a saved run" in a and "newer gen" in b and "rent" in c and "damaged" in d
    )
    unread = ["cannot be read" in row for row in rows(client.get("/runs"))]
    assert unread == [True, True, False, False]


def test_a_bad_address_is_explained(visit):
    client = visit(specs={})
    pages = ("x", "1.2", f"{2**63}.1.", "1.1.%00")
    for bad in ("runs?status=x", "inbox?kind=x", *(f"inbox?after={x}" for x in pages)):
        response = client.get(f"/{bad}")
        assert response.status_code == 404 and "his address" in response.text


def test_a_file_of_format_1_is_listed_and_left_as_it_was(tmp_path, visit):
    path = Path(shutil.copy(DATA / "format1/runs.sqlite", tmp_path / "runs.db"))
    before = path.read_bytes()
    client = visit(specs={"c.yaml": (DATA / "format1/capstone.yaml").read_text()})
    waiting, crashed = rows(client.get("/inbox"))
    assert "draft draft 1" in waiting and "in doubt" in crashed
    assert linked(client.get("/runs?node=approval")) == [("waiting", "capstone")]
    assert path.read_bytes() == before and not Path(f"{path}-wal").stat().st_size
    execute(path, "UPDATE runs SET status = 'done' WHERE id = 'crashed'")
    assert "All 1 " in words(client.get("/inbox").text)
    create(open_store(path), "upgrades")
    assert rows(client.get("/inbox")) == [waiting]


def test_no_store_is_made_and_one_that_appears_is_found(where, visit):
    client = visit(where)
    for view in ("/inbox", "/runs"):
        text = client.get(view).text
        assert "No runs yet" in text and PASSWORD not in text
    if isinstance(where, str):
        assert not query(
            where, "SELECT FROM pg_namespace WHERE nspname = %s", [schema_of(where)]
        )
    else:
        assert not [*where.parent.glob("runs.db*")]
    office = Office(where)
    assert "Nothing waits for a person" in client.get("/inbox").text
    office.ask("a")
    assert linked(client.get("/inbox")) == linked(client.get("/runs")) == [("a", "pay")]


def test_a_file_with_no_tables_gets_none(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "runs.db")) as db:
        db.execute("VACUUM")
    before = path.read_bytes()
    with pytest.raises(NoRunsYet):
        SharedStore(path).get()
    assert path.read_bytes() == before != b""


def test_the_store_is_opened_once_and_lets_go_of_a_removed_file_unasked(tmp_path):
    def start_again():
        with suppress(StorageError):
            return open_store(path)

    create(open_store(path := tmp_path / "a b?#%.db"), "1", "old")
    shared = SharedStore(path)
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: id(shared.get()), range(8)))) == 1
    path.unlink()
    create(until(start_again), "1", "new")
    assert shared.get().graphs() == ["new"]


@pytest.mark.parametrize(
    "seconds, text",
    [(-5, "under a minute"), (59, "under a minute"), (60, "1 minute"), (7199, "1 hour")]
    + [(7200, "2 hours"), (86_400_000, "1,000 days")],
)
def test_a_span_of_time_has_one_unit(seconds, text):
    assert showing.span(timedelta(seconds=seconds)) == text


def test_in_a_browser_the_lists_follow_the_runs_and_fit_a_phone(tmp_path, serve, page):
    write(tmp_path, SPECS)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(serve("."))
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    office = Office(tmp_path / "runs.db")
    for text in HOSTILE:
        office.ask(text, memo=text)
    office.open("\ud800")
    expect(page.locator("a.run")).to_have_count(5)
    expect(page.locator("dd")).to_contain_text([*HOSTILE[:2], r"\u202eevil\x1b"])
    fits = "() => [...document.querySelectorAll('html, td')].every(x => x.scrollWidth <= x.clientWidth + 1)"
    assert page.evaluate(fits)
    page.get_by_role("link", name="Events 1").press("Enter")
    expect(page.locator("a.run")).to_have_text([r"\ud800"])
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.locator("a.run")).to_have_count(5)
    assert page.evaluate(fits)
    page.get_by_label("Graph").select_option("pay")
    page.get_by_label("Id, or its start").fill(HOSTILE[1])
    page.keyboard.press("Enter")
    expect(page.locator("a.run")).to_have_text([HOSTILE[1]])
    page.reload()
    expect(page.get_by_label("Id, or its start")).to_have_value(HOSTILE[1])
    expect(page.get_by_label("Graph")).to_have_value("pay")
