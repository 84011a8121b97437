"""Refusing every request but those of the person who was given the address."""

import secrets
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost")
_READING = ("GET", "HEAD")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; "
    "style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """The token comes in the printed address, and is kept in a cookie from then on."""

    def __init__(self, app: ASGIApp, token: str, port: int, read_only: bool) -> None:
        self.app, self.token, self.read_only = app, token, read_only
        self.hosts = {f"{host}:{port}" for host in _LOOPBACK}
        self.cookie = f"gen-{port}"  # a browser shares a host's cookies among its ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(Request(scope)) or self.app
        await answer(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """None if the request may go on."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        is_reading = request.method in _READING
        if host not in self.hosts:
            return _refusal("This page answers only at the address that it printed.")
        if origin != f"http://{host}" and not (origin is None and is_reading):
            return _refusal("This request did not come from gen's own page.")
        if is_reading and self._is_token(request.query_params.get("token")):
            return self._let_in(request)
        if not self._is_token(request.cookies.get(self.cookie)):
            return _refusal("Open the address that `gen ui` printed, with its token.")
        if self.read_only and not is_reading:
            return _refusal("`gen ui` was started with --read-only.")
        return None

    def _is_token(self, text: str | None) -> bool:
        given = (text or "").encode(errors="replace")
        return secrets.compare_digest(given, self.token.encode())

    def _let_in(self, request: Request) -> Response:
        """To the same address less the token, so that it can be shared or shown."""
        rest = [x for x in request.query_params.multi_items() if x[0] != "token"]
        response = RedirectResponse(request.url.replace(query=urlencode(rest)), 303)
        response.set_cookie(self.cookie, self.token, httponly=True, samesite="lax")
        return response


def _refusal(why: str) -> Response:
    return PlainTextResponse(why, 403)
