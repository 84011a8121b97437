"""The latest layouts, kept by content. They are made aside, so that no page waits long."""

import threading
import time
from collections import OrderedDict
from concurrent.futures import Future, wait

from gen.emit.diagram.layout import Layout, lay_out
from gen.emit.diagram.shapes import Picture

_MOST_KEPT, _MOST_AT_ONCE = 32, 4
_PATIENCE = 3.0  # seconds


class Layouts:
    def __init__(self) -> None:
        # With each, the time until which a page will wait for it. The last used is last.
        self._kept: OrderedDict[str, tuple[Future[Layout], float]] = OrderedDict()
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(_MOST_AT_ONCE)

    def get(self, picture: Picture) -> Layout | None:
        """None if it is not ready yet. A `CannotDraw` is kept too, and raised each time."""
        key = repr(picture)
        with self._lock:
            if key not in self._kept:
                job: Future[Layout] = Future()
                self._kept[key] = job, time.monotonic() + _PATIENCE
                # Not a pool's thread, which the server would wait for when it stops.
                arguments = (picture, job)
                threading.Thread(target=self._make, args=arguments, daemon=True).start()
            self._kept.move_to_end(key)
            job, deadline = self._kept[key]
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        if not wait([job], max(0, deadline - time.monotonic())).done:
            return None
        if error := job.exception():
            raise error.with_traceback(None)  # or it would grow with each request
        return job.result()

    def _make(self, picture: Picture, job: Future[Layout]) -> None:
        with self._turns:
            try:
                job.set_result(lay_out(picture))
            except Exception as error:  # noqa: BLE001 - the page that asked raises it
                job.set_exception(error)
