"""`save=`: handing whole runs to a program that keeps them in a table of its own."""

import threading
from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from .execute.answers import Answers
from .execute.drive import drive
from .execute.effects import Plan, SavePart, Saving, Scope
from .execute.saved_tree import SavedTree
from .machine.frames import Frame, copy_frame
from .machine.graph import AnyGraph
from .machine.places import holds_effect
from .run import Run, to_run
from .values.encoding import check_savable, encode_update


class _AfterNode:
    """An effect of our own. A driver hands it to `save`, as any that it does not know."""


class Checkpoints:
    """The program's function is given one run at a time, in order."""

    def __init__(
        self, graph: AnyGraph, scope: Scope, save: Callable[[Any], object]
    ) -> None:
        self._graph, self._save = graph, save
        self._scope = scope._replace(saving=Saving(check_savable, encode_update))
        self._tree, self._mutex = SavedTree(scope.root), threading.Lock()
        self._async_mutex: Any = None

    def one_node(self) -> Plan:
        result = yield from drive(self._graph, self._scope.root, self._scope, 1)
        yield _AfterNode()  # type: ignore[misc]
        return result

    def save(self, effect: SavePart | _AfterNode) -> None:
        with self._mutex:
            if (run := self._run_at(effect)) and isawaitable(saved := self._save(run)):
                getattr(saved, "close", lambda: None)()
                raise TypeError("`save` is async, so use `advance_async`")

    async def save_async(self, effect: SavePart | _AfterNode) -> None:
        import asyncio

        self._async_mutex = self._async_mutex or asyncio.Lock()
        async with self._async_mutex:
            if (run := self._run_at(effect)) and isawaitable(saved := self._save(run)):
                await saved

    def _run_at(self, effect: SavePart | _AfterNode) -> Run[Any, Any] | None:
        """Within a node, only a change in what may have happened is worth a save."""
        if isinstance(effect, _AfterNode):
            self._tree = SavedTree(self._scope.root)
            return to_run(copy_frame(self._scope.root))
        earlier = self._tree.take(effect.path, effect.frame)
        if effect.frame.effect_pending or (earlier and holds_effect(earlier)):
            return to_run(self._as_after_a_crash())
        return None

    def _as_after_a_crash(self) -> Frame:
        root = copy_frame(self._tree.root)
        root.clock = self._scope.root.clock
        Answers(self._graph, Scope(root)).recover()
        return root
