"""The pane round a diagram, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support import CAPSTONE, edit, write
from tests.ui.test_diagram import long_spec

TOO_WIDE = """() => [...document.querySelectorAll(".drawing .box")].filter((box) => {
  const room = box.querySelector("polygon, path, ellipse").getBBox();
  return [...box.querySelectorAll("text")].some((text) => text.getBBox().width > room.width);
}).map((box) => box.id)"""


@pytest.fixture
def show(page, serve, tmp_path):
    def show(spec, graph, query=""):
        write(tmp_path, {f"{graph}.yaml": spec})
        address = serve(f"{graph}.yaml").replace("/?", "/design?")
        page.goto(f"{address}&graph={graph}{query}")
        expect(page.locator(".diagram-tools")).to_be_visible()

    return show


def view(page):
    """The middle of what is shown, and the scale."""
    x, y, width, height = map(float, page.get_attribute(".drawing", "viewBox").split())
    scale = page.locator("#diagram-canvas").bounding_box()["width"] / width
    return x + width / 2, y + height / 2, scale


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def expect_in_view(page, id):
    expect(page.locator(f"#box-{id}")).to_be_in_viewport(ratio=0.9)


def test_the_mouse_and_keys_move_a_view_that_then_stays(page, show, tmp_path):
    show(CAPSTONE, "capstone")
    fitted, node = view(page), page.locator("#box-n_review")
    assert fitted[2] == pytest.approx(1.25, abs=0.01)
    page.evaluate("document.querySelector('.drawing').style.letterSpacing = '4px'")
    assert page.evaluate(TOO_WIDE) == []  # even in a much wider font

    x, y = middle(node)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 40, steps=3)
    page.mouse.up()
    assert middle(node) == pytest.approx((x + 60, y + 40), abs=1)
    assert "node=" not in page.url  # a drag is not a click
    before = page.get_attribute(".drawing", "viewBox")
    page.mouse.wheel(0, -100)
    expect(page.locator(".drawing")).not_to_have_attribute("viewBox", before)
    assert view(page)[2] > fitted[2]
    assert middle(node) == pytest.approx((x + 60, y + 40), abs=1)
    page.keyboard.press("ArrowRight")
    assert middle(node) == pytest.approx((x - 20, y + 40), abs=1)

    moved = pytest.approx(view(page), abs=0.01)
    node.click()
    expect(node).to_have_attribute("aria-current", "true")
    assert view(page) == moved
    write(tmp_path, {"capstone.yaml": edit(CAPSTONE, "max: 3", "max: 7")})
    expect(page.locator(".drawing")).to_contain_text("limit 7")
    expect(node).to_be_focused()
    assert view(page) == moved
    page.reload()
    expect(page.locator(".diagram-tools")).to_be_visible()
    assert view(page) == moved

    page.get_by_role("button", name="Fit").click()
    assert view(page) == pytest.approx(fitted, abs=0.01)
    page.keyboard.press("-")
    assert view(page)[2] < fitted[2]
    page.get_by_role("button", name="Zoom in").click()
    assert view(page) == pytest.approx(fitted, abs=0.01)
    legend = page.get_by_role("list", name="Legend")
    expect(legend.get_by_text("gate")).to_be_visible()
    expect(legend.get_by_text("cut in two")).to_be_hidden()


def test_a_large_graph_opens_readable_and_is_searched_by_keyboard(page, show):
    show(long_spec(40), "long", "&node=store_20")
    expect_in_view(page, "n_store_20")
    assert view(page)[2] > 0.8
    count = page.locator("#diagram-matches")
    page.keyboard.press("/")
    page.keyboard.type("Mend_3")
    expect(count).to_have_text("11 matches")
    page.keyboard.press("Enter")
    expect_in_view(page, "n_mend_3")
    page.keyboard.press("Shift+Enter")
    expect(count).to_have_text("11 of 11")
    expect_in_view(page, "n_mend_39")

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    chosen = page.get_by_role("link", name="mend_39, step")
    expect(chosen).to_have_attribute("aria-current", "true")
    expect(chosen).to_be_focused()
    expect(page.locator(".drawing .match")).to_have_count(11)
    page.go_back()
    expect_in_view(page, "n_store_20")
    page.locator("#box-n_fetch_0").focus()
    expect_in_view(page, "n_fetch_0")
    page.locator("[data-leads-to=box-n_failed]").first.click()
    expect_in_view(page, "n_failed")

    page.keyboard.press("/")
    page.keyboard.type("<nothing>")
    expect(count).to_have_text("No matches")
    page.keyboard.press("Escape")
    expect(count).to_have_text("")


def test_on_a_phone_a_swipe_scrolls_the_page_and_two_fingers_zoom(page, show):
    page.set_viewport_size({"width": 375, "height": 700})
    device = page.context.new_cdp_session(page)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    show(CAPSTONE, "capstone")
    x, y = middle(page.locator("#diagram-canvas"))

    def touch(*fingers):
        """Each goes from the middle plus one offset to the middle plus another."""
        for step in range(7):
            points = [
                {"x": x + a + (c - a) * step / 6, "y": y + b + (d - b) * step / 6}
                for a, b, c, d in fingers
            ]
            kind = "touchMove" if step else "touchStart"
            device.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    first = view(page)
    touch((-30, 0, -60, 0), (30, 0, 60, 0))
    assert view(page)[2] == pytest.approx(2 * first[2], rel=0.05)
    touch((40, 0, -40, 0))
    sideways = view(page)
    assert sideways[0] > first[0] + 30
    touch((-30, 40, -30, -40), (30, 40, 30, -40))
    down = view(page)
    assert down[1] > sideways[1] + 30 and page.evaluate("scrollY") == 0
    touch((0, 60, 0, -60))
    expect(page.locator(".brand")).not_to_be_in_viewport()
    assert view(page) == down
    assert page.evaluate("document.documentElement.scrollWidth") == 375
