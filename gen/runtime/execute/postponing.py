"""Work that a cancelled call that saves its run finishes first: a save, or an irreversible step."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


class Uncancellable(asyncio.Future[None]):
    """A task that awaits this is told of its cancellation only once this is done."""

    def cancel(self, msg: Any = None) -> bool:
        return False


class Postponement:
    """Holds back a cancellation, and raises it on the way out."""

    _held: asyncio.CancelledError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: object
    ) -> None:
        if self._held is None or not isinstance(error, Exception | None):
            return
        # An error in one item cancels the others, and must not be hidden by that.
        if error is None or ((task := asyncio.current_task()) and task.cancelling()):
            raise self._held from error

    def is_cancelled(self) -> bool:
        return self._held is not None

    async def finish(self, future: asyncio.Future[T]) -> T:
        """Wait for it, however often the caller is cancelled."""
        while not future.done():
            try:
                is_safe = isinstance(future, Uncancellable)
                await (future if is_safe else asyncio.wait([future]))
            except asyncio.CancelledError as error:
                self._held = self._held or error
        return future.result()

    async def protect(self, call: Coroutine[Any, Any, T]) -> T:
        """Finish the call in a task that only the call itself can cancel."""

        async def catching() -> tuple[Any, BaseException | None]:
            try:
                return await call, None
            except BaseException as error:  # noqa: BLE001 - raised in the caller's task
                return None, error

        value: T
        value, error = await self.finish(_ProtectedTask(catching()))
        if error is not None:
            raise error
        return value


_within: contextvars.ContextVar[object] = contextvars.ContextVar("gen_step")


class _ProtectedTask(asyncio.Task[Any]):
    """`asyncio.shield` is not enough: `asyncio.run` cancels every task as it ends.

    The body's own `asyncio.timeout` or `TaskGroup` still cancels it, since their callbacks
    run in the body's context.
    """

    def __init__(self, call: Coroutine[Any, Any, Any]) -> None:
        self._token, context = object(), contextvars.copy_context()
        context.run(_within.set, self._token)
        super().__init__(call, context=context)

    def cancel(self, msg: Any = None) -> bool:
        return _within.get(None) is self._token and super().cancel(msg)


# Not the loop's default pool, which bodies that use `asyncio.to_thread` can fill.
_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, ThreadPoolExecutor]
_pools = WeakKeyDictionary()
_POOL_SIZE = 32


def start_off_loop(work: Callable[..., T], *args: object) -> asyncio.Future[T]:
    """Start blocking work on a thread, or do it here if the system has none to spare."""
    loop = asyncio.get_running_loop()
    pool = _pools.get(loop) or _pools.setdefault(
        loop, ThreadPoolExecutor(_POOL_SIZE, "gen-storage")
    )
    future: Future[T] = Future()
    # A `submit` that fails leaves its job queued, so the job is claimed by `pop`.
    claim = {"job": work}

    def job() -> None:
        if claim.pop("job", None) is not None:
            try:
                future.set_result(work(*args))
            except BaseException as error:  # noqa: BLE001 - raised by the future
                future.set_exception(error)

    try:
        pool.submit(job)
    except RuntimeError:
        job()
    return asyncio.wrap_future(future)


async def off_loop(work: Callable[..., T], *args: object) -> T:
    """Do blocking work on a thread. If cancelled, wait for it: it holds the run's lock."""
    with Postponement() as postponed:
        return await postponed.finish(start_off_loop(work, *args))
