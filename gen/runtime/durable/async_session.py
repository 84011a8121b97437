"""A session for `async with`, whose saves are made off the event loop."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Self

from ..execute.effects import SavePart
from ..execute.postponing import Uncancellable, off_loop, start_off_loop
from .session import Session

_Errors = list[BaseException | None]  # one for each save


class AsyncSession(Session):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        # A server may be slow to answer. A coroutine that is being closed cannot wait.
        if self.store.is_remote and self.lock is not None and kind is not GeneratorExit:
            await off_loop(self.release)
        else:
            self.release()


class SaveQueue:
    """Saves that are asked for together share one trip to a thread, and one commit."""

    def __init__(self, session: Session) -> None:
        self._session, self._loop = session, asyncio.get_running_loop()
        self._waiting: dict[asyncio.Future[None], SavePart] = {}
        self._is_busy = False

    def add(self, part: SavePart) -> asyncio.Future[None]:
        """The frame must not change until the future is done."""
        self._waiting[saved := Uncancellable(loop=self._loop)] = part
        if not self._is_busy:
            self._is_busy = True
            self._loop.call_soon(self._start)  # behind the tasks that may yet join it
        return saved

    def _start(self) -> None:
        batch, self._waiting = self._waiting, {}
        self._is_busy = bool(batch)
        if batch:
            writing = start_off_loop(self._write, list(batch.values()))
            writing.add_done_callback(partial(self._finish, list(batch)))

    def _write(self, parts: list[SavePart]) -> _Errors:
        """A frame that cannot be saved does not keep the others from it."""
        errors = [_error_of(self._session.stage, part) for part in parts]
        failure = _error_of(self._session.writer.commit)
        return [error or failure for error in errors]

    def _finish(
        self, batch: list[asyncio.Future[None]], written: asyncio.Future[_Errors]
    ) -> None:
        for saved, error in zip(batch, written.result()):
            if error is None:
                saved.set_result(None)
            else:
                saved.set_exception(error)
        self._start()


def _error_of(work: Callable[..., object], *args: object) -> BaseException | None:
    try:
        work(*args)
    except BaseException as error:  # noqa: BLE001 - raised again by its future
        return error
    return None
