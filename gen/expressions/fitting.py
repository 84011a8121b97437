"""Whether a field of one type takes the values of another, within one graph."""

from enum import IntEnum

from gen.model import datatypes as t


class Fit(IntEnum):
    """In order, so that the fit of a whole is the `min` of its parts'."""

    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


def fit(source: t.Type, target: t.Type) -> Fit:
    """This mirrors the `check` methods of `gen.runtime.values.kinds`."""
    if target == t.UNKNOWN:  # a type that was refused
        return Fit.ALWAYS
    if source == target:
        return Fit.ALWAYS
    match source, target:
        case t.NONE, t.OptionalType() | t.ANY:
            return Fit.ALWAYS
        case t.OptionalType(inner), _:
            none = max(fit(t.NONE, target), Fit.SOMETIMES)
            return min(fit(inner, target), none)
        case _, t.OptionalType(inner):
            return fit(source, inner)
        case (t.ANY, t.StandardType()) if target != t.DECIMAL:
            return Fit.NEVER
        case (t.ANY | t.UNKNOWN | t.ImportedType(), _) | (_, t.ImportedType()):
            return Fit.SOMETIMES
        case t.LiteralType(members), _:
            fits = {_fit_of_member(member, target) for member in members}
            return fits.pop() if len(fits) == 1 else Fit.SOMETIMES
        case t.Basic(name), t.LiteralType(members):
            some = any(type(member).__name__ == name for member in members)
            return Fit.SOMETIMES if some else Fit.NEVER
        case t.ListType(item), t.ListType() | t.ANY:
            return fit(item, item_of(target))
        case t.DictType(key, item), t.DictType() | t.ANY:
            return min(fit(key, key_of(target)), fit(item, item_of(target)))
        case (t.DictType(), t.RecordType()) | (t.FLOAT, t.ANY):  # JSON has no infinity
            return Fit.SOMETIMES
        case (t.STR | t.INT | t.BOOL, t.ANY) | (t.INT, t.FLOAT | t.DECIMAL):
            return Fit.ALWAYS
    return Fit.NEVER


def _fit_of_member(member: str | int, target: t.Type) -> Fit:
    if isinstance(target, t.LiteralType):
        return Fit.ALWAYS if target.has(member) else Fit.NEVER
    return fit(t.BASIC[type(member).__name__], target)


def item_of(container: t.Type) -> t.Type:
    """The type of the items of a list, a dict or `Any`."""
    return container.item if isinstance(container, (t.ListType, t.DictType)) else t.ANY


def key_of(container: t.Type) -> t.Type:
    """The type of the keys of a dict or `Any`."""
    return container.key if isinstance(container, t.DictType) else t.STR
