"""Turning a run's frames into changes to its store."""

import json

from ..contract import Status
from ..execute.effects import SavePart
from ..machine import attempts, documents
from ..machine.children import count_parts
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.places import Path, due_of, is_at_rest, places, standing
from ..values.encoding import to_text
from .parts import Parts
from .store import Change


class Saver:
    """It knows what the store holds of each frame, so only one thread may use it at once."""

    def __init__(self, graph: AnyGraph, root: Frame, parts: Parts) -> None:
        self._graph, self._root, self._parts = graph, root, parts
        self._version = root.version
        # Parts that go with the next change of the root. None removes one.
        self.staged: dict[str, str | None] = {}
        self._statuses: dict[Path, tuple[Frame, Status]] = {}
        self._due: dict[Path, int] = {}
        if root.children:
            self._note_below((), graph, root)

    def _note_below(self, path: Path, graph: AnyGraph, frame: Frame) -> None:
        for key, child in frame.children.items():
            own = graph if child.trail is None else graph.callees[key]
            self._note((*path, key), own, child)
            self._note_below((*path, key), own, child)

    def _note(self, path: Path, graph: AnyGraph, frame: Frame) -> Status:
        """Gives the frame's status if its driver were to die now."""
        in_doubt = attempts.crash_leaves_doubt(frame)
        status: Status = "in_doubt" if in_doubt else frame.status
        if path and self._graph.calls_whole:
            self._statuses[path] = frame, status
        if (due := due_of(graph, frame)) is not None:
            self._due[path] = due
        elif self._due:
            self._due.pop(path, None)
        return status

    def _saved_status(self, path: Path, frame: Frame) -> Status:
        saved = self._statuses.get(path)
        return saved[1] if saved and saved[0] is frame else "ready"

    def _date(self, frame: Frame) -> None:
        waits = is_at_rest(frame) or attempts.crash_leaves_doubt(frame)
        if waits and frame.since is None and not frame.children:
            frame.since = self._root.clock()

    def stage(self, part: SavePart) -> None:
        """Take a child as it is now."""
        path, graph, frame = part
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

    def root_change(self, records: list[str]) -> Change:
        graph, root = self._graph, self._root
        self._date(root)
        text = self._write((), documents.root_document(graph, root), root)
        self._version = root.version
        if not root.children:
            self._statuses.clear()
        return self._change(self._note((), graph, root), text, records)

    def child_change(self, part: SavePart, head: Change, records: list[str]) -> Change:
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

    def _change(self, status: Status, text: str, records: list[str]) -> Change:
        graph, root, due = self._graph, self._root, None
        if root.children and graph.calls_whole and self._may_rest():
            found = places(graph, root, self._saved_status)
            status = standing(found) if status == "ready" else status
            # Beside a part that has failed, no timer will fire.
            times = (self._due[x.path] for x in found if x.path in self._due)
            due = min(times, default=None)
        elif self._due:
            due = min(self._due.values())
        parts, self.staged = self.staged, {}
        return Change(status, root.trail[1], due, text, records, parts)

    def _may_rest(self) -> bool:
        """False while parts are yet to start, which spares each a look at all the rest."""
        root = self._root
        work = self._graph.nodes[root.current].work
        if work is None or not work.fans_out or root.status != "ready":
            return True
        return len(root.children) == count_parts(work, root.state)
