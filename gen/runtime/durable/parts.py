"""How a tree of frames lies in a store, so that a save writes only what has changed.

The root frame is the head's document. Every other frame is the part named by its path,
such as `ask[2]/child`. A large value leaves its frame's document for parts of its own,
called pieces, which the document names.
"""

import json
from collections.abc import Iterator, Mapping

from ..contract import IncompatibleRun
from ..machine.documents import Document, document_text, require
from ..machine.frames import Frame
from ..machine.graph import graph_of
from ..values.encoding import check_writable, encode_state, encode_values, to_text
from ..values.kinds import ANY, Kind
from ..values.schema import Values
from .large import LARGEST_INLINE, NOTHING, LargeValue
from .pieces import Piece, damaged
from .store import PIECE
from .trails import SavedTrail

Changed = dict[str, str | None]  # parts by name. None removes one


class _Data(Kind):
    """Of a value that is encoded already. It stays whole, since it may be a record."""

    name = "data"


_ENCODED = {"state": _Data(), "writes": ANY}  # by section


class MissingPieces(IncompatibleRun):
    """Pieces that a run names, and that were neither given nor known."""

    def __init__(self, names: list[str]) -> None:
        super().__init__("the saved run is damaged: a piece of it is missing")
        self.names = names


class _Held:
    """What the store holds for one frame, and for those below it."""

    __slots__ = ("below", "large", "text")

    def __init__(self) -> None:
        self.text: str | None = None
        self.large: dict[str, LargeValue] = {}  # by field
        self.below: dict[str, _Held] = {}

    def pieces(self) -> list[Piece]:
        return [piece for value in self.large.values() for piece, _ in value.placed]


class Parts:
    def __init__(
        self, texts: Mapping[str, str], known: Mapping[str, Piece] | None = None
    ) -> None:
        """`texts` need not have the pieces that are `known`."""
        self._root, self._texts, self._known = _Held(), texts, known or {}
        self._missing: list[str] = []
        self._unwritten: Changed = {}  # they go with the next `write`
        self._with_pieces: set[_Held] = set()
        self.trail = SavedTrail([], [])
        for key, text in texts.items():
            if not key.startswith(PIECE):
                self._at(tuple(key.split("/"))).text = text

    def _at(self, path: tuple[str, ...]) -> _Held:
        held = self._root
        for key in path:
            held = held.below.get(key) or held.below.setdefault(key, _Held())
        return held

    def pieces(self) -> list[Piece]:
        """All that the run has now."""
        held = [piece for each in self._with_pieces for piece in each.pieces()]
        return self.trail.pieces + held

    def assemble(self, root: Document, undecoded: bool = False) -> Document:
        """The root's document with its large values and its children put back.

        With `undecoded`, each large value of a state is left as an `Undecoded`.
        """
        try:
            earlier = self._named(root.get("earlier", ""))
            require(type(latest := root.get("trail", [])) is list, "trail")
            self.trail = SavedTrail(earlier, latest)
            self._assemble(self._root, root, undecoded)
        except IncompatibleRun:
            raise
        except (AttributeError, LookupError, TypeError, ValueError):
            raise damaged() from None
        if self._missing:
            raise MissingPieces(self._missing)
        self._texts, self._known = {}, {}
        return root

    def _named(self, names: str) -> list[Piece]:
        pieces = []
        for name in names.split():
            if (piece := self._known.get(name)) is not None:
                pieces.append(piece)
            elif name in self._texts:
                pieces.append(Piece(name, self._texts[name]))
            else:
                self._missing.append(name)
        return pieces

    def _assemble(self, held: _Held, document: Document, undecoded: bool) -> Document:
        for field, names in document.pop("pieces", {}).items():
            values = document[section := _section(document)]
            large = LargeValue.saved_as(self._named(names), values[field])
            held.large[field] = large
            self._with_pieces.add(held)
            if not (large.placed or self._missing):
                raise damaged()
            is_left = self._missing or (undecoded and section == "state")
            values[field] = large if is_left else large.data()
        if held.below:
            # A frame is not saved until it changes, but its children may be.
            document["children"] = {
                key: self._assemble(child, json.loads(child.text or "{}"), undecoded)
                for key, child in held.below.items()
            }
        return document

    def rewrite(self, children: Document, others: Mapping[str, str | None]) -> None:
        """Have the next `write` replace all the children, and change those other parts."""
        changed: Changed = dict.fromkeys(self._remove_below(self._root, ""))

        def add(above: tuple[str, ...], documents: Document) -> None:
            for key, document in documents.items():
                path, below = (*above, key), document.pop("children", {})
                changed["/".join(path)], pieces = self.write(path, document, True)
                changed.update(pieces)
                add(path, below)

        add((), children)
        self._unwritten = {**changed, **others}

    def _remove_below(self, held: _Held, name: str) -> Iterator[str]:
        """Gives the names of the parts that go."""
        below, held.below = held.below, {}
        for key, child in below.items():
            yield (path := f"{name}/{key}" if name else key)
            if child.large:
                self._with_pieces.discard(child)
                yield from (piece.name for piece in child.pieces())
            if child.below:
                yield from self._remove_below(child, path)

    def state_for(self, path: tuple[str, ...], frame: Frame) -> Values | None:
        """The `state` for a document that goes to `write`, if not just the state encoded."""
        is_whole = self._with_pieces and frame.nonce and frame.trail
        if not (is_whole and (large := self._at(path).large)):
            return None
        return encode_state(graph_of(frame.state).schema, frame.state, but=large)

    def write(
        self,
        path: tuple[str, ...],
        document: Document,
        keep_children: bool,
        frame: Frame | None = None,
    ) -> tuple[str, Changed]:
        """A frame's text, and the other parts that change with it.

        With the frame itself, its large values are taken from there. It edits the document.
        """
        held = self._at(path)
        changed, self._unwritten = self._unwritten, {}
        if held.below and not keep_children:
            changed |= dict.fromkeys(self._remove_below(held, "/".join(path)))
        if frame is not None and not path:
            earlier = self.trail.pieces
            self.trail.write(frame.trail, document)
            if earlier is not self.trail.pieces:
                changed |= _difference(earlier, self.trail.pieces)
        text = None if held.large else document_text(document)
        if text is None or len(text) > LARGEST_INLINE:
            before = held.pieces()
            text = to_text(_take_large(held, document, frame))
            changed |= _difference(before, held.pieces())
            if held.large:
                self._with_pieces.add(held)
        held.text = text
        return text, changed

    def text_at(self, path: tuple[str, ...]) -> str | None:
        """A child's text, as it was read or last written."""
        return self._at(path).text


def piece_names(document: Document) -> list[str]:
    """Those that one frame's saved document names."""
    try:
        lists = [document.get("earlier", ""), *document.get("pieces", {}).values()]
        return [name for names in lists for name in names.split()]
    except (AttributeError, TypeError):
        raise damaged() from None


def _section(document: Document) -> str:
    """Where a frame's document holds values by field."""
    return "state" if "state" in document else "writes"


def _difference(old: list[Piece], new: list[Piece]) -> Changed:
    gone: Changed = {piece.name: None for piece in set(old).difference(new)}
    return gone | {piece.name: piece.text for piece in set(new).difference(old)}


def _take_large(held: _Held, document: Document, frame: Frame | None) -> Document:
    """The document, with the pieces of its large values named in their place."""
    section, large = _section(document), {}
    schema = graph_of(frame.state).schema if frame and section == "state" else None
    for field, data in document.get(section, {}).items():
        value = getattr(frame.state, field) if frame and schema else data
        try:
            if field not in held.large and len(to_text(data)) <= LARGEST_INLINE:
                continue
            kind = schema.kinds[field] if schema else _ENCODED[section]
            new = held.large.get(field, NOTHING).with_value(kind, value)
        except (ValueError, RecursionError):
            # The whole value is tried again, so that the fault is named as it is elsewhere.
            whole = {field: value}
            check_writable(encode_values(schema, whole) if schema else whole)
            raise
        document[section][field] = new.rest
        if new.placed:
            large[field] = new
    held.large = large
    names = {field: " ".join(value.names()) for field, value in large.items()}
    return document | {"pieces": names} if names else document
