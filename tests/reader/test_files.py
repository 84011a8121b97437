"""Specs as people and their tools save them."""

import json
import sys

import pytest
import yaml

from gen.cli.printers import print_findings
from gen.emit.python.module import python
from tests.support import (
    CAPSTONE,
    RETRIEVAL,
    build,
    edit,
    only_finding,
    passed,
    rules,
    succeed,
    write,
)

AS_DATA = yaml.safe_load(CAPSTONE.replace("    on:", '    "on":'))
ANCHORED = edit(
    CAPSTONE,
    *("state:", "x-shared:\n  flag: &flag {type: bool, default: false}\n\nstate:"),
    *("approved: {type: bool, default: false}", "approved: *flag"),
    *("published: {type: bool, default: false}", "published: {<<: *flag}"),
    *(
        "attempts: {type: int, default: 0}",
        "attempts: {type: int, <<: [*flag], default: 0}",
    ),
)
BOM = "\ufeff"
ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
SAME = {
    **{
        f"{encoding}-{len(mark)}-marks.yaml": f"{mark}{CAPSTONE}# é😀".encode(encoding)
        for encoding in ENCODINGS
        for mark in ("", BOM, BOM * 2)
    },
    "crlf.yaml": CAPSTONE.replace("\n", "\r\n").encode(),
    "cr.yaml": CAPSTONE.replace("\n", "\r").encode(),
    "comments.yml": CAPSTONE.replace("\n", "  # é\n").encode(),
    "markers.yaml": f"%YAML 1.1\n---\n{CAPSTONE}...\n---\n".encode(),
    "anchors.yaml": ANCHORED.encode(),
    "schema.yaml": f"$schema: gen.schema.json\n{CAPSTONE}".encode(),
    "single.yaml": CAPSTONE.replace("[draft]", "draft")
    .replace("[findings]", "findings")
    .encode(),
    "implied.yaml": CAPSTONE.replace("{type: bool, default: false}", "bool").encode(),
    "tabs.json": json.dumps(AS_DATA, indent="\t").encode(),
    "minified.json": json.dumps(AS_DATA, separators=(",", ":")).encode("utf-16"),
}


@pytest.mark.parametrize("file", SAME)
def test_every_form_gives_the_code_of_the_clean_file(file):
    assert python(passed(SAME[file], file=file)[0].facts) == python(
        passed(CAPSTONE)[0].facts
    )


@pytest.mark.parametrize("ascii", [True, False])
def test_json_text_that_yaml_would_misread(ascii):
    doc = "a😀 \\ud83d\\ude00 / \x7f\x85\u2028 b"
    text = json.dumps(AS_DATA | {"doc": doc}, ensure_ascii=ascii)
    assert passed(text.encode(), file="a.json")[0].graph.doc == doc


def test_names_that_yaml_would_turn_into_something_else():
    names = ["on", "no", "1", "010", "1:30", "null", "1.50", "审核"]
    rows = "".join(
        f"  {a}:\n    on:\n      {a}: {b}\n" for a, b in zip(names, names[1:] + ["~"])
    )
    module = build(
        f"kind: machine\nstart: on\nnodes:\n{rows}  ~: {{terminal: success}}\n"
    )
    run = module.start()
    for name in names:
        run = module.step(run, name)
    assert run.visited == (*names, "~")


def test_a_folder_with_spaces_and_accents(gen, tmp_path):
    write(
        tmp_path,
        {
            "mes spécs/sous dossier/retrieval.yaml": RETRIEVAL,
            "specs/retrieval.yaml": RETRIEVAL,
        },
    )
    assert gen("build", "mes spécs", "-o", "dé part").code == 0
    assert gen("build", "--check", "-o", "dé part").code == 0


@pytest.mark.parametrize(
    ("data", "rule", "words", "line"),
    [
        (edit(RETRIEVAL, "  idle:", "\tidle:"), "syntax", "tab", 5),
        (RETRIEVAL + "start: done\n", "duplicate-key", "`start` appears twice", 14),
        ("", "syntax", "empty", 1),
        ('// a\n{\n  "start": "a"\n}', "syntax", "`//`", 1),
        ('{\n  "doc": "",\n  /* a */\n  "start": "a"\n}', "syntax", "`/*`", 3),
        (f"```yaml\n{RETRIEVAL}```\n", "syntax", "Markdown fence", 1),
        (edit(RETRIEVAL, "name: ", "name:\xa0"), "syntax", "looks like a space", 1),
        (
            edit(RETRIEVAL, "start: idle", "start: ｉｄｌｅ"),
            "unknown-node",
            "`idle`",
            3,
        ),
        ("# nothing\n", "syntax", "empty", 1),
        (f"{RETRIEVAL}---\n{RETRIEVAL}", "syntax", "more than one", 15),
        ("- a\n", "bad-value", "a list", 1),
        (RETRIEVAL.encode() + b"doc: caf\xe9\n", "syntax", "UTF-8", 14),
        (RETRIEVAL + "doc: a\x00b\n", "syntax", "U+0000", 14),
        (RETRIEVAL + "doc: !!python/name:os.system x\n", "syntax", "tag", 14),
        (RETRIEVAL + "doc: *gone\n", "syntax", "alias", 14),
        (RETRIEVAL + "? [a]\n: b\n", "syntax", "key", 14),
        (
            RETRIEVAL + "state: {a: {type: list[str]}}\n",
            "syntax",
            'quote it: "list[str]"',
            14,
        ),
        (
            edit(RETRIEVAL, "    on: {ask", "    true: {ask"),
            "unknown-key",
            "YAML 1.1",
            6,
        ),
        (
            edit(RETRIEVAL, "name: retrieval", "name: my-graph"),
            "bad-name",
            "my_graph",
            1,
        ),
        (edit(RETRIEVAL, "name: retrieval", "name: class"), "bad-name", "module", 1),
        (edit(RETRIEVAL, "name: retrieval", "name: _runtime"), "bad-name", "module", 1),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_a_file_that_cannot_be_read_names_its_cause_and_place(data, rule, words, line):
    finding = only_finding(data if isinstance(data, bytes) else data.encode())
    assert (finding.rule, finding.span.line) == (rule, line)
    assert words in finding.message + finding.help


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("mark", ["", BOM])
@pytest.mark.parametrize(("before", "place"), [("a: é", (1, 5)), ("a:\r\n é", (2, 3))])
def test_invalid_bytes_are_pointed_at(encoding, mark, before, place):
    data = f"{mark}{before}\udc00 b\n".encode(encoding, "surrogatepass")
    finding = only_finding(data)
    assert (finding.rule, finding.span[:2]) == ("syntax", place)
    assert f"not valid {encoding.upper()} text" in finding.message


@pytest.mark.parametrize(
    ("text", "columns"),
    [("审核", 4), ("e\u0301", 1), ("กิ", 1), ("❤\ufe0f", 2), ("\U0001fae8", 2)],
)
def test_the_marks_stand_under_the_fault(text, columns, capsys):
    rest = "kind: machine, nodes: {a: {terminal: success}}"
    print_findings([only_finding(f"{{doc: {text}, start: b, {rest}}}")])
    [marks] = [line for line in capsys.readouterr().out.split("\n") if "^" in line]
    assert marks.index("^") == len(" 1 | {doc: , start: ") + columns


def test_a_table_lines_up_after_wide_text(gen, tmp_path):
    write(tmp_path, {"specs/retrieval.yaml": RETRIEVAL})
    assert gen("build").code == 0
    for id in ("审核审核", "a"):
        options = ("--db", "runs.db", "--id", id)
        assert gen("run", "specs/retrieval.yaml", *options, process=True).code == 0
    _, narrow, wide = gen("runs", "list").out.splitlines()
    assert narrow.index("retrieval") == wide.index("retrieval") + 4


def test_the_default_name_is_the_files_stem():
    nameless = edit(RETRIEVAL, "name: retrieval\n", "")
    assert passed(nameless, file="specs/other.yml")[0].graph.name == "other"
    assert rules(nameless, file="2 things.yaml") == ["bad-name"]


@pytest.mark.parametrize("name", ["aux", "CON", "Nul", "prn", "com1", "lpt9"])
def test_a_name_that_windows_reserves_is_a_warning(name):
    nameless = edit(RETRIEVAL, "name: retrieval\n", "")
    for spec, file in (nameless, f"{name}.yaml"), (
        f"name: {name}\n{nameless}",
        "a.yml",
    ):
        [finding] = passed(spec, file=file)[0].findings
        assert (finding.rule, finding.severity) == ("reserved-name", "warning")
        assert f"`{name}.py`" in finding.message
    assert rules(nameless, file=f"{name}0.yaml") == []


def laughs():
    lines = [f"x-{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)]
    return "x-0: &a0 x\n" + "".join(lines)


HUGE = {
    "bytes": lambda: "#" * 9_000_000,
    "nesting": lambda: "x-a: " + "[" * 1_000_000,
    "nesting by alias": lambda: "x-0: &a0 x\n"
    + "".join(f"x-{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 99)),
    "aliases": laughs,
    "aliased text": lambda: f"x-a: &a {'x' * 1_000_000}\nx-b: [{'*a, ' * 99}]",
    "values": lambda: "x-a: [" + "a," * 3_000_000 + "]",
    "nodes": lambda: "start: n0\nnodes:\n"
    + "".join(f"  n{i}: {{next: n0}}\n" for i in range(25_001)),
    "edges": lambda: "start: n0\non:\n"
    + "".join(f"  e{i}: n0\n" for i in range(3000))
    + "nodes:\n"
    + "".join(f"  n{i}: {{on: {{}}}}\n" for i in range(3000)),
    "type": lambda: RETRIEVAL + f"state:\n  a: {'list[' * 99}int{']' * 99}",
    "condition": lambda: edit(
        RETRIEVAL, "ask: retrieving", f"ask: {{to: retrieving, when: {'-' * 3000}1}}"
    ),
}


@pytest.mark.parametrize("what", HUGE)
def test_past_a_limit_a_spec_is_too_large_within_500_mb(what, tmp_path):
    write(tmp_path, {"a.yaml": HUGE[what]()})
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (500 << 20,) * 2)\n"
        "from pathlib import Path; from gen.project.specs import load\n"
        "print(*(f.rule for f in load([Path('a.yaml')]).findings))"
    )
    assert succeed(sys.executable, "-c", script, cwd=tmp_path) == "too-large\n"
