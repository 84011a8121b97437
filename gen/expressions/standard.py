"""What an expression may do with dates, times, `UUID` and `bytes`."""

import ast

from gen.model import datatypes as t

_MOMENTS = (t.DATETIME, t.DATE)
_SPAN = t.TIMEDELTA
ARITHMETIC: dict[tuple[t.Type, type[ast.operator], t.Type], t.Type] = {
    **{(x, op, _SPAN): x for x in (*_MOMENTS, _SPAN) for op in (ast.Add, ast.Sub)},
    **{(_SPAN, ast.Add, x): x for x in _MOMENTS},
    **{(x, ast.Sub, x): _SPAN for x in _MOMENTS},
    **{(_SPAN, op, x): _SPAN for x in (t.INT, t.FLOAT) for op in (ast.Mult, ast.Div)},
    **{(x, ast.Mult, _SPAN): _SPAN for x in (t.INT, t.FLOAT)},
    (_SPAN, ast.FloorDiv, t.INT): _SPAN,
    (_SPAN, ast.Div, _SPAN): t.FLOAT,
    (_SPAN, ast.FloorDiv, _SPAN): t.INT,
    (_SPAN, ast.Mod, _SPAN): _SPAN,
    (t.BYTES, ast.Add, t.BYTES): t.BYTES,
}

_DAY = dict.fromkeys(("year", "month", "day"), t.INT)
_CLOCK = dict.fromkeys(("hour", "minute", "second", "microsecond", "fold"), t.INT)
ATTRIBUTES: dict[t.Type, dict[str, t.Type]] = {
    t.DATETIME: {**_DAY, **_CLOCK, "tzinfo": t.UNKNOWN},
    t.DATE: {**_DAY},
    t.TIME: {**_CLOCK, "tzinfo": t.UNKNOWN},
    t.TIMEDELTA: dict.fromkeys(("days", "seconds", "microseconds"), t.INT),
    t.UUID: {"hex": t.STR, "int": t.INT, "version": t.optional(t.INT)},
}
