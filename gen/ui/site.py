"""What the pages are about."""

from dataclasses import dataclass

from starlette.requests import Request

from gen.operate.designs.catalog import Catalog
from gen.operate.desk import Desk
from gen.operate.stored.inbox import Memory
from gen.operate.stored.runs import Db
from gen.operate.stored.shared_store import SharedStore
from gen.runtime.durable.store import Store
from gen.ui.receipts import Receipts


@dataclass
class Site:
    catalog: Catalog
    db: Db
    nodes: str | None = None  # `module:object`
    read_only: bool = False

    def __post_init__(self) -> None:
        self._shared = SharedStore(self.db)
        self.inbox_memory = Memory()
        self.desk = Desk(self.catalog, self.db, self.nodes, self.read_only)
        self.receipts = Receipts()

    def close(self) -> None:
        """Waits until each step under way has ended and is saved."""
        self.desk.drivers.close()

    def store(self) -> Store:
        """Ask once for each request. Raises `NoRunsYet` or `StorageError`."""
        return self._shared.get()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
