"""The chart on the page of figures."""

from collections.abc import Callable, Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.targets import Costs


def draw(
    times: Costs, titles: Mapping[str, str], label: Callable[[float], str], path: Path
) -> None:
    figure = Figure(figsize=(7.5, 1.6 * len(titles)), layout="constrained")
    panels = figure.subplots(len(titles), sharex=True)
    for panel, (work, title) in zip(panels, titles.items()):
        names = sorted(times[work], key=times[work].__getitem__, reverse=True)
        for row, name in enumerate(names):
            seconds = times[work][name]
            colour = "#1f6feb" if name == "gen" else "#8c959f"
            panel.plot(seconds * 1e6, row, "o", color=colour, markersize=9)
            where = {"xytext": (9, -3.5), "textcoords": "offset points"}
            panel.annotate(label(seconds), (seconds * 1e6, row), **where)
        panel.set_yticks(range(len(names)), names)
        panel.set(xscale="log", xlim=(0.1, 30_000), ylim=(-0.6, len(names) - 0.4))
        panel.set_title(title, loc="left", fontsize=10, fontweight="bold")
        panel.grid(axis="x", color="#eaeef2")
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("microseconds, on a log scale; further left is faster")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
