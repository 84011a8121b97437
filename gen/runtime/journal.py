"""The finished parts of the current node: branches, items, and a called graph's bodies.

The core is deterministic, so after a crash the node is planned again from its start,
and each call that had finished is answered from here.
"""

from typing import Any

from .encoding import decode_outcome, encode_outcome
from .graph import Work
from .outcome import Outcome
from .wording import Refused


class Journal:
    def __init__(self, kept: dict[str, Any]) -> None:
        self.kept = kept  # JSON data, by address

    encode = staticmethod(encode_outcome)

    def recall(self, work: Work, address: str) -> Outcome | None:
        if address not in self.kept:
            return None
        try:
            return decode_outcome(work, self.kept[address])
        except Refused:
            return None  # the spec has changed, so the part is done again
