"""Whether a value of one graph can be passed to a field of another.

A value that can never fit is a finding. If some values can, the runtime checks each.
"""

import ast
from collections.abc import Callable, Collection
from typing import NamedTuple

from gen.model import datatypes as t
from gen.model.graph import Graph
from gen.model.node import Expression
from gen.names import listing

_Pair = tuple[t.Type, t.Type]


class Misfit(NamedTuple):
    message: str
    help: str
    only_warns: bool = False


class Passage(NamedTuple):
    sender: Graph
    receiver: Graph

    def of_value(self, name: str, value: Expression, target: t.Type) -> Misfit | None:
        misfit = self.of_type(name, value.type, target, value.opaque_type)
        if misfit is None and (misfit := self._of_parts(name, value, target)):
            return misfit._replace(only_warns=True)
        return misfit

    def of_type(
        self, name: str, source: t.Type, target: t.Type, opaque: t.Type | None = None
    ) -> Misfit | None:
        """`opaque` is as in `Expression.opaque_type`."""
        if (pair := self._first_clash(source, target, lambda x: x)) is None:
            return None
        have = f"{pair[0]} from `{self.sender.name}`"
        message = f"`{name}` is {target}, and {have} does not fit {pair[1]}"
        help = "make the two types agree"
        if isinstance(pair[0], t.RecordType) and isinstance(pair[1], t.RecordType):
            ours = self.sender.records[pair[0].name]
            help = self._record_help(ours, pair[0], pair[1]) or help
        passes = self._first_clash(opaque or source, target, t.opaque) is None
        return Misfit(message, help, only_warns=passes)

    def _of_parts(self, name: str, value: Expression, target: t.Type) -> Misfit | None:
        """A written list or dict, item by item, since its items may differ in type."""
        target, parts = t.required(target), value.parts
        if isinstance(value.type, t.DictType) and t.widen(value.type.key) == t.INT:
            keyed = t.DictType(t.INT, value.type.item)
            if not isinstance(target, t.DictType):
                return self.of_type(name, keyed, target)
        if isinstance(target, t.RecordType) and isinstance(value.tree, ast.Dict):
            keys = [key for key, _ in parts if key is not None]
            if len(keys) < len(parts):
                return None
            if help := self._record_help(keys, f"`{name}`", target):
                return Misfit(f"`{name}` is {target}, and its keys do not fit", help)
            fields = self.receiver.records[target.name]
            inner = [(f"{name}.{k}", x, fields[str(k)].type) for k, x in parts]
        else:
            item = (
                target.item if isinstance(target, (t.ListType, t.DictType)) else target
            )
            inner = [
                (f"{name}[{index if key is None else repr(key)}]", part, item)
                for index, (key, part) in enumerate(parts)
            ]
        return next(filter(None, (self.of_value(*each) for each in inner)), None)

    def _first_clash(
        self, source: t.Type, target: t.Type, view: Callable[[t.Type], t.Type]
    ) -> _Pair | None:
        todo, seen = [(source, target)], set()
        while todo:
            source, target = map(view, todo.pop())
            if (source, target) in seen:
                continue
            seen.add((source, target))
            if (parts := self._inner_pairs(source, target)) is None:
                return source, target
            todo += parts
        return None

    def _record_help(
        self, names: Collection[str], source: object, target: t.RecordType
    ) -> str | None:
        """Which fields to add so that these fit `target`, or None if it has them all."""
        theirs = self.receiver.records[target.name]
        if extra := [key for key in names if key not in theirs]:
            return f"add {listing(extra)} to {target} in `{self.receiver.name}`"
        if lacking := [
            k for k, f in theirs.items() if not f.default and k not in names
        ]:
            return f"add {listing(lacking)} to {source} in `{self.sender.name}`"
        return None

    def _inner_pairs(self, source: t.Type, target: t.Type) -> list[_Pair] | None:
        """The inner types that must fit for these two to; None if they cannot."""
        match source, target:
            case t.StandardType(), t.ANY:
                return None
            case t.ListType(item), t.ANY:
                return [(item, target)]
            case t.DictType(t.INT), t.ANY | t.RecordType():
                return None
            case t.DictType(_, item), t.ANY:
                return [(item, target)]
            case t.RecordType(name), t.ANY:
                return [(x.type, target) for x in self.sender.records[name].values()]
            case (t.ANY | t.UNKNOWN, _) | (_, t.ANY | t.UNKNOWN):
                return []
            case (t.NONE, t.OptionalType()) | (t.DictType(), t.RecordType()):
                return []
            case t.OptionalType(inner), _:
                return [(inner, target)]
            case _, t.OptionalType(inner):
                return [(source, inner)]
            case t.ListType(one), t.ListType(other):
                return [(one, other)]
            case t.DictType(key, one), t.DictType(other_key, other):
                return [(key, other_key), (one, other)]
            case t.RecordType(name), t.RecordType() as record:
                ours = self.sender.records[name]
                if self._record_help(ours, source, record):
                    return None
                theirs = self.receiver.records[record.name]
                return [(field.type, theirs[key].type) for key, field in ours.items()]
            case t.LiteralType(members), t.LiteralType() as literal:
                return [] if any(map(literal.has, members)) else None
            case (t.ImportedType(), t.ImportedType() | t.StandardType()) | (
                t.StandardType(),
                t.ImportedType(),
            ):
                return []
        source, target = t.widen(source), t.widen(target)
        widens = source == t.INT and target in (t.FLOAT, t.DECIMAL)
        return [] if source == target or widens else None
