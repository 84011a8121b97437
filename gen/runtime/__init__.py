"""The behaviour that all generated graphs share. Only generated code imports it."""

from typing import TYPE_CHECKING

from .contract import (
    Busy,
    Command,
    DidNotHappen,
    IncompatibleRun,
    MaybeAsync,
    Replace,
    RunExists,
    StorageError,
    UnknownRun,
)
from .execute.hooks import Context, Options, context
from .lazy import lazy_function, lazy_runners
from .machine import records
from .machine.clocks import Now
from .machine.graph import Graph, Terminal
from .machine.tables import (
    After,
    Assign,
    Body,
    Call,
    Each,
    Edge,
    Gate,
    Irreversible,
    Limit,
    Migration,
    Rule,
)
from .readonly import ReadOnlyDict, ReadOnlyList
from .run import Run, Wait
from .values.kinds import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    STR,
    DictOf,
    Kind,
    ListOf,
    OneOf,
    Optional,
)
from .values.record_kind import Record
from .values.schema import Field

if TYPE_CHECKING:
    from .api import (
        advance,
        advance_async,
        dumps,
        events,
        is_event,
        loads,
        resolve,
        start,
        step,
        stream,
        stream_async,
        tick,
    )
else:
    advance = lazy_function("advance")
    advance_async = lazy_function("advance_async")
    dumps = lazy_function("dumps")
    events = lazy_function("events")
    is_event = lazy_function("is_event")
    loads = lazy_function("loads")
    resolve = lazy_function("resolve")
    start = lazy_function("start")
    step = lazy_function("step")
    stream = lazy_function("stream")
    stream_async = lazy_function("stream_async")
    tick = lazy_function("tick")

__all__ = [
    "ANY",
    "BOOL",
    "FLOAT",
    "INT",
    "STR",
    "After",
    "Assign",
    "Body",
    "Busy",
    "Call",
    "Command",
    "Context",
    "DictOf",
    "DidNotHappen",
    "Each",
    "Edge",
    "Field",
    "Gate",
    "Graph",
    "IncompatibleRun",
    "Irreversible",
    "Kind",
    "Limit",
    "ListOf",
    "MaybeAsync",
    "Migration",
    "Now",
    "OneOf",
    "Optional",
    "Options",
    "ReadOnlyDict",
    "ReadOnlyList",
    "Record",
    "Replace",
    "Rule",
    "Run",
    "RunExists",
    "StorageError",
    "Terminal",
    "UnknownRun",
    "Wait",
    "advance",
    "advance_async",
    "context",
    "dumps",
    "events",
    "is_event",
    "lazy_runners",
    "loads",
    "records",
    "resolve",
    "start",
    "step",
    "stream",
    "stream_async",
    "tick",
]
