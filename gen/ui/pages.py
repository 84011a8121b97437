"""Filling a page's template. Every value is escaped unless it is `Markup`."""

import hashlib
from functools import cache
from urllib.parse import parse_qsl

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from gen.emit.diagram.shapes import MEANINGS
from gen.emit.templating import templates_folder
from gen.names import printable, sentence
from gen.ui import addresses, showing
from gen.ui.site import site_of


class NotFound(Exception):
    """The address names nothing. The message says what is missing."""


def query(request: Request) -> dict[str, str]:
    """The reverse of `addresses.address`."""
    try:
        return dict(parse_qsl(request.url.query, True, errors="surrogatepass"))
    except UnicodeError:
        raise NotFound("This address is not valid text.") from None


def prose(text: str) -> Markup:
    """One of gen's messages, with what is between backticks set as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(x) if i % 2 else x for i, x in enumerate(parts))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder() / "ui"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["to"] = addresses
    environment.globals["show"] = showing
    environment.globals["shape_meanings"] = MEANINGS
    environment.filters["prose"] = prose
    environment.filters["printable"] = printable
    environment.filters["sentence"] = sentence
    return environment


def fragment(name: str, /, **values: object) -> Markup:
    """A template that is only a part of a page."""
    return Markup(_environment().get_template(f"{name}.html.jinja").render(values))


def page(
    request: Request, name: str, /, status: int = 200, **values: object
) -> Response:
    """An open page asks for itself again and again, and is told if nothing has changed."""
    template = _environment().get_template(f"{name}.html.jinja")
    text = template.render(site=site_of(request), path=request.url.path, **values)
    body = text.encode(errors="backslashreplace")
    tag = f'"{hashlib.sha256(body).hexdigest()[:20]}"'
    if request.headers.get("gen-seen") == tag:
        return Response(status_code=204)
    # A browser logs a script's request as an error unless it succeeds.
    is_script = "gen-seen" in request.headers
    return HTMLResponse(body, 200 if is_script else status, {"gen-tag": tag})


def refusal(why: str, status: int) -> Response:
    template = _environment().get_template("refusal.html.jinja")
    return HTMLResponse(template.render(why=why), status)
