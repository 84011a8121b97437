"""Refusing every request but those of the person who was given the address.

A browser sends a host's cookies to all its ports, so any other local server may learn ours.
The cookie therefore only lets its holder read. To act takes the token itself, which
`static/token.js` keeps in storage that belongs to this port alone, and adds to each form.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gen.ui.pages import refusal

MOST_BYTES = 16 * 2**20  # of a form
_LOOPBACK = ("127.0.0.1", "localhost")
_READING = ("GET", "HEAD")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; "
    "style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_OPEN_THE_ADDRESS = (
    "Open the whole address that `gen ui` printed, with its token. "
    "It has a new one each time it starts."
)


class _Refused(Exception):
    def __init__(self, why: str, status: int = 403) -> None:
        self.why, self.status = why, status


class Guard:
    """The pages behind it never see the token."""

    def __init__(self, app: ASGIApp, token: str, port: int, read_only: bool) -> None:
        self.app, self.token, self.read_only = app, token, read_only
        self.hosts = {f"{host}:{port}" for host in _LOOPBACK}
        if port == 80:  # which a browser leaves unsaid
            self.hosts |= {*_LOOPBACK}
        self.cookie, self.ticket = f"gen-{port}", secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app, headers = Request(scope, receive), self.app, dict(_HEADERS)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        try:
            self._check_sender(request)
            if request.method not in _READING:
                receive = _replay(await self._form_of(request), receive)
            elif self._takes_token(scope):
                cookie = f"{self.cookie}={self.ticket}; HttpOnly; Path=/; SameSite=Lax"
                headers["set-cookie"] = cookie
            elif not scope["path"].startswith("/static/"):  # a refusal has styles too
                _require(request.cookies.get(self.cookie, "").encode(), self.ticket)
        except _Refused as refused:
            app = refusal(refused.why, refused.status)
        except ClientDisconnect:
            return
        await app(scope, receive, send_with_headers)

    def _check_sender(self, request: Request) -> None:
        """Another site may link to a page, and that is all."""
        header = request.headers.get
        if header("host") not in self.hosts:
            raise _Refused("`gen ui` answers only at the address that it printed.")
        own = f"http://{header('host')}"
        if request.method in _READING:
            is_ours = header("sec-fetch-site", "none") in ("none", "same-origin")
            is_link = header("sec-fetch-dest") == "document"
            is_allowed = header("origin", own) == own and (is_ours or is_link)
        else:
            is_allowed = header("origin") == own
        if not is_allowed:
            raise _Refused("This request did not come from a page of `gen ui`.")

    def _takes_token(self, scope: Scope) -> bool:
        """Whether the address has the token, which is then removed from it."""
        scope["query_string"], token = _without(b"token", scope["query_string"])
        if token is not None:
            _require(token, self.token)
        return token is not None

    async def _form_of(self, request: Request) -> bytes:
        if self.read_only:
            raise _Refused("Nothing was changed: `gen ui` runs with `--read-only`.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                most = f"{MOST_BYTES // 2**20} MB"
                raise _Refused(f"Nothing was changed: the form is over {most}.", 413)
        form, token = _without(b"gen-token", bytes(body))
        _require(token or request.headers.get("gen-token", "").encode(), self.token)
        return form


def _require(given: bytes, secret: str) -> None:
    if not secrets.compare_digest(given, secret.encode()):
        raise _Refused(_OPEN_THE_ADDRESS)


def _without(name: bytes, pairs: bytes) -> tuple[bytes, bytes | None]:
    """A query or a form less one pair, and that pair's value. Nothing is decoded."""
    before, found, rest = (b"&" + pairs).partition(b"&" + name + b"=")
    value, separator, after = rest.partition(b"&")
    return (before + separator + after)[1:], value if found else None


def _replay(body: bytes, then: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await then()

    return receive
