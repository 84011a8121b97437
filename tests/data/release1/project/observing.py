"""How a program reports what it saw, as JSON that names nothing private."""

import dataclasses
import inspect
import io
import json
import logging
import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout


def plain(value):
    if value is None or isinstance(value, str | int | float):
        return value
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {type(value).__name__: {n: plain(getattr(value, n)) for n in names}}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    return "a function" if callable(value) else repr(value)


def seen(run, words=False):
    """A run's attributes. Its messages may be reworded, unless they were saved."""
    said = str if words else bool
    state = plain(run.state)["State"]
    if "problem" in state:  # the specs' `error_field`
        state["problem"] = {"mirrors the error": state["problem"] == run.error}
    refusal = run.rejected
    return {
        "id": run.id,
        "status": run.status,
        "current": run.current,
        "version": run.version,
        "visited": list(run.visited),
        "error": said(run.error),
        "rejected": refusal and [refusal.event, refusal.node, said(refusal.reason)],
        "state": state,
    }


def raised(function, *arguments, **options):
    """The class of exception that the call raises, then its bases that are not private."""
    try:
        function(*arguments, **options)
    except BaseException as error:  # noqa: BLE001 - KeyboardInterrupt is a result too
        return kinds(type(error))
    return None


def kinds(error):
    ours = ("Busy", "IncompatibleRun", "RunExists", "StorageError", "UnknownRun")
    return [
        kind.__name__
        for kind in error.__mro__[:-2]
        if kind.__module__ == "builtins" or kind.__name__ in ours
    ]


def signature(function):
    """Each parameter's place and default. Those added later must have a default."""
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    optional = [p for p in named if p.default is not p.empty]
    return {
        "required": [p.name for p in named if p.default is p.empty],
        "places": {p.name: i for i, p in enumerate(named) if p.kind != p.KEYWORD_ONLY},
        "defaults": {p.name: p.default for p in optional if p.name != "state"},
    }


def gen(*words):
    """`python -m gen WORDS` in this process: its exit status and standard output."""
    arguments, sys.argv = sys.argv, ["gen", *map(str, words)]
    out, code = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), 0
    with redirect_stdout(out), redirect_stderr(io.StringIO()):
        try:
            runpy.run_module("gen", run_name="__main__")
        except SystemExit as end:
            code = end.code or 0
        finally:
            sys.argv = arguments
    out.seek(0)
    return code, out.read()


def report(cases):
    """Write what each case gives to the file that the first argument names."""
    path, results = sys.argv[1], {}
    logging.getLogger("gen").addHandler(logging.NullHandler())
    for name, case in cases.items():
        try:
            results[name] = case()
        except Exception:  # noqa: BLE001 - one broken case must not hide the others
            results[name] = {"crashed": traceback.format_exc()}
    with open(path, "w", encoding="utf-8") as file:
        json.dump(results, file)
