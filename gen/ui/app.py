"""The pages by their addresses, and what is shown when one cannot be made."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from gen.errors import CannotRun
from gen.runtime.contract import StorageError
from gen.ui.pages import NotFound, page
from gen.ui.site import Site

_ROUTES: list[BaseRoute] = [
    Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
]


def make_app(site: Site) -> Starlette:
    failures = (HTTPException, NotFound, CannotRun, StorageError, OSError)
    app = Starlette(routes=_ROUTES, exception_handlers=dict.fromkeys(failures, _failed))
    app.state.site = site
    return app


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, title, why = error.status_code, error.detail, "There is no such page."
    elif isinstance(error, NotFound):
        status, title, why = 404, "Not found", str(error)
    else:
        status, title, why = 503, "This page cannot be shown", str(error)
    return page(request, "failure", status, title=title, why=why)
