"""The report for a pull request, read back by a Markdown parser and the real Mermaid."""

import json
from itertools import pairwise

from markdown_it import MarkdownIt

from gen.diff.report import as_markdown
from tests.diff.support import PAY, compared
from tests.diff.test_meaning import AGENT, ORDER
from tests.output.test_diagrams import NAMES, read_mermaid
from tests.support import edit


def tokens(old, new):
    return MarkdownIt("commonmark").parse(as_markdown(compared(old, new), "HEAD"))


def diagrams(old, new):
    return [token.content for token in tokens(old, new) if token.type == "fence"]


def machine(names, **keys):
    nodes = {a: {"on": {a: b}} for a, b in pairwise(names)}
    nodes[names[-1]] = {"terminal": "success"}
    return json.dumps({"kind": "machine", "start": names[0], "nodes": nodes} | keys)


def test_the_diagram_marks_what_came_went_and_changed():
    new = edit(
        PAY.replace("ask", "check"),
        *("  check:", "  check:\n    was: ask"),
        *("max: 2", "max: 3"),
        *("approve: hold", "approve: send"),
        *("  hold:\n    after: {delay: 1h, to: send}\n", ""),
        *("next: done", "next: tell\n  tell: {next: done}"),
    )
    chain = [f"n{i}" for i in range(300)]
    texts = diagrams(PAY, new)
    texts += diagrams(machine(chain), machine([*chain[:150], "x", *chain[150:]]))
    texts += diagrams(
        ORDER, edit(ORDER, "14d", "7d", "abandon: release", "quit: release")
    )
    texts += diagrams(AGENT, [x.replace("tools", "acts") for x in AGENT])
    small, large, grouped, calling = read_mermaid(texts)

    nodes, edges, seen = small
    marks = {x[0]: x[-1] for x in nodes.values() if x[-1].startswith("(")}
    assert marks == {
        "draft": "(changed)",
        "check": "(was ask)",
        "tell": "(new)",
        "hold": "(removed)",
    }
    coloured = {
        x for x, y in zip(edges, seen["edges"]) if "stroke" in "".join(y["style"] or ())
    }
    assert coloured == {
        ("n_check", "n_send", "approve (new)"),
        ("n_send", "n_tell", "(new)"),
        ("n_tell", "n_done", "(new)"),
        ("n_check", "n_hold", "approve (removed)"),
        ("n_hold", "n_send", "after 1h (removed)"),
        ("n_send", "n_done", "(removed)"),
    }
    assert set(large[0]) == {"n_n148", "n_n149", "n_x", "n_n150", "n_n151"}
    assert grouped[0]["g_unpaid"] == ["unpaid (changed)"]
    assert ("n_dunning", "n_release", "quit (new)") in grouped[1]
    assert calling[0]["n_acts"][-1] == "(was tools)"


def test_a_specs_text_stays_text():
    names = [
        *NAMES,
        "```",
        "@team",
        "[a](http://example.invalid)",
        "<img src=x>",
        "a\nb",
    ]
    waiver = {"allow": {"unreachable": "<b>*so*</b>\n# yes"}}
    texts = []
    for at in range(0, len(names), 5):
        some = names[at : at + 5]
        old, new = machine(["0", "9"]), machine(["0", *some, "9"], **waiver)
        for pair in ((old, new), (new, old), (new, new.replace('"terminal"', '"<i>"'))):
            read = tokens(*pair)
            inline = [x for token in read for x in token.children or ()]
            assert not {x.type for x in read + inline} & {"html_block", "html_inline"}
            assert not {x.type for x in inline} & {"link_open", "image"}
            assert sum(x.type == "heading_open" for x in read) == 2
        code = {
            x.content
            for y in tokens(old, new)
            for x in y.children or ()
            if x.markup[:1] == "`"
        }
        assert {name.replace("\n", " ") for name in some} <= code
        texts += diagrams(new, old)
    labels = {
        lines[0] for nodes, _, _ in read_mermaid(texts) for lines in nodes.values()
    }
    assert set(names[:-1]) <= labels
