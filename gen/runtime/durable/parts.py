"""How a tree of frames lies in a store, so that a save writes only what has changed.

The root frame is the head's document. Every other frame is the part named by its path,
such as `ask[2]/child`. A large value leaves its frame's document for parts of its own,
`PATH#FIELD#0`, `PATH#FIELD#1` and so on, called pieces. A list or a dict is its pieces
in order, then what the document still holds of it. So a list that grows by `add` writes
each item about twice, however long it gets.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..contract import IncompatibleRun
from ..machine.documents import Document, document_text, require
from ..values.encoding import check_writable, to_text

_LARGEST_INLINE = 2000  # characters of one value's JSON
_EMPTY = {"[": "[]", "{": "{}"}


class _Held:
    """What the store holds for one frame, and for those below it."""

    __slots__ = ("below", "pieces", "text")

    def __init__(self) -> None:
        self.text: str | None = None
        self.pieces: dict[str, list[str]] = {}  # by field
        self.below: dict[str, _Held] = {}


class Parts:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._root = _Held()
        self._unwritten: dict[str, str | None] = {}  # they go with the next `write`
        for key in sorted(texts, key=lambda key: (len(key), key)):  # pieces in order
            path, _, piece = key.partition("#")
            held = self._at(tuple(path.split("/")) if path else ())
            if piece:
                pieces = held.pieces.setdefault(piece.partition("#")[0], [])
                pieces.append(texts[key])
            else:
                held.text = texts[key]

    def _at(self, path: tuple[str, ...]) -> _Held:
        held = self._root
        for key in path:
            held = held.below.get(key) or held.below.setdefault(key, _Held())
        return held

    def assemble(self, root: Document) -> Document:
        """The root's document with its large values and its children put back."""
        try:
            return _assemble(self._root, root)
        except IncompatibleRun:
            raise
        except (AttributeError, LookupError, TypeError, ValueError):
            raise IncompatibleRun("the saved run is damaged: a part is wrong") from None

    def rewrite(self, children: Document, others: Mapping[str, str | None]) -> None:
        """Have the next `write` replace all the children, and change those other parts."""
        changed: dict[str, str | None] = dict.fromkeys(_keys_below(self._root, ""))
        self._root.below = {}

        def add(above: tuple[str, ...], documents: Document) -> None:
            for key, document in documents.items():
                path, below = (*above, key), document.pop("children", {})
                changed["/".join(path)], pieces = self.write(path, document, True)
                changed.update(pieces)
                add(path, below)

        add((), children)
        self._unwritten = {**changed, **others}

    def write(
        self, path: tuple[str, ...], document: Document, keep_children: bool
    ) -> tuple[str, dict[str, str | None]]:
        """A frame's text, and the other parts that change with it."""
        held, name = self._at(path), "/".join(path)
        changed, self._unwritten = self._unwritten, {}
        if held.below and not keep_children:
            changed |= dict.fromkeys(_keys_below(held, name))
            held.below = {}
        held.text = None if held.pieces else document_text(document)
        if held.text is None or len(held.text) > _LARGEST_INLINE:
            held.text = to_text(_take_pieces(held, name, document, changed))
        return held.text, changed


def _section(document: Document) -> str:
    """Where a frame's document holds values by field."""
    return "state" if "state" in document else "writes"


def _keys_below(held: _Held, name: str) -> Iterator[str]:
    for key, child in held.below.items():
        path = f"{name}/{key}" if name else key
        yield path
        for field, pieces in child.pieces.items():
            yield from (f"{path}#{field}#{n}" for n in range(len(pieces)))
        yield from _keys_below(child, path)


def _assemble(held: _Held, document: Document) -> Document:
    counts = {field: len(pieces) for field, pieces in held.pieces.items()}
    require(document.pop("pieces", {}) == counts, "pieces")
    for field, texts in held.pieces.items():
        values = document[_section(document)]
        pieces = [*map(json.loads, texts), values[field]]
        if isinstance(pieces[0], list):
            values[field] = [item for piece in pieces for item in piece]
        elif isinstance(pieces[0], dict):
            values[field] = {k: v for x in pieces for k, v in x.items()}
        else:
            values[field] = pieces[0]
    if held.below:
        # A frame is not saved until it changes, but its children may be.
        document["children"] = {
            key: _assemble(child, json.loads(child.text or "{}"))
            for key, child in held.below.items()
        }
    return document


def _take_pieces(
    held: _Held, name: str, document: Document, changed: dict[str, str | None]
) -> Document:
    """The document without its large values, whose changed pieces go to `changed`."""
    before, held.pieces, inline = held.pieces, {}, {}
    # Every value is encoded, since even a read-only list can be edited by `heapq`.
    for field, data in document.get(_section(document), {}).items():
        pieces, rest = _split(_text_of(field, data), before.get(field, []))
        inline[field] = json.loads(rest) if pieces else data
        if pieces:
            held.pieces[field] = pieces
    for field in before.keys() | held.pieces.keys():
        old, new = before.get(field, []), held.pieces.get(field, [])
        for n in range(max(len(old), len(new))):
            if old[n : n + 1] != new[n : n + 1]:
                changed[f"{name}#{field}#{n}"] = new[n] if n < len(new) else None
    if not held.pieces:
        return document
    return document | {
        _section(document): inline,
        "pieces": {field: len(pieces) for field, pieces in held.pieces.items()},
    }


def _text_of(field: str, data: Any) -> str:
    try:
        return to_text(data)
    except (ValueError, RecursionError):
        check_writable({field: data})
        raise


def _split(text: str, pieces: list[str]) -> tuple[list[str], str]:
    """A value's pieces, reusing those that it still begins with, and the rest of it.

    After the pieces `[1,2]` and `[3]`, the text `[1,2,3,4]` has the rest `[4]`.
    """
    opener = text[0]
    if opener not in _EMPTY:
        return ([text], "null") if len(text) > _LARGEST_INLINE else ([], text)
    kept, position = [], 1
    for piece in pieces:
        end = position + len(piece) - 2
        same = piece[0] == opener and text.startswith(piece[1:-1], position)
        if not same or text[end] not in ",]}":
            break
        kept.append(piece)
        position = end + 1
    rest = opener + text[position:] if position < len(text) else _EMPTY[opener]
    if len(rest) > _LARGEST_INLINE:
        return [*kept, rest], _EMPTY[opener]
    return kept, rest
