"""The parts that a diagram is made of, whatever its format, and their colours."""

from typing import NamedTuple


class Style(NamedTuple):
    """Dark text on an opaque light fill reads the same on a light or a dark page."""

    fill: str
    stroke: str


TEXT = "#1f2328"
STYLES = {
    "begin": Style("#57606a", "#afb8c1"),
    "work": Style("#eef2f6", "#57606a"),
    "choice": Style("#ffffff", "#57606a"),
    "assigns": Style("#ffffff", "#57606a"),
    "waiting": Style("#ddf4ff", "#0969da"),
    "gate": Style("#fff8c5", "#9a6700"),
    "irreversible": Style("#fbefff", "#8250df"),
    "success": Style("#dafbe1", "#1a7f37"),
    "failure": Style("#ffebe9", "#cf222e"),
    "remark": Style("#ffffff", "#cf222e"),
    "any_wait": Style("#ffffff", "#0969da"),
    "note": Style("#ffffff", "#8c959f"),
    "connector": Style("#ffffff", "#8c959f"),
    "group": Style("#f6f8fa", "#8c959f"),
    "called": Style("#ffffff", "#8c959f"),
}
# What a shape means: for a page's legend, and for those who cannot see it.
MEANINGS = {
    "work": "step",
    "assigns": "sets state",
    "choice": "choice",
    "waiting": "wait",
    "gate": "gate",
    "irreversible": "irreversible",
    "success": "success",
    "failure": "failure",
}


class Frame(NamedTuple):
    """A box around boxes: a group, or a called graph."""

    id: str
    title: str
    role: str  # a key of STYLES
    within: str | None = None  # the id of the frame around it


class Box(NamedTuple):
    id: str
    lines: list[str]
    role: str
    marked: bool = False
    within: str | None = None

    @property
    def is_node(self) -> bool:
        return self.role not in ("begin", "remark", "any_wait", "note", "connector")


class Arrow(NamedTuple):
    source: str
    target: str  # the id of a box, or for a `call` of a frame
    lines: tuple[str, ...] = ()
    kind: str = "next"  # an edge's kind, `approve`, `call`, or LangGraph's `routed`
    marked: bool = False


class Picture(NamedTuple):
    name: str
    frames: list[Frame]  # each before those in it
    boxes: list[Box]
    arrows: list[Arrow]
    mark_colour: str
    # Marks can add lines and arrows. A page lays this out, so that they move nothing.
    unmarked: "Picture | None" = None
