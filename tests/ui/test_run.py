"""A run's page in Chromium, with a ledger of what was really paid."""

from datetime import date
from decimal import Decimal
from pathlib import Path

from playwright.sync_api import expect

from tests.support import ROOT, python_path, succeed
from tests.ui.bank import Bodies, db_of, ledger, open_bank, visit

TYPES = """
name: types
types:
  Line: {sku: str, count: int}
events:
  fill:
    text: str
    count: int
    price: Decimal
    urgent: bool
    size: "Literal['s', 1]"
    day: date
    lines: list[Line]
    note: {type: "str | None", default: null}
    rate: {type: "float | None", default: 0.5}
state:
  text: {type: str, default: ""}
  count: {type: int, default: 0}
  price: {type: Decimal, default: "0"}
  urgent: {type: bool, default: false}
  size: {type: "Literal['s', 1]", default: s}
  day: {type: "date | None", default: null}
  lines: {type: "list[Line]", default: []}
  note: {type: "str | None", default: null}
  rate: {type: "float | None", default: 0.5}
kind: machine
start: ask
nodes:
  ask:
    on:
      fill: {to: end, writes: [text, count, price, urgent, size, day, lines, note, rate]}
  end: {terminal: success, body: false}
"""


def form(page, label):
    """Opens it, and signs it."""
    found = page.locator(f'form[aria-label="{label}"]')
    if not found.is_visible():
        found.locator("xpath=../summary").click()
    found.get_by_label("Your name").fill("Dana")
    return found


def send(page, label):
    with page.expect_navigation():
        form(page, label).locator(".sign button").click()


def expect_status(page, status):
    expect(page.locator("#run-heading .badge")).to_have_text(status)


def test_a_double_click_pays_once_and_a_reload_does_not_repeat_it(
    bank, serve, page, where
):
    runs = bank.start(where)
    visit(page, serve(bank.specs, db=db_of(where), nodes=bank.nodes()))
    expect(page.locator(".covered dd")).to_have_text(["12.50", '""'])
    with page.expect_navigation():
        form(page, "Approve at review").get_by_role("button").dblclick()
    expect_status(page, "done")
    page.reload()
    expect(page.locator("#outcome")).to_contain_text("Saved: “Approve” at review")
    expect(page.locator("#record-3")).to_contain_text("by Dana")
    expect(page.locator("#record-3 .did", has_text="approved")).to_contain_text("12.50")
    expect(page.locator("#box-n_thank")).to_have_attribute("aria-current", "true")
    assert ledger() == ["paid 12.50"] and runs.get("1").state.receipt == "r-1"


def test_an_edit_in_another_tab_is_never_approved_unseen(bank, serve, page):
    runs, address = bank.start(), serve(bank.specs, nodes=bank.nodes())
    visit(page, address)
    form(page, "Approve at review").get_by_label("memo").fill("one\ntwo")
    visit(other := page.context.new_page(), address)
    form(other, "Edit at review").get_by_label("amount").fill("900.00")
    send(other, "Edit at review")
    other.close()

    expect(page.locator("#moved")).to_be_visible()
    expect(page.locator(".covered dd").first).to_have_text("12.50")
    send(page, "Approve at review")
    page.reload()
    expect(page.locator("#outcome")).to_contain_text("has changed since")
    expect(page.locator(".covered dd").first).to_have_text("900.00")
    assert ledger() == []

    # What was typed is kept, and the old amount, which was not typed, is not.
    visit(page, address)
    approve = form(page, "Approve at review")
    expect(approve.get_by_label("memo")).to_have_value("one\ntwo")
    expect(approve.get_by_label("amount")).to_have_value("900.00")
    send(page, "Approve at review")
    expect_status(page, "done")
    assert ledger() == ["paid 900.00"] and runs.get("1").state.memo == "one\ntwo"


def test_hostile_text_is_shown_exactly_and_left_as_it_was(bank, serve, page):
    memos = {
        "plain": ('\n</textarea><script>&amp;"\u200b\u3164 ', "</textarea><script>"),
        "long": ("x\n" * 10_001 + "END", "END"),
        "mangled\ud800<b>": ("\u202ea\r\nb\0\ud800\n", "\\u0000\\ud800"),
    }
    address = serve(bank.specs)
    for id, (memo, shown) in memos.items():
        runs = bank.start(id=id, amount="1.2300", memo=memo)
        visit(page, address, id=id)
        expect(page.locator(".covered dd").last).to_contain_text(shown)
        assert page.locator(".covered").inner_text().isascii()
        send(page, "Approve at review")
        state = runs.get(id).state
        assert (state.ok, state.memo, str(state.amount)) == (True, memo, "1.2300")


def test_a_form_has_each_type_and_keeps_what_does_not_parse(serve, page, tmp_path):
    with open_bank(tmp_path, types=TYPES) as bank:
        runs = bank.runner(graph="types")
        runs.start(bank.module("types").State(), id="1")
        visit(page, serve(), "types")
        typed = {"text": "null", "count": "1.5", "price": "0.10", "day": "2026-03-01"}
        for name, text in (typed | {"lines": "[{", "rate": ""}).items():
            page.get_by_label(name, exact=True).fill(text)
        page.get_by_label("urgent").select_option("Yes")
        page.get_by_label("size").select_option("1")
        page.get_by_label("means no value").uncheck()
        send(page, "Fill at ask")
        expect(page.locator(".about .error")).to_contain_text(["int", "not JSON"])
        expect(page.get_by_label("lines")).to_have_value("[{")
        page.get_by_label("count").fill("3")
        page.get_by_label("lines").fill('[{"sku": "a",\n"count": 2}]')
        send(page, "Fill at ask")
        line = bank.module("types").Line(sku="a", count=2)
        assert runs.get("1").state == bank.module("types").State(
            text="null",
            count=3,
            price=Decimal("0.10"),
            urgent=True,
            size=1,
            day=date(2026, 3, 1),
            lines=[line],
            note="",
            rate=None,
        )


def open_wait(page, at):
    with page.expect_navigation():
        page.locator("#waits").get_by_role("link", name=at).click()


def test_two_waits_are_answered_apart(bank, serve, page):
    runs = bank.start_batch(["1", "2", "3"])
    visit(page, serve(bank.specs, nodes=bank.nodes("AsyncNodes")), "batch")
    runs.send("1", "approve", {"amount": "1"}, at="each[0]/review")
    expect(page.locator(".stale:visible")).to_have_count(1)
    open_wait(page, "each[2]/review")
    send(page, "Approve at each[2]/review")
    expect(page.locator("#history")).to_contain_text("each[2]/thank")
    expect_status(page, "waiting")
    assert ledger() == ["paid 1", "paid 3"]

    # The second half of a double click finds no form, or a button that ignores it.
    expect(page.locator("form")).to_have_count(0)
    open_wait(page, "each[1]/review")
    expect(page.get_by_label("Your name").first).to_have_value("Dana")
    form(page, "Approve at each[1]/review").get_by_role("button").hover()
    page.evaluate("addEventListener('submit', () => console.error('it was sent'))")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert [wait.at for wait in runs.get("1").waits] == ["each[1]/review"]


def test_nothing_can_be_sent_before_the_script_has_run(bank, serve, page):
    bank.start()
    page.route("**/run.js", lambda x: x.fulfill(content_type="text/javascript"))
    visit(page, serve(bank.specs))
    expect(form(page, "Approve at review").get_by_role("button")).to_be_disabled()


def test_a_form_outlasts_its_run_and_is_not_swapped_for_the_next(bank, serve, page):
    runs = bank.start()
    visit(page, serve(bank.specs, nodes=bank.nodes()))
    runs.delete("1")
    expect(page.locator(".stale")).to_be_visible()
    bank.start(amount="5000")
    expect(page.locator("#state")).to_contain_text("5000")
    expect(page.locator(".stale")).to_be_visible()
    expect(page.locator(".covered dd").first).to_have_text("12.50")
    send(page, "Approve at review")
    expect(page.locator(".change")).to_have_text(["Changed. You were shown 12.50"])
    assert ledger() == []


def test_an_edit_is_kept_while_another_item_is_approved(bank, serve, page):
    bank.start_batch(["1", "2"])
    visit(page, serve(bank.specs, nodes=bank.nodes()), "batch", at="each[1]/review")
    amount = form(page, "Approve at each[1]/review").get_by_label("amount")
    amount.fill("9")
    page.get_by_role("button", name="Undo my edits").click()
    page.reload()
    expect(amount).to_have_value("2")
    amount.fill("7")
    open_wait(page, "each[0]/review")
    page.go_back()
    expect(amount).to_have_value("7")
    page.go_forward()
    send(page, "Approve at each[0]/review")
    expect(page.locator("#history")).to_contain_text("each[0]/thank")
    open_wait(page, "each[1]/review")
    expect(page.locator(".input .badge:visible")).to_have_text(["your edit"])
    send(page, "Approve at each[1]/review")
    expect_status(page, "done")
    assert ledger() == ["paid 1", "paid 7"]


def test_an_item_that_my_answer_leaves_in_doubt_gets_its_forms(bank, serve, page):
    bank.start_batch(["1", "2"])
    Path("slow").touch()
    Path("send.raises").touch()
    visit(page, serve(bank.specs, nodes=bank.nodes()), "batch", at="each[1]/review")
    send(page, "Approve at each[1]/review")
    Bodies.may_go.set()
    expect(page.locator(".wait h2")).to_contain_text("each[1]/send is in doubt")
    expect(page.locator(".covered dd")).to_have_text(["2", '""'])
    expect(page.locator(".wait .key")).to_have_text(Path("key").read_text())
    expect(page.locator(".answer > summary")).to_have_count(3)
    expect(page.locator("form:visible")).to_have_count(0)


def test_a_step_in_doubt_is_tried_again_and_then_resolved(bank, serve, page):
    runs = bank.start()
    Path("send.raises").write_text("<b>no answer</b>")
    visit(page, serve(bank.specs, nodes=bank.nodes()))
    send(page, "Approve at review")
    expect(page.locator(".wait h2")).to_contain_text("send is in doubt")
    expect(page.locator("#history pre")).to_contain_text("Error: <b>no answer</b>")
    again = "It did not happen: try again at send"
    expect(form(page, again)).to_contain_text("it may happen twice")
    send(page, again)
    expect(page.locator("#history pre")).to_have_count(2)
    expect(page.locator(".wait h2")).to_contain_text("send is in doubt")
    expect(page.locator(".wait .key")).to_have_text(Path("key").read_text())
    happened = form(page, "It happened at send")
    expect(happened).to_contain_text("The run goes to thank.")
    happened.get_by_label("receipt").fill("r-9")
    send(page, "It happened at send")
    expect_status(page, "done")
    assert ledger() == [] and runs.get("1").state.receipt == "r-9"


def test_retry_and_cancel_say_what_they_will_do(bank, serve, page):
    Path("prepare.raises").write_text("down")
    runs = bank.start()
    Path("prepare.raises").unlink()
    visit(page, serve(bank.specs, nodes=bank.nodes()))
    page.get_by_role("link", name="Retry…").click()
    expect(page.locator(".consequences")).to_contain_text("prepare runs again")
    send(page, "Retry at failed")
    expect(page.locator(".covered")).to_be_visible()
    expect(page.locator("form:visible")).to_have_count(0)

    page.get_by_role("link", name="Cancel…").click()
    expect(page.locator(".consequences")).to_contain_text("goes to undo")
    runs.send("1", "edit", {"amount": "5"})
    expect(page.locator("#moved")).to_be_visible()
    send(page, "Cancel at review")
    expect(page.locator("#outcome")).to_contain_text("Refused")
    assert runs.get("1").status == "waiting"
    send(page, "Cancel at review")
    expect_status(page, "failed")
    assert ledger() == ["undone"]


def test_it_follows_a_worker_in_another_process(bank, serve, page):
    bank.start()
    visit(page, serve(bank.specs))
    send(page, "Approve at review")
    expect(page.locator("#standing")).to_contain_text("A worker will take the run")
    command = page.locator("#standing pre").inner_text()
    assert ledger() == []
    words = command.replace("MODULE:OBJECT", bank.nodes()).split()
    succeed(*words, "--until-idle", env=python_path(ROOT))
    expect_status(page, "done")
    expect(page.locator("#state")).to_contain_text('"r-1"')
    assert ledger() == ["paid 12.50"]
