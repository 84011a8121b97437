"""`save=`: handing whole runs to a program that keeps them in a table of its own."""

import threading
from collections.abc import Callable
from inspect import isawaitable
from typing import Any

from .execute.answers import Answers
from .execute.drive import drive
from .execute.effects import Invoke, Plan, SavePart, Saving, Scope, cut_short
from .execute.saved_tree import SavedTree
from .machine.frames import Frame, copy_frame
from .machine.graph import AnyGraph
from .machine.outcome import Outcome
from .machine.places import holds_effect, is_at_rest, stamp
from .run import Run, to_run
from .values.encoding import check_savable, encode_update

# The save of the root that the drive loop leaves to its caller.
_AFTER_NODE: Any = SavePart((), None, None)  # type: ignore[arg-type]


class Checkpoints:
    """The program's function is given one run at a time, in order."""

    def __init__(
        self, graph: AnyGraph, scope: Scope, save: Callable[[Any], object]
    ) -> None:
        self._graph, self._save = graph, save
        self._scope = scope
        self._tree, self._mutex = SavedTree(scope.root), threading.Lock()
        self._async_mutex: Any = None
        self._version = scope.root.version  # of the last run that was given out

    def one_node(self, should_stop: Callable[[Frame], bool] | None = None) -> Plan:
        saving = Saving(check_savable, encode_update, should_stop)
        scope = self._scope._replace(saving=saving)
        result = yield from drive(self._graph, scope.root, scope, 1)
        yield _AFTER_NODE
        return result

    async def one_node_async(self, nodes: object) -> Any:
        """As on `AsyncRunner`, a cancelled call finishes an irreversible step first."""
        from .execute.async_driver import call_body, perform
        from .execute.postponing import Postponement

        async def call(effect: Invoke) -> Outcome:
            calling = call_body(nodes, effect)
            is_step = effect.work.irreversible is not None
            return await (postponed.protect(calling) if is_step else calling)

        async def save(part: SavePart) -> None:
            await postponed.protect(self._save_async(part))

        with Postponement() as postponed:
            plan = self.one_node(lambda _: postponed.is_cancelled())
            return await perform(cut_short(plan, postponed.is_cancelled), call, save)

    def save(self, effect: SavePart) -> None:
        with self._mutex:
            if (run := self._run_at(effect)) and isawaitable(saved := self._save(run)):
                getattr(saved, "close", lambda: None)()
                raise TypeError("`save` is async, so use `advance_async`")

    async def _save_async(self, effect: SavePart) -> None:
        import asyncio

        self._async_mutex = self._async_mutex or asyncio.Lock()
        async with self._async_mutex:
            if (run := self._run_at(effect)) and isawaitable(saved := self._save(run)):
                await saved

    def _run_at(self, effect: SavePart) -> Run[Any, Any] | None:
        """Within a node, only a change in what may have happened is worth a save."""
        root = self._scope.root
        if effect is _AFTER_NODE:
            root.version = self._version = max(root.version, self._version + 1)
            self._tree = SavedTree(root)
            return to_run(copy_frame(root))
        if effect.path and is_at_rest(effect.frame):
            stamp(root, effect.frame)  # later than every run that has been given out
        earlier = self._tree.take(effect.path, effect.frame)
        if not (effect.frame.effect_pending or (earlier and holds_effect(earlier))):
            return None
        crashed = copy_frame(self._tree.root)
        crashed.clock, crashed.version = root.clock, root.version
        Answers(self._graph, Scope(crashed)).recover()
        # A version that came twice could match an answer that was meant for the first.
        self._version = max(crashed.version, self._version + 1)
        crashed.version = root.version = self._version
        return to_run(crashed)
