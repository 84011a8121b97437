"""What holds of every view, on the specs and runs that `make ui` shows."""

import sys

import pytest
from playwright.sync_api import expect

from gen.ui import app
from tests.support import ROOT, snapshot, succeed
from tests.ui.conftest import client_of

VIEWS = [
    "/",
    "/design?graph=order",
    "/design?graph=order&node=refund",
    "/walk?graph=order",
    "/inbox",
    "/runs",
    "/run?graph=order&id=order-1042",
    "/run?graph=order&id=order-1042&do=cancel",
    "/run?graph=order&id=order-1043",
    "/run?graph=order&id=order-1044",
    "/run?graph=chat_agent&id=chat-311",
    "/run/value?graph=capstone&id=answer-8&name=draft",
]
FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isNamed = (x) => x.ariaLabel || x.ariaLabelledByElements?.length || x.labels?.length
    || (x.matches("a, button, summary") && x.textContent.trim());
  const ids = all("[id]").map((x) => x.id);
  return [
    document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
    !/\\S.* · gen$/.test(document.title) && "it has no title",
    all("h1").length !== 1 && "it has not one main heading",
    ...all("a, button, summary, select, textarea, input:not([type=hidden])")
      .filter((x) => !isNamed(x)).map((x) => `no label: ${x.outerHTML}`),
    ...ids.filter((id, index) => ids.indexOf(id) < index).map((id) => `twice: ${id}`),
    ...all("[data-live]:not([id]), [data-live] [data-live]").map((x) => `live: ${x.outerHTML}`),
  ].filter(Boolean);
}"""


@pytest.fixture
def showroom(serve, tmp_path):
    succeed(sys.executable, "-m", "examples.showroom", tmp_path, cwd=ROOT)
    return lambda **options: serve(
        ROOT / "specs", db=tmp_path / "showroom.db", **options
    )


def test_no_view_is_left_out():
    paths = {view.partition("?")[0] for view in VIEWS}
    assert paths == {route.path for route in app._ROUTES} - {"/static"}


def test_each_fits_a_phone_has_labels_and_asks_no_other_host(showroom, page):
    address, asked = showroom(nodes="examples.showroom:Nodes"), []
    origin = address.partition("/?")[0]
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(address)
    for view in VIEWS:
        assert page.goto(origin + view).ok, view
        page.evaluate(
            "document.querySelectorAll('details').forEach((x) => x.open = true)"
        )
        assert page.evaluate(FAULTS) == [], view
    assert [url for url in asked if not url.startswith(f"{origin}/")] == []

    # From the inbox to a refund that is made, by keyboard alone.
    page.goto(f"{origin}/inbox")
    tab_to(page, page.get_by_role("link", name="order-1042").first)
    page.keyboard.press("Enter")
    form = page.get_by_role("form", name="Approve at finance")
    for label in ("by", "Your name"):
        tab_to(page, form.get_by_label(label, exact=True))
        page.keyboard.type("Dana")
    page.keyboard.press("Enter")
    expect(page.locator("#run-heading")).to_contain_text("at delivered", timeout=30_000)


def tab_to(page, control):
    control.wait_for()
    for _ in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("(x) => x === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {control}")


def test_read_only_offers_no_action_and_changes_no_byte(showroom, tmp_path):
    before = snapshot(tmp_path)
    client = client_of(showroom(read_only=True))
    for view in VIEWS:
        response = client.get(view)
        assert response.status_code == 200 and 'method="post"' not in response.text
        assert client.post(view).status_code == 403
    after = snapshot(tmp_path)
    # SQLite keeps these two beside a file while it is open.
    assert after.pop("showroom.db-wal", b"") == b""
    after.pop("showroom.db-shm", None)
    assert after == before
