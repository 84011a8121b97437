"""Reading `version`, `migrate` and `was`, by which saved runs follow a changed spec."""

from collections.abc import Mapping

from gen.diagnostics.findings import Ref
from gen.model.datatypes import Import
from gen.model.graph import Field, Graph
from gen.model.node import Group, Node
from gen.spec import limits
from gen.spec.document import YamlList
from gen.spec.embedded_python import read_import
from gen.spec.scalars import is_null
from gen.spec.sections import Reader, Section


def read_version(keys: Section) -> int:
    return int(keys.number("version", True, 1, limits.VERSION) or 1)


def read_migrations(keys: Section, version: int) -> dict[int, Import]:
    reader, found = keys.reader, {}
    for ref, value in reader.entries(keys.get("migrate"), "migrate"):
        function = read_import(reader, value, "bad-value")
        is_number = ref.name.isascii() and ref.name.isdigit() and len(ref.name) < 20
        if not is_number or ref.name.startswith("0"):
            message = f"a key of `migrate` is a version from 1 up, not `{ref.name}`"
            help = 'write it like `migrate: {1: "myapp.migrations:split_name"}`'
            reader.report("bad-value", ref.span, message, help)
        elif (old := int(ref.name)) >= version and "version" not in reader.unread:
            message = f"this leads to version {old + 1}, and the spec is of {version}"
            help = f"the key is the version to migrate from: write `version: {old + 1}`"
            reader.report("bad-value", ref.span, message, help)
        elif function is not None:
            found[old] = function
    return dict(sorted(found.items()))


def read_was(keys: Section) -> tuple[Ref, ...]:
    """The earlier names of a node, a group or a field, oldest first."""
    value = keys.get("was")
    if value is None or is_null(value):
        return ()
    items = value.items if isinstance(value, YamlList) else [value]
    return tuple(ref for item in items if (ref := keys.reader.name(item, "was")))


def check_old_names(reader: Reader, graph: Graph) -> None:
    """A name in a saved run must have one meaning."""
    _check_unique(reader, graph.fields)
    _check_unique(reader, {**graph.nodes, **graph.groups})


def _check_unique(reader: Reader, named: Mapping[str, Field | Group | Node]) -> None:
    meanings = {name: name for name in named}
    for name, each in named.items():
        for old in each.was:
            if old.name == name and old is not each.was[-1]:
                continue  # it has been named back, and its keys use its first name
            if (other := meanings.get(old.name)) is None:
                meanings[old.name] = name
                continue
            taken = "is still in use" if other == old.name else f"is already `{other}`"
            message = f"`{name}` was `{old.name}`, and that name {taken}"
            help = "a saved run could not tell them apart: never use an old name again"
            reader.report("bad-name", old.span, message, help)
