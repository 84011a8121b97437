"""Turning a run's frames into changes to its store."""

import json
from copy import copy

from ..contract import Status
from ..execute.effects import SavePart
from ..execute.saved_tree import SavedTree
from ..machine import documents
from ..machine.children import count_parts
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.places import Path, date_wait, due_of, is_at_rest, places, standing
from ..machine.rewinding import keep_retry_point
from ..values.encoding import to_text
from .parts import Parts
from .queues import after_crash, waits_in
from .store import Change, Entry

# The `due` of a run with a body due. It is constant, so that no index changes at each node.
AT_ONCE = 0


class Saver:
    """It knows what the store holds of each frame, so only one thread may use it at once."""

    def __init__(
        self, graph: AnyGraph, root: Frame, parts: Parts, document: str
    ) -> None:
        self.graph, self.root, self.parts = graph, root, parts
        self.document = document  # the head's, as the next change will have it
        self._is_root_last = False  # then no other thread is changing it
        self._version = root.version
        # Parts that go with the next change. None removes one.
        self.staged: dict[str, str | None] = {}
        # The frames as they are saved, each with the status that a crash would leave.
        # The real ones may be ahead of that, on other threads.
        self._saved = SavedTree(root, _snapshot) if graph.calls_whole else None
        # Whether a part may have failed, after which no other starts.
        self._is_lost = any(x.status == "failed" for x in root.children.values())
        self._abandoned: set[str] = set()  # waits beside such a part, by name
        # Without `_saved`: each part that is done, or else when its backoff ends.
        self._rests: dict[str, int | None] = {}
        for key, child in root.children.items() if self._saved is None else ():
            self._note((key,), child)

    def _note(self, path: Path, frame: Frame) -> None:
        if self._saved is None:
            self._note_rest(path, frame)
        else:
            self._saved.take(path, frame)

    def _note_rest(self, path: Path, frame: Frame) -> None:
        if not path:
            self._rests = self._rests if frame.children else {}
        elif len(path) == 1 and (frame.due or frame.status == "done"):
            self._rests[path[0]] = None if frame.status == "done" else frame.due
        else:
            self._rests.pop(path[0], None)

    def stage(self, part: SavePart) -> None:
        """Take a child as it is now."""
        path, graph, frame = part
        self._is_lost |= frame.status == "failed"
        self._abandoned.discard("/".join(path))
        date_wait(frame, after_crash(frame), self.root.clock)
        state = self.parts.state_for(path, frame)
        document = documents.child_document(graph, frame, state)
        self.staged["/".join(path)] = self._write(path, document, frame)
        self._note(path, frame)

    def stage_below(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        for key, child in frame.children.items():
            own = graph if child.trail is None else graph.callees[key]
            self.stage(SavePart((*path, key), own, child))
            self.stage_below((*path, key), own, child)

    def _write(self, path: Path, document: documents.Document, frame: Frame) -> str:
        text, parts = self.parts.write(path, document, bool(frame.children), frame)
        if parts:
            self.staged |= parts
        return text

    def take(self, part: SavePart) -> None:
        """Have the next change save the frame as it is now."""
        if part.path:
            self._take_child(part)
        else:
            self._take_root()
        self._is_root_last = not part.path

    def _take_root(self) -> None:
        graph, root = self.graph, self.root
        date_wait(root, after_crash(root), root.clock)
        self._is_lost &= bool(root.children)
        document = documents.root_document(graph, root, self.parts.state_for((), root))
        document = keep_retry_point(graph, root, document)
        self.document, self._version = self._write((), document, root), root.version
        self._note((), root)

    def _take_child(self, part: SavePart) -> None:
        """The root stays as it was saved, since other threads may be changing it."""
        root, frame, patch = self.root, part.frame, {}
        if is_at_rest(frame):
            # Numbered again in the order of saving, so that whoever sees a version of
            # the run has seen every wait that began by then.
            self._version += 1
            patch["version"] = frame.wait_version = self._version
        if root.starts > 1 and not frame.effect_pending:
            # The node has advanced, so its interruptions are no longer in a row.
            patch["starts"] = root.starts = 1
        self.stage(part)
        if patch:
            self.document = to_text(json.loads(self.document) | patch)

    def change(self, records: list[Entry]) -> Change:
        """All that has been taken or staged since the last."""
        root, graph = self.root, self.graph
        still = root if self._is_root_last else None
        status = after_crash(root) if still else "ready"
        # Too early a time is safe: a worker that finds nothing to do saves the right one.
        due: int | None = AT_ONCE
        saved = self._saved.root if self._saved else still
        if not root.children:
            due = _due(graph, status, root)
        elif saved is not None and self._may_rest():
            # Beside a part that has failed, no timer will fire.
            found = places(graph, saved)
            if self._is_lost and self._saved:
                self._abandon(saved, {place.path for place in found})
            status = standing(found) if status == "ready" else status
            times = (_due(x.graph, x.status, x.frame) for x in found)
            due = min((time for time in times if time is not None), default=None)
        elif saved is None and len(self._rests) == self._count_parts():
            due = min(filter(None, self._rests.values()), default=AT_ONCE)
        parts, self.staged = self.staged, {}
        waits = waits_in(graph.name, None if root.children else root, parts)
        for name in self._abandoned & waits.keys():
            del waits[name]
        text, clears = self.document, self._is_root_last and root.cancelled
        return Change(status, root.trail[1], due, text, records, parts, clears, waits)

    def _abandon(self, frame: Frame, still_open: set[Path], path: Path = ()) -> None:
        """Save again each wait that can no longer be answered, to take it off its queue."""
        for key, child in frame.children.items():
            name = "/".join(below := (*path, key))
            if child.children:
                self._abandon(child, still_open, below)
            elif is_at_rest(child) and below not in still_open:
                if name not in self._abandoned:
                    self.staged[name] = self.parts.text_at(below)
                self._abandoned.add(name)

    def _may_rest(self) -> bool:
        """False while parts are yet to start, which spares each a look at all the rest."""
        if self.root.status != "ready" or self._is_lost:
            return True
        return self._count_parts() in (None, len(self.root.children))

    def _count_parts(self) -> int | None:
        work = self.graph.nodes[self.root.current].work
        return count_parts(work, self.root.state) if work and work.fans_out else None


def _due(graph: AnyGraph, status: Status, frame: Frame) -> int | None:
    """When a worker next has something to do at a place."""
    if status == "ready":
        return frame.due or AT_ONCE
    return due_of(graph, frame) if status == "waiting" else None


def _snapshot(frame: Frame) -> Frame:
    saved = copy(frame)
    saved.status = after_crash(frame)
    return saved
