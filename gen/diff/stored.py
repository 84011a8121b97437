"""Whether the stored values of a graph's fields fit the fields of its new spec."""

from collections.abc import Iterator
from typing import NamedTuple

from gen.diff.aspects import spelt
from gen.diff.notes import Note, quoted, some
from gen.diff.renames import Renames, declared
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.zones import Slot, need_zone
from gen.runtime.values.widening import widens


class Fit(NamedTuple):
    problem: str = ""  # why a value may not fit
    reshaped: bool = False  # it fits, but is then saved as other data
    rounds: bool = False  # an int has become a float
    unseen: bool = False  # whether it fits is up to one of the program's own classes


class Stored:
    def __init__(self, old: Graph, new: Graph, guessed: Renames) -> None:
        self.old, self.new, self.guessed = old, new, guessed
        self._renames, self._zoned = declared(new), (need_zone(old), need_zone(new))
        self._fits: dict[tuple[t.Type, t.Type], Fit] = {}
        self.migrations = [x for n, x in new.migrations.items() if n >= old.version]
        self.origins: dict[str, Field] = {}  # by new field, the one that it takes over
        for name in sorted(old.fields, key=lambda x: x not in new.fields):
            if (now := self._renames.field(name)) in new.fields:
                self.origins.setdefault(now, old.fields[name])
        self.fits = {k: self._fit(x, new.fields[k]) for k, x in self.origins.items()}

    def notes(self) -> Iterator[Note]:
        problems = list(self._problems())
        if self.migrations:
            functions = some(self.migrations)
            text = f"whether saved runs open rests on {functions}, which cannot be seen here"
            if problems:
                text += f". It must mend {some(name for name, _, _ in problems)}"
            fix = "`gen runs check` tests it on the real runs"
            yield Note("runs", "caution", text, fix)
        else:
            yield from (Note("runs", "stranded", *rest) for _, *rest in problems)
        if floats := [name for name, fit in self.fits.items() if fit.rounds]:
            text = (
                f"a run opens unless {some(floats, 'or')} holds an int beyond `2**53`"
            )
            yield Note("runs", "caution", text, "`gen runs check` reads the real runs")
        if unseen := [name for name, fit in self.fits.items() if fit.unseen]:
            text = f"whether the values of {some(unseen)} can be read rests on another class"
            yield Note("runs", "caution", text, "`gen runs check` reads the real runs")

    def _problems(self) -> Iterator[tuple[str, str, str]]:
        """A field, what is wrong with it, and the fix."""
        version = max(self.new.version, self.old.version + 1)
        migrate = f'`migrate: {{{version - 1}: "module:function"}}`'
        migrate += f" and `version: {version}`" * (version != self.new.version)
        taken = {field.name for field in self.origins.values()}
        for name in (name for name in self.old.fields if name not in taken):
            text = f"every run holds the field {quoted(name)}, which is gone"
            fix = f"keep it, or drop it with {migrate}"
            if like := self.guessed.fields.get(name):
                fix = f"{write_was(self.new.fields[like].name, name)}; or else {fix}"
            yield name, text, fix
        guessed = set(self.guessed.fields.values())
        for name, field in self.new.fields.items():
            if name in self.fits:
                if problem := self.fits[name].problem:
                    text = f"the saved values of {quoted(name)} may not fit: {problem}"
                    yield name, text, f"only widen its type, or convert with {migrate}"
            elif field.default is None and name not in guessed:
                text = (
                    f"no saved run has the field {quoted(name)}, and it has no default"
                )
                yield name, text, f"give it a `default`, or set it with {migrate}"

    def _fit(self, old: Field, new: Field) -> Fit:
        if self._gains_zone(Slot(None, old.name), Slot(None, new.name)):
            return Fit("a timer now needs it to have a time zone")
        if (key := (old.type, new.type)) not in self._fits:
            self._fits[key] = self._fit_types(*key)
        return self._fits[key]

    def _gains_zone(self, old: Slot, new: Slot) -> bool:
        return new in self._zoned[1] and old not in self._zoned[0]

    def _fit_types(self, old: t.Type, new: t.Type) -> Fit:
        """The runtime compares the names of two types, and then checks each value."""
        fit, todo, seen = Fit(), [(old, new)], set()
        while todo:
            if (pair := todo.pop()) in seen and not _is_class(pair[0]):
                continue
            seen.add(pair)
            one, other = pair
            if not (widens(_name(one), _name(other)) and _holds(one, other)):
                return Fit(f"{quoted(spelt(one))} became {quoted(spelt(other))}")
            match t.required(one), t.required(other):
                case t.INT, t.FLOAT:
                    fit = fit._replace(rounds=True)
                case t.ListType(item), t.ListType(other_item):
                    todo.append((item, other_item))
                case t.DictType(key, item), t.DictType(other_key, other_item):
                    todo += (key, other_key), (item, other_item)
                case t.RecordType(name), t.RecordType(other_name):
                    if problem := self._record_problem(name, other_name):
                        return Fit(problem)
                    had, has = self.old.records[name], self.new.records[other_name]
                    fit = fit._replace(reshaped=fit.reshaped or len(has) > len(had))
                    todo += ((x.type, has[k].type) for k, x in had.items())
                case (t.ImportedType() as a, b) | (b, t.ImportedType() as a):
                    fit = fit._replace(unseen=fit.unseen or spelt(a) != spelt(b))
        return fit

    def _record_problem(self, old: str, new: str) -> str:
        had, has = self.old.records[old], self.new.records[new]
        if gone := [name for name in had if name not in has]:
            return f"{quoted(new)} has lost {some(gone)}"
        if bare := [k for k, x in has.items() if k not in had and x.default is None]:
            return f"{quoted(new)} has gained {some(bare)} with no default"
        if zoned := [k for k in had if self._gains_zone(Slot(old, k), Slot(new, k))]:
            return (
                f"a timer now needs {some(zoned)} of {quoted(new)} to have a time zone"
            )
        return ""


def write_was(name: str, old: str) -> str:
    return f"if {quoted(name)} is its new name, give that {quoted(f'was: {old}')}"


def _is_class(type_: t.Type) -> bool:
    """Two such types are equal whatever their names, and their `dump` and `load`."""
    return isinstance(t.required(type_), (t.ImportedType, t.StandardType))


def _name(type_: t.Type) -> str:
    """As a saved run names it."""
    match type_:
        case t.LiteralType():
            return "Literal"
        case t.ListType(item):
            return f"list[{_name(item)}]"
        case t.DictType(key, item):
            return f"dict[{_name(key)}, {_name(item)}]"
        case t.OptionalType(inner):
            return f"{_name(inner)} | None"
    return str(type_)


def _holds(old: t.Type, new: t.Type) -> bool:
    """What the names of two types leave out: whether the new has all the old's values."""
    match t.required(old), t.required(new):
        case t.LiteralType(members), t.LiteralType() as literal:
            return {*map(repr, members)} <= {*map(repr, literal.members)}
        case t.LiteralType(members), t.Basic(name) if name != "Any":
            classes = ("int", "float") if name == "float" else (name,)
            return all(type(member).__name__ in classes for member in members)
        case t.StandardType(one), t.StandardType(other):
            return one == other
        case (t.ImportedType(), _) | (_, t.ImportedType() | t.Basic()):
            return True
        case one_type, other_type:  # one name may have come to stand for another kind
            return type(one_type) is type(other_type)
