"""The pages by their addresses."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gen.ui import lists, walk
from gen.ui.design import design
from gen.ui.designs import designs
from gen.ui.failures import Failures, failure_page
from gen.ui.run import run_page, value_page
from gen.ui.run_actions import act
from gen.ui.site import Site

_ROUTES: list[BaseRoute] = [
    Route("/walk", walk.show),
    Route("/", designs),
    Route("/design", design),
    Route("/run", run_page),
    Route("/run", act, methods=["POST"]),
    Route("/run/value", value_page),
    Route("/inbox", lists.inbox),
    Route("/runs", lists.runs),
    Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
]


def make_app(site: Site) -> Starlette:
    app = Starlette(
        routes=_ROUTES,
        middleware=[Middleware(Failures)],
        exception_handlers={HTTPException: failure_page},
    )
    app.state.site = site
    return app
