"""Only the person with the printed address gets in, and only gen's own pages can act."""

import logging
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from gen.errors import CannotRun
from gen.ui import addresses, guard
from tests.ui.conftest import client_of
from tests.ui.toy import at_toy


def is_refused(response, words="", status=403):
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert "set-cookie" not in response.headers
    is_readable = "<h1>This request was refused</h1>" in response.text
    return response.status_code == status and is_readable and words in response.text


def test_a_page_needs_the_token(toy, serve):
    client = client_of(address := serve())
    assert client.get("/toy").status_code == 200
    for wrong in ("", "wrong", "%ff", "é", address.partition("token=")[2][:-1]):
        assert is_refused(client.get(f"/toy?token={wrong}"), "with its token")
    client.cookies.clear()
    for path in ("/", "/toy", "/nowhere", "/static"):
        assert is_refused(client.get(path), "with its token")
    assert is_refused(client.get("/toy", headers={b"cookie": b"\xff=\xff;;="}))
    assert client.get("/static/base.css").status_code == 200
    for path in ("/static/%2e%2e/guard.py", "/static/%2e%2e/toy", "/static/%00"):
        assert client.get(path).status_code == 404
    assert len(toy.queries) == 1


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(toy, serve):
    client = client_of(address := serve())
    port = client.base_url.port
    others = ["example.test", f"example.test:{port}", f"localhost:{port + 1}", ""]
    for host in [*others, "127.0.0.1", f"127.0.0.1:{port}.example.test"]:
        headers = {"host": host, "origin": f"http://{host}"}
        for method in ("GET", "POST"):
            assert is_refused(client.request(method, address, headers=headers))
    for origin in [
        "null",
        f"https://127.0.0.1:{port}",
        *(f"http://{x}" for x in others),
    ]:
        for method in ("GET", "POST", "OPTIONS"):
            assert is_refused(
                client.request(method, "/toy", headers={"origin": origin})
            )
    del client.headers["origin"]
    assert is_refused(client.post("/toy"), "did not come from")
    with socket.create_connection(("127.0.0.1", port)) as raw:
        raw.sendall(b"GET /%s HTTP/1.0\r\n\r\n" % address.rpartition("/")[2].encode())
        assert b" 403 " in raw.makefile("rb").readline()
    assert toy.queries == []
    assert client.get("/toy", headers={"host": f"localhost:{port}"}).status_code == 200


def test_it_listens_on_loopback_only(serve, monkeypatch):
    made, create = [], socket.create_server

    def recording(address):
        made.append(create(address))
        return made[-1]

    monkeypatch.setattr(socket, "create_server", recording)
    serve()
    assert [listener.getsockname()[0] for listener in made] == ["127.0.0.1"]


def test_a_form_has_a_size_limit(toy, serve, monkeypatch):
    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    client = client_of(serve())
    assert client.post("/toy", data={"note": "x" * 995}).status_code == 200
    assert is_refused(client.post("/toy", data={"note": "x" * 996}), "is over", 413)
    assert is_refused(client.post("/toy", content=iter([b"x" * 600] * 2)), "", 413)
    assert toy.sent == [{"note": "x" * 995}]


def test_read_only_lets_no_form_through(toy, serve):
    client = client_of(serve(read_only=True))
    for method in ("POST", "PUT", "DELETE"):
        assert is_refused(client.request(method, "/toy"), "--read-only")
    assert toy.sent == []


def test_a_fault_is_a_plain_page_and_is_logged_once_without_the_token(
    toy, serve, caplog
):
    def fail(choice):
        raise CannotRun("<b>plain</b>") if choice == "known" else KeyError("secret")

    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.ERROR, "httpx")
    caplog.handler.setLevel(logging.DEBUG)
    toy.before, client = fail, client_of(address := serve())
    known = client.get("/toy?choice=known")
    assert known.status_code == 503 and "&lt;b&gt;plain" in known.text
    for _ in range(3):
        response = client.get(at_toy(address))
        assert response.status_code == 500 and "Something unexpected" in response.text
        assert "secret" not in response.text and "Traceback" not in response.text
    assert caplog.text.count("KeyError: 'secret'") == 1
    assert address.partition("token=")[2] not in caplog.text
    assert "not valid text" in client.get("/toy?choice=%ff").text


def test_the_token_leaves_the_address_and_the_rest_stays(toy, serve, page):
    origin, _, token = serve().partition("/?token=")
    address = addresses.address("/toy", choice="\ud800 &+%", last="token=1")
    page.goto(origin + address.replace("&last", f"&token={token}&last"))
    assert page.url == origin + address
    page.reload()
    page.get_by_label("Note").fill("&gen-token=mine")
    with page.expect_navigation():
        page.get_by_role("button", name="Send").click()
    assert toy.queries[0] == toy.queries[1]
    assert toy.queries[0] == {"choice": "\ud800 &+%", "last": "token=1"}
    assert toy.sent == [{"note": "&gen-token=mine"}]
    assert token not in page.content()


@pytest.fixture
def other_site():
    """A second server on loopback, which keeps the cookies that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.cookies = self.headers["cookie"]
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>Other</title><body>")

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


TRY_EVERYTHING = """async (url) => {
  const loads = (tag) => new Promise((done) => document.body.append(
    Object.assign(document.createElement(tag), {src: url, onload: done, onerror: done})));
  const sends = (options) => fetch(url, {credentials: "include", ...options})
    .then((x) => x.text(), () => "");
  await Promise.all(["img", "script", "iframe"].map(loads));
  const form = {method: "POST", body: new URLSearchParams({note: "forged"})};
  const read = await Promise.all([{}, form, {...form, mode: "no-cors"}].map(sends));
  return read.join("") + document.cookie + JSON.stringify(localStorage);
}"""


# To a browser, the first is the same site as gen's pages, and the second is another.
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_page_of_another_server_can_only_link(toy, serve, browser, other_site, host):
    origin = (address := serve()).partition("/?")[0]
    with browser.new_context() as context:  # whose console is to have errors
        page = context.new_page()
        page.goto(at_toy(address))
        page.goto(other := f"http://{host}:{other_site.server_port}/")
        url = f"{origin}/toy?choice=foreign"
        assert page.evaluate(TRY_EVERYTHING, url) == "{}"
        page.set_content(
            f'<form method="post" action="{url}"><button>Go</button></form>'
        )
        page.get_by_role("button").click()
        expect(page.get_by_role("heading")).to_have_text("This request was refused")
        assert toy.sent == [] and {"choice": "foreign"} not in toy.queries
        page.goto(other)
        page.set_content(f'<a href="{url}">Go</a>')
        page.get_by_role("link").click()
        expect(page.locator("#choice")).to_have_text("chose foreign")


def test_the_cookie_that_another_port_is_sent_cannot_act(toy, serve, page, other_site):
    origin, _, token = (address := serve()).partition("/?token=")
    page.goto(at_toy(address))
    page.goto(f"http://127.0.0.1:{other_site.server_port}/")
    cookie, ticket = other_site.cookies, other_site.cookies.partition("=")[2]
    assert ticket and token not in cookie
    headers = {"cookie": cookie, "origin": origin, "gen-token": ticket}
    with httpx.Client(base_url=origin, headers=headers, trust_env=False) as client:
        for path in ("/toy", "/", "/static/token.js"):
            assert token not in client.get(path).text
        assert is_refused(client.get(f"/toy?token={ticket}"))
        assert is_refused(client.post("/toy", data={"note": "forged"}))
        assert is_refused(client.post("/toy", data={"gen-token": ticket}))
    assert toy.sent == []
