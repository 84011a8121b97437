"""Every code block of the manual, run in order in a folder of its page's own.

- `console`: each command runs, and prints what is shown; `...` stands for anything.
- `sh`: one script, less the lines that `.ci/run` itself runs.
- `pycon`: the page's blocks are one doctest, run last.
- A block that starts `# PATH` is that file: written if it is new, or else quoted from it.
  A new file must be used: another block names it, or a later command takes its folder.
- `mermaid`: quoted from the generated diagram.

The blocks of rules.md are run from their source, by `tests/checker/test_explanations.py`
and `tests/audit/test_command.py`.
"""

import doctest
import re
import shutil
import sys

import pytest
from markdown_it import MarkdownIt

from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import AUDITED, SPEC_RULES
from tests import file_list
from tests.support import DATA, ROOT, fork_gen, need, run, succeed, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
IN_THE_CHECKOUT = (
    "README",
    "api",
    "architecture",
    "cli",
    "examples",
    "serving",
    "temporal",
)
CHECKOUT = ("gen", "templates", "specs", "generated", "examples")
PLAIN_GEN = re.compile(
    r"(gen [\w ./=,:-]+)(?: < /dev/null *)?(?: # .*)?"
)  # needs no shell
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run_console(text, folder, env):
    before, *entries = re.split(r"^\$ ", text, flags=re.MULTILINE)
    assert entries and not before, f"no command prints this:\n{before}"
    for entry in entries:
        command, _, shown = entry.partition("\n")
        if command.startswith("cd ") and not shown:
            folder /= command[3:]
            continue
        status = re.search(r"# exits (\d)", command)
        if not env and (plain := PLAIN_GEN.fullmatch(command)):
            result = fork_gen(plain[1].split(), folder, errors_to="out")
        else:
            result = run("bash", "-c", f"exec 2>&1; {command}", cwd=folder, env=env)
        report = f"$ {command}\n{result.stdout}"
        assert result.returncode == (int(status[1]) if status else 0), report
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, result.stdout, flags), report
    return folder


def run_script(text, folder):
    in_ci = re.findall(r"^make \w+", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    lines = [x for x in text.split("\n") if x.split("#")[0].strip() not in in_ci]
    succeed("bash", "-ec", "\n".join(lines), cwd=folder)


def is_used(path, earlier, later):
    """By a block that names it, or by a later command that takes a whole folder."""
    command = "audit" if path.suffix == ".py" else "(build|check)"
    return re.search(rf"\b{path.stem}\b", earlier + later) or re.search(
        rf"^\$ gen {command}( {path.parent.name}/?)?( +[-#].*)?$", later, re.MULTILINE
    )


def place_file(text, folder, earlier, later):
    named = re.match(r"# (\S+\.\w+)\n", text)
    assert named, f"nothing runs this block:\n{text}"
    if not (path := folder / named[1]).exists():
        assert is_used(path, earlier, later), f"nothing uses {named[1]}"
        write(folder, {named[1]: text})
    assert text[named.end() :] in path.read_text()


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.stem != "rules" and "```" in p.read_text()],
    ids=lambda page: page.stem,
)
def test_every_block_runs(page, tmp_path, request):
    folder, env, sessions = tmp_path / "page", {}, []
    folder.mkdir()
    if page.stem in IN_THE_CHECKOUT:
        for name in CHECKOUT:
            shutil.copytree(ROOT / name, folder / name)
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, folder)
    if page.stem == "temporal":
        env["TEMPORAL_ADDRESS"] = request.getfixturevalue("temporal_server").address
    if page.stem == "postgres":
        env["DATABASE_URL"] = request.getfixturevalue("url")
    if page.stem == "cli":
        need("dot")
    if page.stem == "upgrading":  # a project that the last release built and ran
        shutil.unpack_archive(DATA / "release1/output.zip", folder)
        shutil.copy(DATA / "format1/capstone.yaml", folder / "specs")
        shutil.copy(DATA / "format1/fan.yaml", folder / "specs")
        shutil.copy(DATA / "format1/runs.sqlite", folder / "runs.db")
    blocks = FENCE.findall(page.read_text())
    texts = [text for _, text in blocks]
    for i, (language, text) in enumerate(blocks):
        if language == "console":
            folder = run_console(text, folder, env)
        elif language == "sh":
            run_script(text, folder)
        elif language == "pycon":
            assert text.startswith(">>> ") and "doctest:" not in text, text
            sessions.append(text)
        elif language == "mermaid":
            assert any(text in p.read_text() for p in folder.glob("generated/*.mmd"))
        else:
            place_file(text, folder, "".join(texts[:i]), "".join(texts[i + 1 :]))
    write(folder, {"session.txt": "\n".join(sessions)})
    options = ("-o", "ELLIPSIS", "-o", "NORMALIZE_WHITESPACE")
    succeed(sys.executable, "-m", "doctest", *options, "session.txt", cwd=folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_block_hides_by_an_indent_or_another_fence(page):
    text = page.read_text()
    tokens = MarkdownIt().parse(text)
    shown = [(x.info, x.content) for x in tokens if x.type in ("fence", "code_block")]
    assert shown == FENCE.findall(text)


def test_the_rules_page_has_only_blocks_that_the_rules_own_tests_run():
    tested = [
        block
        for language, rules in (("yaml", SPEC_RULES), ("python", AUDITED))
        for rule in rules
        for block in FENCE.findall(explanation(rule))
        if block[0] == language
    ]
    assert sorted(FENCE.findall((ROOT / "docs/rules.md").read_text())) == sorted(tested)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    text = FENCE.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_architecture_page_has_a_line_for_every_file():
    assert file_list.PAGE.read_text("utf-8") == file_list.page(), "run `make docs`"
