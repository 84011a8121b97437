"""A run's frames as they were last saved. The real ones may be ahead, on other threads."""

from collections.abc import Callable
from copy import copy

from ..machine.frames import Frame
from ..machine.places import Path


class SavedTree:
    """Only one thread may use it at once. `snapshot` copies one frame."""

    def __init__(self, real: Frame, snapshot: Callable[[Frame], Frame] = copy) -> None:
        self._real, self._snapshot = real, snapshot
        self.root = self._whole(real)

    def _whole(self, frame: Frame) -> Frame:
        saved = self._snapshot(frame)
        saved.children = {key: self._whole(x) for key, x in frame.children.items()}
        return saved

    def take(self, path: Path, frame: Frame) -> Frame | None:
        """Note that this frame is saved. Gives it as it was saved before, if it was."""
        if not path:
            earlier, self.root = self.root, self._over(frame, self.root)
            return earlier
        saved, real = self.root, self._real
        for key in path[:-1]:  # a frame is not saved until it changes
            real = real.children[key]
            if key not in saved.children:
                saved.children[key] = self._over(real, None)
            saved = saved.children[key]
        before = saved.children.get(path[-1])
        saved.children[path[-1]] = self._over(frame, before)
        return before

    def _over(self, frame: Frame, earlier: Frame | None) -> Frame:
        """Saving a frame leaves its saved children as they are, unless it has none now."""
        saved = self._snapshot(frame)
        saved.children = earlier.children if earlier and frame.children else {}
        return saved
