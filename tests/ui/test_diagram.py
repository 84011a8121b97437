"""The SVG that the views share: true to the picture, steady under marks, and safe."""

import json
import threading
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from markupsafe import Markup, escape

from gen.emit.diagram import bundled, layout, overlays
from gen.emit.diagram.marks import Marks
from gen.emit.diagram.picture import draw
from gen.emit.diagram.shapes import Arrow, Box, Frame, Picture
from gen.names import printable
from gen.ui import diagram as module
from gen.ui import layouts
from gen.ui.diagram import diagram
from tests.support import ROOT, check

HOSTILE = [
    "<script>alert(1)</script>",
    "</svg><img src=x>",
    '"\' onclick="x',
    "&amp; &#60; &",
    "\\N \\G \\n \\l \\",
    "<<b>bold</b>>",
    "\u202eevil\x00\x1b\n\ufffe",
    "\ud800",
    "审核 Привет é",
]
SMALL = Picture(
    "small", [], [Box("n_a", ["a"], "work"), Box("n_b", ["b"], "work")], [], ""
)


def long_spec(stages):
    """Five nodes to a stage, and each stage has two ways to the last node."""
    nodes = {}
    for n in range(stages):
        nodes |= {
            f"fetch_{n}": {"next": f"review_{n}", "on_error": f"pause_{n}"},
            f"pause_{n}": {
                "limit": {"max": 3, "else": "failed"},
                "after": {"delay": "1m", "to": f"fetch_{n}"},
            },
            f"review_{n}": {
                "on": {"accept": f"store_{n}", "edit": f"mend_{n}", "reject": "failed"}
            },
            f"mend_{n}": {"next": f"store_{n}"},
            f"store_{n}": {"next": f"fetch_{n + 1}" if n + 1 < stages else "done"},
        }
    nodes |= {"done": {"terminal": "success"}, "failed": {"terminal": "failure"}}
    spec = {"name": "long", "start": "fetch_0", "on_error": "failed", "nodes": nodes}
    return json.dumps(spec)


def facts_of(spec):
    return check(spec)[0][0].facts


@pytest.fixture(scope="module")
def order():
    return facts_of((ROOT / "specs" / "order.yaml").read_text())


@pytest.fixture
def made(monkeypatch):
    """The pictures that are laid out, from an empty cache on."""
    made = []
    monkeypatch.setattr(module, "_LAYOUTS", layouts.Layouts())
    monkeypatch.setattr(layouts, "_PATIENCE", 60)
    monkeypatch.setattr(
        layouts, "lay_out", lambda x: made.append(x) or layout.lay_out(x)
    )
    return made


def parsed(drawing):
    return ElementTree.fromstring(str(escape(drawing)).replace(" data-soft", ""))


def having(svg, kind):
    return [x for x in svg.iter() if kind in x.get("class", "").split()]


def words(element):
    return [text.text for text in element.iter("text")]


def ends(arrow):
    return arrow.get("data-from"), arrow.get("data-to")


def test_every_box_and_arrow_is_drawn_with_its_words(order, made):
    picture = draw(order)
    svg = parsed(diagram(picture, {"n_finance": "/x?a&b", "g_unpaid": "/y"}.get))
    assert {x.get("id"): words(x) for x in having(svg, "box")} == {
        f"box-{box.id}": box.lines for box in picture.boxes
    }
    assert Counter((*ends(x), *words(x)) for x in having(svg, "arrow")) == Counter(
        (x.source, x.target, *x.lines) for x in picture.arrows
    )
    assert [(x.get("href"), x.get("aria-label")) for x in svg.iter("a")] == [
        ("/y", "unpaid"),
        ("/x?a&b", "finance, gate, gate sets finance_ok"),
    ]


def test_no_mark_lays_out_again_or_moves_a_box(order, made, monkeypatch):
    def places(svg):
        return {x.get("id"): x.find("rect").attrib for x in having(svg, "box")}

    monkeypatch.setattr(overlays, "_FAR", 10_000)
    plain = parsed(diagram(draw(order)))
    for name, edges in order.edges.items():
        marks = Marks("#00f", {name}, set(edges), ((name, "run is here"),))
        picture = draw(order, marks)
        svg = parsed(diagram(picture, selected=f"n_{name}"))
        assert places(svg) == places(plain)
        # An inherited edge has no arrow of its own until it is marked.
        assert Counter(map(ends, having(svg, "marked"))) == Counter(
            [(None, None), *((x.source, x.target) for x in picture.arrows if x.marked)]
        )
        assert [words(x) for x in having(svg, "tag")] == [["run is here"]]
        current = svg.findall(".//*[@aria-current]")
        assert [x.get("id") for x in current] == [f"box-n_{name}"]
    assert len(made) == 1


def test_what_marks_add_covers_no_other_box(order, made):
    plain = layout.lay_out(draw(order))
    boxes = {box.id: plain.parts[box.id].bounds for box in plain.picture.boxes}
    for id in boxes:
        room = overlays.tag(plain, id, ["gate-bypass"]).bounds
        assert [x for x in boxes if room.overlaps(boxes[x])] == [id]
    arrow = Arrow("n_awaiting_payment", "n_release", ("abandon",), marked=True)
    (_, head), _, label, at = overlays.detour(plain, arrow)
    assert not any(map(layout.room_for(label, at).overlaps, boxes.values()))
    tip = layout.bounds_of([head])
    near = layout.Rect(tip.left - 1, tip.top - 1, tip.right + 1, tip.bottom + 1)
    assert [x for x in boxes if near.overlaps(boxes[x])] == ["n_release"]


def test_a_groups_event_that_was_taken_is_a_tag_on_its_node(made):
    facts = facts_of("""
        kind: machine
        state: {n: {type: int, default: 0}}
        start: inside
        nodes:
          group:
            on: {one: {set: {n: 1}}, two: {set: {n: 2}}}
            nodes: {inside: {on: {go: done}}}
          done: {terminal: success}
        """)
    first = next(edge for edge in facts.edges["inside"] if edge.stays)
    svg = parsed(diagram(draw(facts, Marks(edges={first}))))
    assert [words(x) for x in having(svg, "tag")] == [["stays on one", "set n = 1"]]


def test_of_two_arrows_that_are_alike_only_one_is_marked(made):
    arrows = [Arrow("n_a", "n_b"), Arrow("n_a", "n_b", marked=True)]
    svg = parsed(diagram(SMALL._replace(arrows=arrows)))
    assert [x.get("class") for x in having(svg, "arrow")] == ["arrow", "arrow marked"]


def test_text_stays_text(made):
    boxes = [Box(f"n_{i}", [x, x], "work", within="g") for i, x in enumerate(HOSTILE)]
    arrows = [Arrow(a.id, b.id, (a.lines[0],)) for a, b in pairwise(boxes)]
    boxes.append(Box("n_long", ["x" * 5000] * 100, "gate"))
    frames = [Frame("g", HOSTILE[0], "called")]
    svg = parsed(
        diagram(
            Picture("".join(HOSTILE), frames, boxes, arrows, ""), lambda _: HOSTILE[2]
        )
    )
    shown = [printable(text) for text in HOSTILE]
    *short, long = map(words, having(svg, "box"))
    assert short == [[text, text] for text in shown]
    assert [words(x)[0] for x in having(svg, "arrow")] == shown[:-1]
    assert (long[0], long[-1]) == ("x" * 63 + "…", "and 41 more lines")
    assert {x.tag for x in svg.iter()} == {
        "svg",
        "g",
        "a",
        "rect",
        "path",
        "polygon",
        "text",
    }
    assert not [x for x in svg.iter() if {"style", "onclick", "fill"} & {*x.attrib}]


def test_a_long_arrow_is_cut_in_two_and_none_is_lost(made):
    facts = facts_of(long_spec(40))
    rejected = [x for x in facts.edges["review_0"] if x.to.name == "failed"]
    picture = draw(facts, Marks(edges=rejected))
    svg = parsed(diagram(picture))
    cuts = {x.get("id")[4:]: x for x in svg.iterfind(".//*[@data-role='connector']")}
    whole = Counter(
        (source, cuts[target].get("data-leads-to")[4:] if target in cuts else target)
        for source, target in map(ends, having(svg, "arrow"))
        if source not in cuts
    )
    assert whole == Counter((x.source, x.target) for x in picture.arrows)
    leaving, arriving = (x for x in cuts.values() if "marked" in x.get("class"))
    assert words(leaving) == ["to failed"]
    assert " ".join(words(arriving)).startswith("from pause_0, review_0, pause_1")
    failure = [x for x in facts.edges["store_2"] if x.is_failure]
    svg = parsed(diagram(draw(facts, Marks(edges=failure))))
    tags = [words(x) for x in having(svg, "tag")]
    assert tags == [["on error", "to failed"], ["from store_2"]] and len(made) == 1


def test_one_label_does_not_cover_another():
    label = layout.label_of(["on error"])
    parts = {
        id: layout.Placed((), None, label, (x, 90)) for id, x in zip("abc", (0, 9, 99))
    }
    layout._part_labels(parts, [], [*parts])
    assert [x.label_at for x in parts.values()] == [(0, 90), (9, 106), (99, 90)]


def test_a_slow_layout_holds_up_no_page_and_comes_later(made, monkeypatch):
    go, slow = threading.Event(), SMALL._replace(name="slow")
    ready = layout.lay_out(SMALL)
    monkeypatch.setattr(
        layouts, "lay_out", lambda x: (x.name != "slow" or go.wait()) and ready
    )
    with monkeypatch.context() as patch:
        patch.setattr(layouts, "_PATIENCE", 0)
        kept = diagram(slow)
    assert "Laying out" in Markup("{}").format(kept) and "Laying out" in escape(kept)
    assert "<svg" in diagram(SMALL)
    go.set()
    next(iter(module._LAYOUTS._kept.values()))[0].result()
    assert "<svg" in escape(kept)


def test_only_the_latest_layouts_are_kept(made, monkeypatch):
    monkeypatch.setattr(layouts, "_MOST_KEPT", 2)
    monkeypatch.setattr(layouts, "lay_out", lambda x: made.append(x.name))
    for name in "abacab":
        module._LAYOUTS.get(SMALL._replace(name=name))
    assert made == [*"abcb"]


@pytest.mark.parametrize(
    "owner, name, value, why",
    [
        (layout, "MOST_BOXES", 1, "It has 2 boxes, and a page shows up to 1."),
        (layout, "MOST_SECONDS", 0.001, "Graphviz did not finish in 0.001 seconds."),
        (bundled, "_PROGRAM", "import os; os.kill(os.getpid(), 9)", "Graphviz crashed"),
        (bundled, "_PROGRAM", "raise ValueError('<no>')", "failed: ValueError: &lt;no"),
        (bundled, "_PROGRAM", "print('<svg/>')", "Graphviz left out a part of it."),
        (bundled, "_PROGRAM", "print('<svg')", "Graphviz left out a part of it."),
    ],
)
def test_what_cannot_be_drawn_says_why_and_lists_its_nodes(
    made, monkeypatch, owner, name, value, why
):
    monkeypatch.setattr(owner, name, value)
    for _ in range(2):
        text = diagram(SMALL, lambda id: f"/{id}")
        assert why in text and 'href="/n_b"' in text
    assert len(made) == 1
