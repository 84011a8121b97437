"""A picture as SVG for a page. `templates/ui/diagram.html.jinja` has the pane round it."""

import threading
from collections.abc import Callable
from functools import lru_cache
from xml.etree import ElementTree

import pygraphviz
from markupsafe import Markup

from gen.emit.diagram.dot import dot
from gen.emit.diagram.shapes import Picture

Link = Callable[[str], str | None]
_LOCK = threading.Lock()


def diagram(
    picture: Picture, link: Link | None = None, selected: str | None = None
) -> Markup:
    """`link` gives the address, if any, for the id of a box or a frame.

    `selected` is the id of the box that is selected, or where a run or a walk is.
    A box's element has the id `box-ID`, and `aria-current` if it is selected.
    """
    root = ElementTree.fromstring(_laid_out(dot(picture)))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for group in root.findall(".//g[@class='node']"):
        id = group.findtext("title", "")
        group.set("id", f"box-{id}")
        if id == selected:
            group.set("aria-current", "true")
        if address := link and link(id):
            group.tag = "a"
            group.attrib |= {"href": address, "data-soft": ""}
    root.attrib = {"viewBox": root.attrib["viewBox"]}
    return Markup(ElementTree.tostring(root, "unicode"))


@lru_cache(32)
def _laid_out(source: str) -> bytes:
    with _LOCK:
        return bytes(pygraphviz.AGraph(string=source).draw(format="svg", prog="dot"))
