"""`live.js` keeps a page fresh, and never costs the reader a place, a click or a word."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gen.errors import CannotRun
from gen.operate.designs.catalog import Catalog
from gen.ui.serving import Server
from gen.ui.site import Site
from tests.ui.toy import at_toy

# Counts what the page asks for, and what it is still waiting for.
COUNT_FETCHES = """{
  const real = fetch;
  window.asked = window.waiting = 0;
  window.fetch = (...given) => (asked++, waiting++, real(...given).finally(() => waiting--));
}"""


@pytest.fixture
def page(toy, serve, page):
    page.add_init_script(COUNT_FETCHES)
    page.clock.install()
    page.goto(at_toy(serve()))
    return page


def change(toy, page):
    toy.count += 1
    expect(page.locator("#count")).to_have_text(str(toy.count))


def ask_again(page, times=2):
    """Once it has asked twice, it has dealt with one answer."""
    page.wait_for_function("(x) => asked >= x", arg=page.evaluate("asked") + times)


def stays_quiet(page):
    page.wait_for_function("() => !waiting")
    before = page.evaluate("asked")
    page.clock.fast_forward(600_000)
    return page.evaluate("asked") == before


def test_an_update_keeps_the_readers_place(toy, page):
    page.get_by_label("Note").fill("typed")
    for name in ("Shut at first", "Open at first"):
        page.get_by_text(name).click()
    page.locator("textarea").evaluate("(x) => x.scrollTop = 90")
    page.locator(".words").select_text()
    for _ in range(2):
        change(toy, page)
        assert page.evaluate("getSelection().toString()") == "Words to copy"
        assert page.locator("textarea").evaluate("(x) => x.scrollTop") == 90
        expect(page.locator("details[open]")).to_have_id("shut")
    expect(page.get_by_label("Note")).to_have_value("typed")


def test_focus_follows_its_link_and_never_slips_to_another(toy, page):
    link = page.get_by_role("link", name="b", exact=True)
    link.focus()
    toy.links = ["new", "a", "b"]
    change(toy, page)
    expect(link).to_be_focused()
    toy.links = ["new", "a", "other"]
    change(toy, page)
    expect(page.locator("#part")).to_be_focused()


def test_a_slow_answer_never_replaces_a_later_one(toy, page):
    go_on = threading.Event()
    toy.before = lambda choice: choice == "a" and go_on.wait(30)
    page.evaluate("""() => { window.seen = [];
      addEventListener("gen:updated", () => seen.push(choice.textContent)) }""")
    try:
        for name in "abb":
            page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("#choice")).to_have_text("chose b")
    finally:
        go_on.set()
    ask_again(page)
    assert page.evaluate("seen") == ["chose b"]
    expect(page.locator("#news")).to_have_text("Toy b · gen chose b")
    for move, choice in [("back", "a"), ("back", "nothing"), ("forward", "a")]:
        page.evaluate(f"history.{move}()")
        expect(page).to_have_title(f"Toy {choice} · gen")
        expect(page.locator("#choice")).to_have_text(f"chose {choice}")


def test_an_update_between_press_and_release_does_not_lose_the_click(toy, page):
    page.get_by_role("link", name="a", exact=True).hover()
    page.mouse.down()
    toy.count += 1
    ask_again(page)
    page.mouse.up()
    expect(page.locator("#choice")).to_have_text("chose a")


def test_a_hidden_tab_does_not_ask(toy, page):
    hide = """(value) => {
      Object.defineProperty(document, "hidden", {value, configurable: true});
      document.dispatchEvent(new Event("visibilitychange")) }"""
    page.evaluate(hide, True)
    assert stays_quiet(page)
    page.evaluate(hide, False)
    change(toy, page)


def test_a_passing_fault_does_not_cost_what_was_typed(toy, page):
    def fail(choice):
        raise CannotRun("the file is locked")

    page.get_by_label("Note").fill("typed")
    working, toy.before = toy.before, fail
    expect(page.get_by_role("alert")).to_contain_text("out of date. the file is locked")
    toy.before = working
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Note")).to_have_value("typed")


def test_new_parts_reload_the_page_without_sending_its_form_again(toy, page):
    with page.expect_navigation():
        page.get_by_role("button", name="Send").click()
    page.wait_for_load_state()
    toy.part = "second"
    expect(page.locator("#second")).to_be_visible()
    assert toy.sent == [{"note": ""}]


def test_the_page_of_a_form_that_failed_stays(toy, serve, browser):
    def fail(choice):
        if toy.sent:
            raise CannotRun("the disk is full")

    toy.before = fail
    with browser.new_page() as page:  # whose console is to have an error
        page.add_init_script(COUNT_FETCHES)
        page.clock.install()
        page.goto(at_toy(serve()))
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("heading")).to_have_text("That did not work")
        page.wait_for_load_state()
        assert stays_quiet(page)


def test_it_gives_up_on_a_stopped_server_and_tells_of_a_new_one(toy, browser):
    site = Site(Catalog([]), Path("none.db"))
    with browser.new_context() as context:  # whose console is to have a few errors
        context.add_init_script(COUNT_FETCHES)
        page = context.new_page()
        page.clock.install()
        with Server(site) as first:
            page.goto(at_toy(first.address))
        alert = page.get_by_role("alert")
        expect(alert).to_contain_text("does not answer")
        assert any(stays_quiet(page) for _ in range(3))
        with Server(site, int(page.evaluate("location.port"))) as second:
            page.get_by_role("button", name="Try again").click()
            expect(alert).to_contain_text("was started again")
            assert stays_quiet(page)
            context.new_page().goto(at_toy(second.address))
            page.get_by_role("button", name="Try again").click()
            expect(alert).to_be_hidden()
            change(toy, page)
