"""Reading `on_error` and `retry`, and the classes of exception that they name."""

from gen.diagnostics.findings import Ref
from gen.model.datatypes import Import
from gen.model.exceptions import BUILT_IN, built_in, canonical, catchers
from gen.model.node import Catch, Retry
from gen.spec import limits
from gen.spec.context import Context
from gen.spec.document import YamlList, YamlMapping
from gen.spec.durations import read_backoff
from gen.spec.embedded_python import parse_import
from gen.spec.sections import Reader, Section


def read_on_error(
    keys: Section, context: Context
) -> tuple[Ref | None, tuple[Catch, ...]]:
    """Where any other failure leads, and before that the classes in order."""
    reader, value = keys.reader, keys.get("on_error")
    if isinstance(value, YamlList):
        help = "write it like `on_error: {TimeoutError: NODE, else: NODE}`"
        reader.report_bad_value(value, "on_error", "a name or a mapping", help)
        return None, ()
    if not isinstance(value, YamlMapping):
        return context.target(keys, "on_error"), ()
    otherwise, catches, all_named = None, [], True
    for ref, item in reader.entries(value, "on_error"):
        to = context.leaf(reader, reader.name(item, "on_error"), "on_error")
        if ref.name == "else":
            otherwise = to
        elif (error := _error_class(reader, ref, "on_error")) is None:
            all_named = False
        elif to:
            catches.append(Catch(error, to))
    if "else" not in value.entries:
        reader.unread.add("on_error")
        if all_named:
            message = "`on_error` has no `else`, so any other failure leads nowhere"
            reader.report("bad-value", value.span, message, "add `else: NODE`")
    return otherwise, tuple(catches) if otherwise else ()


def _error_class(reader: Reader, ref: Ref, key: str) -> Import | None:
    found = parse_import(ref.name) or Import("builtins", ref.name)
    cls = built_in(found)
    if found.module != "builtins" or (cls and issubclass(cls, Exception)):
        return found
    if cls is not None:
        message = f"`{ref.name}` is not an `Exception`, so it never fails a node"
        help = "remove it: it stops the program, and the run stays as it was"
    else:
        message = f"`{ref.name[:60]}` is not a built-in exception"
        module, _, name = ref.name.rpartition(".")
        if parse_import(f"{module}:{name}"):
            help = f"write `{module}:{name}`"
        else:
            help = "a class of your own is `module:Class`"
            help += ", and `else` takes any other failure" if key == "on_error" else ""
            help = reader.suggest(ref.name, BUILT_IN, help)
    reader.report("bad-value", ref.span, message, help)
    reader.unread.add(key)
    return None


def read_retry(owner: Section, otherwise: Retry) -> Retry:
    if (keys := owner.section("retry")) is None:
        return otherwise
    keys.require("attempts")
    attempts = keys.number("attempts", True, 1, limits.ATTEMPTS)
    only, never = _classes(keys, "only"), _classes(keys, "never")
    barred = {canonical(error): ref for error, ref in never.items()}
    for error, ref in only.items():
        if wider := next(filter(None, map(barred.get, catchers(error))), None):
            message = f"`{ref.name}` is never retried, since `never` has `{wider.name}`"
            help = "take it out of one of the two lists"
            keys.reader.report("bad-value", ref.span, message, help)
    return Retry(
        attempts=int(attempts or 1),
        backoff=read_backoff(keys, "backoff") or 0,
        max_backoff=read_backoff(keys, "max_backoff"),
        jitter=bool(keys.flag("jitter")),
        only=tuple(only),
        never=tuple(never),
    )


def _classes(keys: Section, key: str) -> dict[Import, Ref]:
    reader, value = keys.reader, keys.get(key)
    if value is None:
        return {}
    items = value.items if isinstance(value, YamlList) else [value]
    if not items and key == "only":
        message = "`only` is empty, so nothing would be retried"
        keys.refuse(key, message, "name a class, or remove `only`")
    refs = filter(None, (reader.name(item, key) for item in items))
    return {x: ref for ref in refs if (x := _error_class(reader, ref, key))}
