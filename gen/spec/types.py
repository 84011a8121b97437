"""Reading a type, such as `dict[Face, float] | None`."""

import ast
from collections.abc import Iterable, Mapping

from gen.expressions.syntax import ExpressionError, parse
from gen.model import datatypes as t
from gen.spec.document import Scalar, Value
from gen.spec.embedded_python import report_error
from gen.spec.scalars import describe
from gen.spec.sections import Reader

_FORMS = (
    "a type is str, int, float, bool, Any, list[T], dict[K, T], T | None, "
    f"Literal[...], {', '.join(t.STANDARD)} or a name from `types`"
)
_SUGGESTED_TYPES = {
    **dict.fromkeys(("list", "List", "Sequence", "set", "tuple", "array"), "list[str]"),
    **dict.fromkeys(("dict", "Dict", "Mapping", "object"), "dict[str, Any]"),
    **dict.fromkeys(("Optional", "Union"), "str | None"),
    "string": "str",
    "text": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
}
BUILT_IN = frozenset((*t.BASIC, "list", "dict", "Literal"))


def read_type(reader: Reader, value: Value, named: Mapping[str, t.Type]) -> t.Type:
    if not isinstance(value, Scalar) or not value.text:
        reader.report(
            "bad-type", value.span, f"{describe(value)} is not a type", _FORMS
        )
        return t.UNKNOWN
    if value.text in t.BASIC:
        return t.BASIC[value.text]
    try:
        return _TypeReader(reader, named).read(parse(value.text, "the type", _FORMS))
    except ExpressionError as error:
        report_error(reader, error, "bad-type", value)
        return t.UNKNOWN


def literal_of(members: Iterable[str | int], name: str | None = None) -> t.LiteralType:
    distinct = {(type(member), member): member for member in members}
    return t.LiteralType(tuple(distinct.values()), name)


class _TypeReader:
    def __init__(self, reader: Reader, named: Mapping[str, t.Type]) -> None:
        self.reader, self.named = reader, named

    def read(self, node: ast.expr) -> t.Type:
        match node:
            case ast.Name(name):
                return self._named(name, node)
            case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
                return t.optional(self.read(inner))
            case ast.BinOp(ast.Constant(None), ast.BitOr(), inner):
                return t.optional(self.read(inner))
            case ast.BinOp(op=ast.BitOr()):
                help = "use `Any`, a Literal or a record"
                raise ExpressionError("a union can only be `T | None`", help, node)
            case ast.Subscript(ast.Name("list"), item):
                return t.ListType(self.read(item))
            case ast.Subscript(ast.Name("dict"), ast.Tuple([key, item])):
                return t.DictType(self._key(key), self.read(item))
            case ast.Subscript(ast.Name("Literal"), inner):
                return _literal(inner.elts if isinstance(inner, ast.Tuple) else [inner])
            case ast.Subscript(ast.Name(name) as head) if name not in self.named:
                self._named(name, head)
        raise ExpressionError("this is not a type", _FORMS, node)

    def _named(self, name: str, node: ast.expr) -> t.Type:
        if found := t.BASIC.get(name) or self.named.get(name):
            return found
        if "types" in self.reader.unread:
            return t.UNKNOWN
        if name in t.STANDARD:
            return t.STANDARD[name]
        help = self.reader.suggest(name, [*t.BASIC, *t.STANDARD, *self.named], _FORMS)
        if name in _SUGGESTED_TYPES:
            help = f"write it like `{_SUGGESTED_TYPES[name]}`"
        elif name == "Path":
            help = "add `Path: pathlib:Path` under `types`"
        raise ExpressionError(f"`{name}` is not a type here", help, node)

    def _key(self, node: ast.expr) -> t.Type:
        key = self.read(node)
        if isinstance(key, t.LiteralType):
            if (
                len(set(map(str, key.members)))
                == len(set(key.members))
                == len(key.members)
            ):
                return key
            help = "rename one: keys are saved as text, and `True` equals `1`"
            raise ExpressionError(f"two members of {key} would be one key", help, node)
        if key not in (t.STR, t.INT, t.UNKNOWN):
            raise ExpressionError(
                f"{key} cannot be a dict's key", "use str, int or a Literal", node
            )
        return key


def _literal(nodes: list[ast.expr]) -> t.Type:
    help = "list quoted texts or whole numbers, such as `Literal['a', 'b']`"
    members: list[str | int] = []
    nullable = False
    for node in nodes:
        match node:
            case ast.Constant(None):
                nullable = True
            case ast.Constant(str(member) | int(member)) if _is_in_range(member):
                members.append(member)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if _is_in_range(
                number
            ):
                members.append(-number)
            case _:
                raise ExpressionError(
                    "this cannot be a member of a Literal", help, node
                )
    if not members:
        raise ExpressionError("the Literal has no members", help)
    return t.optional(literal_of(members)) if nullable else literal_of(members)


def _is_in_range(member: str | int) -> bool:
    return isinstance(member, str) or member.bit_length() < 2000
