"""What the server does with an answer, whatever sent it."""

import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from gen.operate.designs.catalog import Catalog
from gen.operate.running.loading import NoBodies
from gen.operate.running.operator import Operator
from gen.ui.serving import Server
from gen.ui.site import Site
from tests.support import edit
from tests.ui.bank import (
    PAY,
    Bodies,
    actions,
    db_of,
    get,
    ledger,
    open_bank,
    until,
    words,
)
from tests.ui.conftest import client_of

APPROVE, SIGNED = "Approve at review", {"by": "Dana"}


def answer(client, label=APPROVE, graph="pay", id="1", do=None, **values):
    at = None if do else label.rpartition(" at ")[2]
    action = actions(get(client, graph, id, do=do, at=at))[label]
    return client.post(action, data=SIGNED | values)


def test_an_answer_that_lacks_a_part_is_refused(bank, serve):
    runs, client = bank.start(), client_of(serve(bank.specs))
    action = actions(get(client))[APPROVE]
    for part in ("at", "version", "mark"):
        sent = client.post(re.sub(f"&{part}=[^&]*", "", action), data=SIGNED)
        assert f"It came without {part}." in words(sent)
    for wrong in ("version=0", "version=x", "at=send", "event=pay", "do=delete"):
        changed = re.sub(f"&{wrong.split('=')[0]}=[^&]*", f"&{wrong}", action)
        assert "Refused" in words(client.post(changed, data=SIGNED))
    for name in ("", " ", "a\u202eb", "x" * 101):
        assert "Give your name" in words(client.post(action, data={"by": name}))
    sent = answer(client, "Edit at review", **{"value:amount": "-1"})
    assert "edit was refused at review" in words(sent) and 'value="-1"' in sent.text
    assert len(runs.history("1")) == 2


def test_a_post_that_is_sent_many_times_acts_once(bank, serve):
    runs, client = bank.start(), client_of(serve(bank.specs, nodes=bank.nodes()))
    action = actions(get(client))[APPROVE]
    with ThreadPoolExecutor() as pool:
        pages = [*pool.map(lambda _: words(client.post(action, data=SIGNED)), "1234")]
    assert sorted("has been done once" in x for x in pages) == [False, True, True, True]
    late = words(client.post(action, data={"by": "Sam", "value:memo": "my words"}))
    assert "Refused" in late and "my words" in late
    until(lambda: runs.get("1").status == "done")
    assert ledger() == ["paid 12.50"]


@pytest.mark.parametrize("label", [APPROVE, "Cancel at review"])
def test_a_new_run_of_the_same_id_is_not_taken_for_the_old(
    bank, serve, monkeypatch, label
):
    """Even if it comes after the server's own look, and before it has the lock."""
    runs, client = bank.start(), client_of(serve(bank.specs))
    enter = Operator.__enter__

    def replace_the_run(operator):
        runs.delete("1")
        bank.start(amount="9000")
        return enter(operator)

    monkeypatch.setattr(Operator, "__enter__", replace_the_run)
    sent = answer(client, label, do=None if label == APPROVE else "cancel")
    assert "Refused" in words(sent) and "9000" in words(sent)
    assert len(runs.history("1")) == 2


@pytest.mark.parametrize("nodes", ["Nodes", "AsyncNodes"])
def test_a_slow_step_holds_up_no_page_and_a_shutdown_saves_it(bank, nodes):
    runs = bank.start()
    bank.start(id="other").send("other", "approve", advance=False)
    Path("slow").touch()
    site = Site(Catalog([bank.specs]), Path("runs.db"), bank.nodes(nodes))
    with Server(site) as server, ThreadPoolExecutor() as pool:
        client = client_of(server.address)
        answer(client)
        assert Bodies.entered.wait(60)
        assert "This server is driving" in words(get(client))
        closing = pool.submit(site.close)
        until(lambda: site.desk.drivers.is_closing)
        assert not closing.done()
        Bodies.may_go.set()
        closing.result()
    assert (runs.get("1").status, runs.get("1").current) == ("ready", "thank")
    assert ledger() == ["paid 12.50"]  # and not the run that nobody answered here


def test_a_running_run_is_cancelled_after_its_irreversible_step(bank, serve, where):
    runs = bank.start(where)
    client = client_of(serve(bank.specs, db=db_of(where), nodes=bank.nodes()))
    Path("slow").touch()
    answer(client)
    assert Bodies.entered.wait(60)
    sent = answer(client, "Cancel at send", do="cancel")
    assert "A cancel has been asked for" in words(sent)
    Bodies.may_go.set()
    until(lambda: runs.get("1").status == "failed")
    assert ledger() == ["paid 12.50", "undone"]


@pytest.mark.parametrize("nodes", ["Nodes", "AsyncNodes"])
def test_a_body_that_exits_stops_no_other_run(bank, serve, nodes):
    runs, batches = bank.start(), bank.start_batch(["1", "2"])
    client = client_of(serve(bank.specs, nodes=bank.nodes(nodes)))
    Path("send.exits").touch()
    answer(client, "Approve at each[0]/review", "batch")
    until(lambda: batches.get("1").status == "in_doubt")
    Path("send.exits").unlink()
    answer(client)
    until(lambda: runs.get("1").status == "done")
    assert ledger() == ["paid 12.50"] and len(Bodies.loops) == (nodes != "Nodes")
    assert "Saved" in words(
        answer(client, "It did not happen at each[0]/send", "batch")
    )


def test_bodies_that_do_not_fit_leave_the_run_to_a_worker(bank, serve):
    runs, client = bank.start(), client_of(serve(bank.specs, nodes=bank.nodes("Other")))
    text = words(answer(client))
    assert "gen worker --nodes MODULE:OBJECT" in text and "lacks a body" in text
    assert runs.get("1").status == "ready"
    answer(
        client_of(serve(bank.specs, nodes=bank.nodes())),
        "Continue at send",
        do="resume",
    )
    until(lambda: runs.get("1").status == "done")


def test_it_never_acts_with_code_that_is_not_the_specs(serve, tmp_path):
    with open_bank(tmp_path, pay=PAY) as bank:
        runs, client = bank.start(), client_of(serve(nodes=bank.nodes()))
        action, spec = actions(get(client))[APPROVE], bank.specs / "pay.yaml"

        def refusal():
            page = client.post(action, data=SIGNED)
            assert "12.50" in words(page) and not actions(page)
            return words(page)

        spec.write_text(edit(PAY, "prepare: {next: review}", "prepare: {next: send}"))
        assert "Its spec has errors" in refusal()
        spec.write_text("nodes: [")
        assert "Its spec has errors" in refusal()
        spec.write_text(edit(PAY, "amount > 0", "amount > 1"))
        assert "Its generated code is stale" in refusal()
        bank.build()
        assert "Restart gen ui" in refusal()
        spec.unlink()
        assert "No spec here is named pay" in refusal()
        assert len(runs.history("1")) == 2
        bank.build(pay=PAY)
        assert "Saved" in words(client.post(action, data=SIGNED))
        until(lambda: runs.get("1").status == "done")


def forget_code(bank):
    for name in [x for x in sys.modules if x.startswith(bank.package)]:
        del sys.modules[name]


def test_it_shows_the_values_that_the_present_code_would_approve(serve, tmp_path):
    with open_bank(tmp_path, pay=PAY) as bank:
        bank.start()
        bank.start(id="unfit", memo="x").send("unfit", "approve", advance=False)
        forget_code(bank)
        more = "  fee: {type: int, default: 77}\n  ok: bool"
        spec = edit(PAY, "  ok: bool", more, "[amount, memo]}", "[amount, fee]}")
        spec = edit(spec, "{to: send,", "{to: send, set: {fee: fee + 1},")
        bank.build(pay=spec.replace("send", "wire"))
        shown = words(get(client_of(serve(read_only=True))))
        assert "exactly" not in shown and "fee int not saved" in shown
        assert not any(name.startswith(bank.package) for name in sys.modules)

        client = client_of(serve())
        shown = words(get(client))
        assert "exactly" not in shown and "marked amount Decimal 12.50 fee" in shown
        assert "fee int 77 Approving sets it to fee + 1," in shown
        assert "cannot be answered here" in words(get(client, id="unfit"))
        assert "no on_cancel applies" in words(get(client, id="unfit", do="cancel"))
        sent = answer(client, "Cancel at send", id="unfit", do="cancel")
        assert "Saved" in words(sent) and "cancelled at send by Dana" in words(sent)


SUMS = """
name: sums
kind: machine
events: {approve: {tip: {type: int, default: 7}}}
state:
  cents: {type: int, reducer: add}
  tip: {type: int, reducer: add}
  rate: {type: float, default: 0.5}
  price: {type: Decimal, default: "1"}
  more: {type: Any, default: null}
  ok: bool
start: review
nodes:
  review:
    gate: {field: ok}
    on: {approve: {to: end, writes: [cents, tip, rate, price, more]}}
  end: {terminal: success, body: false}
"""


def test_a_reducer_is_explained_and_odd_numbers_are_refused(serve, tmp_path):
    with open_bank(tmp_path, sums=SUMS) as bank:
        runs, client = bank.runner(graph="sums"), client_of(serve())
        runs.start(bank.module("sums").State(cents=100, tip=5), id="1")
        shown = words(get(client, "sums"))
        assert "exactly" not in shown and shown.count("covers your edit") == 1
        assert shown.count("is added to 100.") == shown.count("is added to 5.") == 2
        for name, text, why in [
            ("rate", "1e999", "too large"),
            ("rate", "9" * 400, "too large"),
            ("rate", "Infinity", "plain digits"),
            ("price", "1_0", "plain digits"),
            ("price", "\u0661", "plain digits"),
            ("more", "[1e999]", "too large"),
            ("more", "[-Infinity]", "not finite"),
            ("more", "[" * 100_000, "nested too deeply"),
            ("more", "[" * 900 + "]" * 900, "nested too deeply"),
        ]:
            sent = words(answer(client, graph="sums", **{f"value:{name}": text}))
            assert "Refused" in sent and why in sent and "recursion" not in sent
        answer(client, graph="sums", **{"value:cents": "80", "value:rate": "-1.5e3"})
        state = runs.get("1").state
        assert (state.cents, state.tip, state.rate) == (180, 12, -1500)


def test_a_wait_whose_time_is_up_takes_no_answer(serve, tmp_path):
    timed = edit(PAY, "    on:\n", "    after: {delay: 1h, to: undo}\n    on:\n")
    with open_bank(tmp_path, pay=timed) as bank:
        earlier = datetime.now(UTC) - timedelta(hours=2)
        runs = bank.module().Runner(Bodies(), "runs.db", clock=lambda: earlier)
        runs.start(bank.module().State(amount=1), id="1")
        client = client_of(serve(nodes=bank.nodes()))
        assert not actions(page := get(client)) and "time was up" in words(page)
        assert "Choose “Continue…”" in words(page) and "gen worker" not in words(page)
        answer(client, "Continue at review", do="resume")
        until(lambda: runs.get("1").status == "failed")
        assert ledger() == ["undone"]


def test_a_run_of_format_1_is_approved(serve, tmp_path):
    old = Path(__file__).parents[1] / "data" / "format1"
    shutil.copy(old / "runs.sqlite", "runs.db")
    with open_bank(tmp_path, capstone=(old / "capstone.yaml").read_text()) as bank:
        runs = bank.module("capstone").Runner(NoBodies(), "runs.db")
        id = runs.list(status="waiting")[0].id
        sent = answer(client_of(serve()), "Approve at approval", "capstone", id)
        assert "Saved" in words(sent) and runs.get(id).current == "publish"
