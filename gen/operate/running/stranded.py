"""Finding the saved runs that will not open under the present specs."""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from gen.emit import emit_code
from gen.operate.importing import importing
from gen.operate.scratch import package_of_files
from gen.project.settings import Settings
from gen.project.specs import Project
from gen.runtime.durable.store import Store


class Stranded(NamedTuple):
    id: str
    graph: str
    status: str
    reason: str


def stranded_runs(
    store: Store, graphs: list[str], project: Project, settings: Settings
) -> Iterator[Stranded]:
    """The specs are compiled afresh, so no build is needed. The store is only read."""
    known = {verdict.graph.name for verdict in project.verdicts}
    with package_of_files(emit_code(project.verdicts)) as package:
        archive = import_module(f"{package}._runtime.durable.archive").Archive
        for name in graphs:
            reasons = None
            if name in known:
                with importing(f"the graph `{name}`", settings):
                    module = import_module(f"{package}.{name}")
                reasons = archive(module._GRAPH, store).incompatible()
            for head in store.scan(name, None, None):
                if reasons is None or head.id in reasons:
                    why = reasons[head.id] if reasons else f"no spec is named `{name}`"
                    yield Stranded(head.id, name, head.status, why)
