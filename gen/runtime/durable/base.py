"""What `Runner` and `AsyncRunner` are made with."""

import os
from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from ..execute.bodies import check_bodies
from ..execute.hooks import Around, Observe, check_hooks
from ..machine.clocks import Now
from ..machine.graph import AnyGraph, E, N, S
from .archive import Archive
from .store import OpenStore

B = TypeVar("B")


class BaseRunner(Generic[S, N, E, B]):
    _graph: ClassVar[AnyGraph]
    _open_store: ClassVar[OpenStore]
    _is_async: ClassVar[bool]

    def __init__(
        self,
        nodes: B,
        where: str | os.PathLike[str] | None = None,
        *,
        clock: Callable[[], Now] | None = None,
        observe: Observe | None = None,
        around: Around | None = None,
        path: str | os.PathLike[str] | None = None,  # an older name for `where`
    ) -> None:
        if (where := path if where is None else where) is None:
            raise TypeError(
                "a runner needs `where`: the file or URL that keeps its runs"
            )
        check_bodies(self._graph, nodes, self._is_async)
        check_hooks(observe, around)
        self._nodes, self._observe, self._around = nodes, observe, around
        self._archive = Archive(self._graph, type(self)._open_store(where), clock)
