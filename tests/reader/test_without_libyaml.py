"""A spec reads the same where PyYAML was built without libyaml."""

import json
import sys

import pytest

from gen.emit.python.module import python
from gen.spec import document
from gen.spec.yaml_loader import PurePythonLoader
from tests.reader.test_files import AS_DATA, SAME
from tests.support import CAPSTONE, only_finding, passed, succeed, write


@pytest.fixture(autouse=True, params=[document.Loader, PurePythonLoader])
def loader(request, monkeypatch):
    monkeypatch.setattr(document, "Loader", request.param)


def test_every_form_gives_the_code_of_the_clean_file():
    forms = SAME | {
        "separators.json": json.dumps(AS_DATA, separators=("\t,\t", ":\t")),
        "tabs.yaml": CAPSTONE.replace(": ", ":\t").replace("}\n", "}\t# tab\n"),
    }
    clean = python(passed(CAPSTONE)[0].facts)
    for file, data in forms.items():
        assert python(passed(data, file=file)[0].facts) == clean, file


def with_doc(doc):
    return (
        f"{{kind: machine, start: a, nodes: {{a: {{terminal: success}}}},\ndoc: {doc}}}"
    )


@pytest.mark.parametrize(
    ("written", "doc"),
    [("a\tb", "a\tb"), ('"a\tb\\\tc"', "a\tb\tc"), ("Is it? Why?", "Is it? Why?")],
)
def test_text_keeps_its_tabs_and_question_marks(written, doc):
    assert passed(with_doc(written))[0].graph.doc == doc


@pytest.mark.parametrize("escape", [r"\U00110000", r"\UFFFFFFFF", r"\ud800"])
def test_an_escape_that_is_no_character_is_a_finding(escape):
    finding = only_finding(with_doc(f'"a{escape}"'))
    assert (finding.rule, finding.span.line) == ("syntax", 2)
    assert "invalid Unicode" in finding.message


def test_a_tab_still_cannot_indent_yaml():
    assert "a tab" in only_finding(b"nodes:\n\ta: b\n").message


def test_the_command_needs_no_libyaml(tmp_path):
    write(tmp_path, {"a.json": SAME["tabs.json"]})
    script = (
        "import sys; sys.modules['yaml._yaml'] = None; import yaml\n"
        "assert not yaml.__with_libyaml__\n"
        "from gen.cli import main; main(['check', 'a.json'])"
    )
    assert "0 errors" in succeed(sys.executable, "-c", script, cwd=tmp_path)
