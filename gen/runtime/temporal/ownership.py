"""Whether this code's edition is that of the history, and what it may do if not."""

import json
from typing import Any

from temporalio import workflow

from ..machine.documents import Document
from ..machine.graph import AnyGraph
from . import editions
from .editions import Edition
from .payloads import Declined


class Ownership:
    def __init__(self, graph: AnyGraph, document: Document) -> None:
        """Raises `IncompatibleRun` if the history is of a newer spec."""
        self._graph, self._id = graph, document["id"]
        editions.require_not_ahead(graph, self._id, document.get("edition", {}))
        self.is_foreign = editions.is_foreign(graph, document)
        # Older code made the input for this edition, so `migrate` ran as it was read.
        self.has_migrated = "by_older" in document and not self.is_foreign
        self._heir: Edition | None = None

    def check(self, request: str, is_busy: bool = False) -> None:
        """Raises `Declined` unless this code is as new as the sender's, and no newer.

        A busy run cannot change hands, so it takes a newer sender's cancel.
        """
        edition = json.loads(request).get("edition", {})
        if self._heir is not None:
            raise Declined("Later", "this history is giving way to a newer spec")
        if editions.is_ahead(self._graph, edition):
            if not is_busy:
                raise Declined("Renew", "the sender has a newer spec")
        elif editions.is_behind(self._graph, edition):
            raise Declined("Older", "its workers have a spec of a higher `version`")
        elif self.is_foreign:
            raise Declined("Renew", "this history is of another edition")

    def require_own(self) -> None:
        """A replay skips `check`, and may come to an answer that other code took."""
        if self.is_foreign:
            raise editions.has_moved(self._graph, self._id)

    def take_over(self) -> None:
        """Something is due in a foreign history. Raises if other code has begun it."""
        if not workflow.patched("taken over"):
            self.require_own()

    def must_change(self, sender: Edition) -> bool:
        return self.is_foreign or editions.is_ahead(self._graph, sender)

    def give_way(self, sender: Edition) -> None:
        """The next history is a newer sender's, so that older code cannot move the run."""
        if editions.is_ahead(self._graph, sender):
            self._heir = sender

    def notes(self) -> dict[str, Any]:
        """What the next history must know."""
        return {} if self._heir is None else {"edition": self._heir, "by_older": True}
