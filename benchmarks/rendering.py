"""Filling in the templates of the page of figures."""

import os
import platform

import jinja2

from benchmarks.building import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.{1 if value >= 2 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{number(seconds * 1e6)} µs"
    if seconds < 10:
        return f"{number(seconds * 1e3)} ms"
    return f"{seconds:.1f} s"


def size(count: float) -> str:
    return f"{number(count / 1e3)} kB"


def machine() -> str:
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return (
        f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores, {python}"
    )


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters.update(number=number, duration=duration, size=size)
    text = (ROOT / "benchmarks" / template).read_text("utf-8")
    return environment.from_string(text).render(values).rstrip()
