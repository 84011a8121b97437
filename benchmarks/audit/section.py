"""The section on `gen audit` in the page of figures."""

from importlib.metadata import version

from benchmarks import rendering
from benchmarks.audit import comparison, repository, running


def measure() -> str:
    return rendering.render(
        "audit/section.md.jinja",
        versions={x: version(x) for x in ("langgraph", "gebra", "agentproofx")},
        tools=comparison.TOOLS,
        groups=comparison.compare(),
        steps=running.STEPS,
        files=repository.FILES,
        timings=repository.measure(),
        machine=rendering.machine(),
    )
