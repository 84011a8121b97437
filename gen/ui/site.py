"""What the pages are about."""

from dataclasses import dataclass

from starlette.requests import Request

from gen.operate.catalog import Catalog
from gen.operate.saved_runs import Db


@dataclass
class Site:
    catalog: Catalog
    db: Db
    nodes: str | None = None  # `module:object`
    read_only: bool = False


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
