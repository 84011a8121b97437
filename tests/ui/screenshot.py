"""Takes the README's picture of `gen ui`: a counterexample on the order graph."""

import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from gen.operate.designs.catalog import Catalog
from gen.ui.serving import Server
from gen.ui.site import Site
from tests.support import ROOT, edit, need, write
from tests.ui.conftest import QUIET


def take(address, path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=need("chromium"), args=QUIET
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(address.replace("/?", "/design?graph=order&"))
        page.locator("a[href*='finding=']").first.click()
        page.get_by_role("link", name="gets abandon").click()
        expect(page.locator(".steps [aria-current]")).to_contain_text("abandon")
        page.mouse.move(0, 0)
        page.screenshot(path=path)


if __name__ == "__main__":
    order = (ROOT / "specs/order.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write(
            Path(), {"leaky.yaml": edit(order, "abandon: release", "abandon: failed")}
        )
        with Server(Site(Catalog([Path("leaky.yaml")]), Path("runs.db"))) as server:
            take(server.address, ROOT / "docs/ui.png")
