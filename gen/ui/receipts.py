"""What came of each action, kept so that the page after it has an address."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from gen.ui.forms import Entry

_KEPT = 500
_SHOWN_KEPT = 50  # fewer, since values may be large


class Receipt(NamedTuple):
    graph: str
    id: str
    verb: str
    event: str | None
    at: str
    by: str
    typed: Mapping[str, Entry]  # the inputs that were touched
    mark: str = ""
    version: str = ""
    refusal: str = ""  # empty if it was saved
    errors: Mapping[str, str] = {}  # by the name of a value
    is_repeat: bool = False  # just this had been saved before

    @property
    def texts(self) -> dict[str, str]:
        return {name: entry.text for name, entry in self.typed.items()}


class Receipts:
    def __init__(self) -> None:
        # Held while acting, so that a double click is answered after its first half.
        self.turn = threading.Lock()
        self._kept: OrderedDict[str, Receipt] = OrderedDict()
        self._shown: dict[str, Mapping[str, object]] = {}
        self._noting = threading.Lock()

    def note_shown(self, mark: str, covered: Mapping[str, object]) -> None:
        """So that a refusal can say which of a gate's values have changed."""
        with self._noting:
            self._shown[mark] = self._shown.pop(mark, covered)
            if len(self._shown) > _SHOWN_KEPT:
                del self._shown[next(iter(self._shown))]

    def shown(self, mark: str) -> Mapping[str, object]:
        return self._shown.get(mark, {})

    def add(self, receipt: Receipt) -> str:
        """Its name. Hold `turn`."""
        asked = receipt._replace(refusal="", errors={})
        if receipt.refusal and asked in self._kept.values():
            receipt = asked._replace(is_repeat=True)
        self._kept[name := secrets.token_urlsafe(6)] = receipt
        if len(self._kept) > _KEPT:
            self._kept.popitem(last=False)
        return name

    def get(self, name: str | None, graph: str, id: str) -> Receipt | None:
        receipt = self._kept.get(name or "")
        return receipt if receipt and receipt[:2] == (graph, id) else None
