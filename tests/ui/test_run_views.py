"""What a run's page shows of long, odd, old and missing runs."""

import html
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gen.runtime.durable import history
from gen.ui.exact import as_json, exact, folded
from tests.support import snapshot
from tests.ui.bank import actions, get, words
from tests.ui.conftest import client_of

OLD = Path(__file__).parents[1] / "data" / "format1"
_TEXTS = st.text(
    st.characters(codec=None, exclude_categories=["Cs"])
    | st.sampled_from('\\"<&n\n\u05d0')
)


@settings(max_examples=50)
@given(st.recursive(_TEXTS | st.none() | st.integers(), st.lists, max_leaves=4))
def test_what_is_shown_reads_back_as_the_value(data):
    shown = str(exact(data)).replace("\\n</span>\n", "\\n")
    assert json.loads(html.unescape(re.sub("<[^>]*>", "", shown))) == data
    assert json.loads(as_json(data)) == data


@pytest.mark.parametrize("hidden", "\u202e\u200b\xa0\u3164\ufe0f\x7f\r\U000e0041\ud800")
def test_a_character_that_cannot_be_seen_is_marked(hidden):
    assert hidden not in exact(hidden) and 'class="odd"' in exact(hidden)


def test_only_a_long_value_is_folded():
    for short in ("x" * 400, [1, 2], {"a": None}, 10**30):
        assert not folded(short).is_cut
    for long in ("x" * 401, [*range(100)], {"a": "x" * 10**6}, 10**500, "\n" * 300):
        assert folded(long).is_cut and len(folded(long).html) < 1000


def poll(client, page, tag=""):
    return client.get(page.url, headers={"gen-seen": tag})


def test_a_large_value_is_whole_at_its_gate_and_folded_elsewhere(bank, serve):
    bank.start(memo=(memo := "x" * 2_000_000 + "END"))
    client = client_of(serve(bank.specs))
    page = get(client)
    assert page.text.partition('class="covered"')[2].partition("</dl>")[0].count(memo)
    first = poll(client, page)
    assert len(first.text) < 60_000
    assert poll(client, page, first.headers["gen-tag"]).status_code == 204
    links = re.findall(r'href="(/run/value[^"]*)"', first.text)
    assert [memo in client.get(html.unescape(x)).text for x in links] == [True, True]


def test_a_long_history_comes_in_pages_and_is_read_once(bank, serve, monkeypatch):
    runs = bank.start()
    runs.send("1", "edit", {"amount": "7"})
    with closing(sqlite3.connect("runs.db")) as db, db:
        columns = "run, ?1, record, details, key - number + ?1"
        copy = f"SELECT {columns} FROM history WHERE key = (1 << 31) + 2"
        db.executemany(f"INSERT INTO history {copy}", zip(range(3, 20_000)))
        db.execute("UPDATE runs SET records = 20000")
    client = client_of(serve(bank.specs))
    page = get(client)
    read, from_entry = [], history.from_entry
    monkeypatch.setattr(
        history, "from_entry", lambda *x: read.append(x) or from_entry(*x)
    )
    runs.send("1", "edit", {"amount": "8"})
    assert "#20001" in poll(client, page).text
    oldest = get(client, until=30).text
    assert re.findall(r'id="record-(\d+)', oldest) == [*map(str, range(30, 0, -1))]
    assert len(read) == 1 + 30 + 30


def test_many_waits_come_in_pages(bank, serve):
    bank.start_batch(range(1, 13))
    client = client_of(serve(bank.specs))
    assert "Waits 1 to 10 of 12" in words(get(client, "batch"))
    last = get(client, "batch", at="each[11]/review")
    assert "Waits 11 to 12 of 12" in words(last) and 'class="wait named"' in last.text
    assert {x.split(" at ")[1] for x in actions(last)} == {"each[11]/review"}
    absent = get(client, "batch", at="each[12]/review")
    assert "Nothing waits at each[12]/review" in words(absent) and not actions(absent)


def test_an_ended_run_gives_reasons_only_when_asked(bank, serve):
    bank.start().send("1", "reject")
    for paths, why in (([bank.specs], "be retried"), ([OLD / "fan.yaml"], "answered")):
        client = client_of(serve(*paths))
        assert why not in words(get(client)) and why in words(get(client, do="retry"))


def test_read_only_shows_the_values_and_no_form(bank, serve):
    bank.start()
    client = client_of(serve(bank.specs, read_only=True))
    for page in (get(client), get(client, do="cancel")):
        assert "amount Decimal 12.50" in words(page)
        assert 'method="post"' not in page.text and "Cancel…" not in page.text


def test_a_run_that_is_damaged_or_deleted_says_so(bank, serve):
    client = client_of(serve(bank.specs))
    assert "No such run" in words(get(client))
    runs = bank.start()
    action = actions(get(client))["Approve at review"]
    for query in ("until=0", "until=x", "until=" + "9" * 5000):
        assert client.get(f"/run?graph=pay&id=1&{query}").status_code == 404
    assert client.get("/run/value?graph=pay&id=1&record=9").status_code == 404
    with closing(sqlite3.connect("runs.db")) as db, db:
        db.execute("UPDATE runs SET document = '{'")
    text = words(get(client))
    assert "Not a saved run" in text and "prepare → review" in text
    runs.delete("1")
    text = words(client.post(action, data={"by": "Dana", "value:memo": "my words"}))
    assert "No such run" in text and "Refused" in text and "my words" in text


def test_runs_of_format_1_are_shown_and_left_as_they_are(serve, tmp_path):
    shutil.copy(OLD / "runs.sqlite", "runs.db")
    with closing(sqlite3.connect("runs.db")) as db:
        saved = db.execute("SELECT graph, id, records FROM runs").fetchall()
    before, client = snapshot(tmp_path)["runs.db"], client_of(serve(OLD / "fan.yaml"))
    for graph, id, records in saved:
        assert f"History {records} record" in words(get(client, graph, id))
    assert saved and snapshot(tmp_path)["runs.db"] == before
