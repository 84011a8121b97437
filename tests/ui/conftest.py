"""A real server and a real Chromium. Any error in the browser's console fails the test."""

from contextlib import ExitStack, chdir
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import sync_playwright

from gen.operate.designs.catalog import Catalog
from gen.ui.serving import Server
from gen.ui.site import Site
from tests.support import need
from tests.ui.bank import bank, shared_bank  # noqa: F401 - fixtures
from tests.ui.toy import toy  # noqa: F401 - a fixture

QUIET = ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serves the test's folder from a thread, and gives the printed address."""
    monkeypatch.setattr("gen.ui.layouts._PATIENCE", 60)  # even on a busy machine
    with ExitStack() as exits:
        exits.enter_context(chdir(tmp_path))

        def start(*paths, db=Path("runs.db"), port=0, **options):
            site = Site(Catalog([*map(Path, paths)]), db, **options)
            return exits.enter_context(Server(site, port)).address

        yield start


def client_of(address):
    """An HTTP client that has been let in, for tests that need no browser."""
    origin, _, token = address.partition("/?token=")
    client = httpx.Client(
        base_url=origin,
        headers={"origin": origin, "gen-token": token},
        follow_redirects=True,
        trust_env=False,
        verify=False,  # it is plain HTTP, and loading the certificates is slow
        timeout=60,
        limits=httpx.Limits(max_keepalive_connections=0),  # so none is left open
    )
    client.get(address)
    return client


# Playwright runs an event loop in this thread, which no other folder's tests may meet.
@pytest.fixture(scope="module")
def browser():
    program = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, serve):
    """It asks for `serve` so that it is closed before the server is."""
    context = browser.new_context(viewport={"width": 1360, "height": 850})
    page, errors = context.new_page(), []
    page.on("console", lambda x: x.type == "error" and errors.append(x.text))
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert errors == []
