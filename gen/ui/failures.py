"""What is shown when a page cannot be made. It is never a traceback."""

import logging
import traceback

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gen.errors import CannotRun, is_runtime_error
from gen.ui.pages import NotFound, page

_LOGGER = logging.getLogger(__name__)
_UNEXPECTED = (
    "Something unexpected went wrong. The terminal of `gen ui` has the details."
)


class Failures:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._logged: set[object] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        except Exception as error:
            # An open page meets the same fault several times a second, so log it once.
            frames = traceback.walk_tb(error.__traceback__)
            place = (type(error), *((x.f_code, line) for x, line in frames))
            if not _is_expected(error) and place not in self._logged:
                self._logged.add(place)
                _LOGGER.exception("The page %r could not be made.", scope["path"])
            await failure_page(Request(scope), error)(scope, receive, send)


def _is_expected(error: Exception) -> bool:
    return isinstance(error, NotFound | CannotRun | OSError) or is_runtime_error(error)


def failure_page(request: Request, error: Exception) -> Response:
    answers_form = request.method == "POST"
    title = "That did not work" if answers_form else "This page cannot be shown"
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        status, title, why = error.status_code, "Not found", "There is no such page."
    elif isinstance(error, HTTPException):
        status, why = error.status_code, error.detail
    elif isinstance(error, NotFound):
        status, title, why = 404, "Not found", str(error)
    else:
        status, why = (503, str(error)) if _is_expected(error) else (500, _UNEXPECTED)
    kind = {"is_fault": status >= 500, "answers_form": answers_form}
    return page(request, "failure", status, title=title, why=why, **kind)
