"""Turning a run's frames into changes to its store."""

import json
from copy import copy

from ..contract import Status
from ..execute.effects import SavePart
from ..execute.saved_tree import SavedTree
from ..machine import attempts, documents
from ..machine.children import count_parts
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.places import Path, due_of, is_at_rest, places, standing
from ..machine.rewinding import keep_retry_point
from ..values.encoding import to_text
from .parts import Parts
from .queues import after_crash, waits_in
from .store import Change, Entry

# The `due` of a run with a body due. It is constant, so that no index changes at each node.
AT_ONCE = 0


class Saver:
    """It knows what the store holds of each frame, so only one thread may use it at once."""

    def __init__(self, graph: AnyGraph, root: Frame, parts: Parts) -> None:
        self._graph, self._root, self._parts = graph, root, parts
        self._version = root.version
        # Parts that go with the next change of the root. None removes one.
        self.staged: dict[str, str | None] = {}
        # The frames as they are saved, each with the status that a crash would leave.
        # The real ones may be ahead of that, on other threads.
        self._saved = SavedTree(root, _snapshot) if graph.calls_whole else None
        # Whether a part may have failed, after which no other starts.
        self._is_lost = any(x.status == "failed" for x in root.children.values())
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

    def _date(self, frame: Frame) -> None:
        waits = is_at_rest(frame) or attempts.crash_leaves_doubt(frame)
        if waits and frame.since is None and not frame.children:
            frame.since = self._root.clock()

    def stage(self, part: SavePart) -> None:
        """Take a child as it is now."""
        path, graph, frame = part
        self._is_lost |= frame.status == "failed"
        self._date(frame)
        document = documents.child_document(graph, frame)
        self.staged["/".join(path)] = self._write(path, document, frame)
        self._note(path, frame)

    def stage_below(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        for key, child in frame.children.items():
            own = graph if child.trail is None else graph.callees[key]
            self.stage(SavePart((*path, key), own, child))
            self.stage_below((*path, key), own, child)

    def _write(self, path: Path, document: documents.Document, frame: Frame) -> str:
        text, parts = self._parts.write(path, document, bool(frame.children))
        if parts:
            self.staged |= parts
        return text

    def root_change(self, records: list[Entry]) -> Change:
        graph, root = self._graph, self._root
        self._date(root)
        self._is_lost &= bool(root.children)
        text = self._write(
            (),
            keep_retry_point(graph, root, documents.root_document(graph, root)),
            root,
        )
        self._version = root.version
        self._note((), root)
        return self._change(after_crash(root), text, records, root)

    def child_change(
        self, part: SavePart, head: Change, records: list[Entry]
    ) -> Change:
        """The root stays as `head` has it, since other threads may be changing it."""
        root, frame, patch = self._root, part.frame, {}
        if is_at_rest(frame):
            # Numbered again in the order of saving, so that whoever sees a version of
            # the run has seen every wait that began by then.
            self._version += 1
            patch["version"] = frame.wait_version = self._version
        if root.starts > 1 and not frame.effect_pending:
            # The node has advanced, so its interruptions are no longer in a row.
            patch["starts"] = root.starts = 1
        self.stage(part)
        text = to_text(json.loads(head.document) | patch) if patch else head.document
        return self._change("ready", text, records, None)

    def _change(
        self, status: Status, text: str, records: list[Entry], still: Frame | None
    ) -> Change:
        """`still` is the root, if no other thread is changing it."""
        root, graph = self._root, self._graph
        # Too early a time is safe: a worker that finds nothing to do saves the right one.
        due: int | None = AT_ONCE
        saved = self._saved.root if self._saved else still
        if not root.children:
            due = _due(graph, status, root)
        elif saved is not None and self._may_rest():
            # Beside a part that has failed, no timer will fire.
            found = places(graph, saved)
            status = standing(found) if status == "ready" else status
            times = (_due(x.graph, x.status, x.frame) for x in found)
            due = min((time for time in times if time is not None), default=None)
        elif saved is None and len(self._rests) == self._count_parts():
            due = min(filter(None, self._rests.values()), default=AT_ONCE)
        parts, self.staged = self.staged, {}
        waits = waits_in(graph.name, None if root.children else root, parts)
        return Change(status, root.trail[1], due, text, records, parts, False, waits)

    def _may_rest(self) -> bool:
        """False while parts are yet to start, which spares each a look at all the rest."""
        if self._root.status != "ready" or self._is_lost:
            return True
        return self._count_parts() in (None, len(self._root.children))

    def _count_parts(self) -> int | None:
        work = self._graph.nodes[self._root.current].work
        return count_parts(work, self._root.state) if work and work.fans_out else None


def _due(graph: AnyGraph, status: Status, frame: Frame) -> int | None:
    """When a worker next has something to do at a place."""
    if status == "ready":
        return frame.due or AT_ONCE
    return due_of(graph, frame) if status == "waiting" else None


def _snapshot(frame: Frame) -> Frame:
    saved = copy(frame)
    saved.status = after_crash(frame)
    return saved
