"""A session for `async with`."""

from typing import Self

from ..execute.postponing import off_loop
from .session import Session


class AsyncSession(Session):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        # A server may be slow to answer. A coroutine that is being closed cannot wait.
        if (
            self.store.is_remote
            and self._lock is not None
            and kind is not GeneratorExit
        ):
            await off_loop(self.release)
        else:
            self.release()
