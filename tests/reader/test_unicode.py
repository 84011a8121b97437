"""The output does not depend on the interpreter's version of Unicode."""

import hashlib
import json
import re
import unicodedata

import pytest

from gen import characters
from gen.emit import emit
from gen.names import class_stem, identifier, printable
from tests.support import install, passed

EMOJI = "\U0001fae8"  # Unicode 15
LETTER = "\U00031350"  # Unicode 15
# The first two planes, and a sample of the others, which hold only long ranges.
CHARACTERS = "".join(map(chr, [*range(0x20000), *range(0x20000, 0x110000, 37)]))


def with_text(text):
    spec = {
        "doc": f"a {text}_{text}",
        "allow": {"no-failure-path": "not under test"},
        "state": {"word": {"type": f"Literal['{text}']", "default": text}},
        "start": f"a{text}",
        "nodes": {f"a{text}": {"terminal": "success"}},
    }
    return passed(json.dumps(spec | {"name": "g"}), file=f"{text}.json")


@pytest.mark.parametrize("new", [EMOJI, LETTER])
def test_a_newer_character_is_shown_as_a_symbol(new):
    verdicts = with_text(new)
    files = emit(verdicts)
    assert f'"""a {new}_{new}"""' in files["g.py"]
    assert "from %F0%" in files["g.py"].split("\n")[0]
    assert f"a {new}\\_{new}\n" in files["g.md"]
    assert f"`Literal['{new}']`" in files["g.md"]
    assert f"a#{ord(new)};<br/>" in files["g.mmd"]
    assert f"a{new}\\n" in files["g.dot"]
    module = install(verdicts)
    assert module.State().word == new and hasattr(module.Nodes, "a_")


def test_a_name_that_gen_makes_up_is_valid_on_the_oldest_python():
    assert identifier("注文・確認") == "注文_確認"
    assert identifier("a\u200db\U0001e030") == "a_b_"
    assert class_stem("ɤa_éa") == "ɤaÉa"


def test_every_character_is_treated_as_on_python_3_11():
    answers = [
        printable(CHARACTERS),
        characters.normalize("NFKC", CHARACTERS),
        characters.lower(CHARACTERS),
        characters.upper(CHARACTERS),
        characters.substitute(re.compile(r"[\w\s]+"), lambda _: "w", CHARACTERS),
        "".join(c for c in CHARACTERS if characters.is_identifier(f"_{c}")),
    ]
    digest = hashlib.sha256("".join(answers).encode("utf-8", "surrogatepass"))
    assert digest.hexdigest()[:16] == "c77a2df74c30c691"


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="needs Python 3.11")
def test_the_table_holds_what_unicode_14_leaves_unassigned():
    never_shown = re.compile("[\u2065\ufdd0-\ufdef\ufff0-\ufff8\U000e0000-\U000e0fff]")
    newer = [
        c
        for c in never_shown.sub("", CHARACTERS)
        if unicodedata.category(c) == "Cn" and ord(c) & 0xFFFF < 0xFFFE
    ]
    pairs = zip(CHARACTERS, characters.masked(CHARACTERS), strict=True)
    assert [c for c, mask in pairs if c != mask] == newer
