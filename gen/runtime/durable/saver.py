"""Turning a run's frames into changes to its store."""

import json
from copy import copy

from ..contract import Status
from ..execute.effects import SavePart
from ..machine import attempts, documents
from ..machine.children import count_parts
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.places import Path, due_of, is_at_rest, places, standing
from ..machine.rewinding import keep_retry_point
from ..values.encoding import to_text
from .parts import Parts
from .store import Change, Entry


class Saver:
    """It knows what the store holds of each frame, so only one thread may use it at once."""

    def __init__(self, graph: AnyGraph, root: Frame, parts: Parts) -> None:
        self._graph, self._root, self._parts = graph, root, parts
        self._version = root.version
        # Parts that go with the next change of the root. None removes one.
        self.staged: dict[str, str | None] = {}
        # The frames as they are saved, each with the status that a crash would leave.
        # The real ones may be ahead of that, on other threads.
        self._saved = _tree(root) if graph.calls_whole else None
        self._due: dict[Path, int] = {}
        # Whether a part may have failed, after which no other starts.
        self._is_lost = any(x.status == "failed" for x in root.children.values())
        if root.children:
            self._note_below((), graph, root)

    def _note_below(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        for key, child in frame.children.items():
            own = graph if child.trail is None else graph.callees[key]
            self._note_due((*path, key), own, child)
            self._note_below((*path, key), own, child)

    def _note_due(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        if (due := due_of(graph, frame)) is not None:
            self._due[path] = due
        elif self._due:
            self._due.pop(path, None)

    def _note(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        self._note_due(path, graph, frame)
        if self._saved is None:
            return
        if not path:
            self._saved = _snapshot(frame, self._saved)
            return
        saved, real = self._saved, self._root
        for key in path[:-1]:  # a frame is not saved until it changes
            real = real.children[key]
            if key not in saved.children:
                saved.children[key] = _snapshot(real, None)
            saved = saved.children[key]
        saved.children[path[-1]] = _snapshot(frame, saved.children.get(path[-1]))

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
        self._note(path, graph, frame)

    def _write(self, path: Path, document: documents.Document, frame: Frame) -> str:
        if self._due and not frame.children and self._parts.has_children(path):
            self._due = {k: x for k, x in self._due.items() if k[: len(path)] != path}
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
        self._note((), graph, root)
        return self._change(_after_crash(root), text, records)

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
        return self._change("ready", text, records)

    def _change(self, status: Status, text: str, records: list[Entry]) -> Change:
        root, due = self._root, None
        if root.children and self._saved is not None and self._may_rest():
            found = places(self._graph, self._saved)
            status = standing(found) if status == "ready" else status
            # Beside a part that has failed, no timer will fire.
            due = min(
                (time for x in found if (time := x.due) is not None), default=None
            )
        elif self._due:
            due = min(self._due.values())
        parts, self.staged = self.staged, {}
        return Change(status, root.trail[1], due, text, records, parts)

    def _may_rest(self) -> bool:
        """False while parts are yet to start, which spares each a look at all the rest."""
        root = self._root
        work = self._graph.nodes[root.current].work
        if work is None or not work.fans_out or root.status != "ready" or self._is_lost:
            return True
        return len(root.children) == count_parts(work, root.state)


def _after_crash(frame: Frame) -> Status:
    return "in_doubt" if attempts.crash_leaves_doubt(frame) else frame.status


def _snapshot(frame: Frame, earlier: Frame | None) -> Frame:
    """Saving a frame leaves its saved children as they are, unless it has none now."""
    saved = copy(frame)
    saved.status = _after_crash(frame)
    saved.children = earlier.children if earlier and frame.children else {}
    return saved


def _tree(frame: Frame) -> Frame:
    saved = _snapshot(frame, None)
    saved.children = {key: _tree(child) for key, child in frame.children.items()}
    return saved
