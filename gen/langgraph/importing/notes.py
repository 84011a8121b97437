"""What an import has to tell the user, and the names that it hands out."""

from collections.abc import Iterable
from typing import NamedTuple

from gen.langgraph.python.files import Place
from gen.names import identifier, printable


class Note(NamedTuple):
    """A decision that is the user's, or something that could not be carried over."""

    text: str
    place: Place

    def __str__(self) -> str:
        where = f"{self.place.file.source.path}:{self.place.line}"
        return printable(f"{where}: {self.text}")


class Names:
    """Gives identifiers, each different from all before it."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def new(self, wanted: str) -> str:
        name = stem = identifier(wanted[:60]) if wanted else "unnamed"
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name
