"""Every code block of the manual, run in order in a folder of its page's own.

- `console`: each command runs, and prints what is shown; `...` stands for anything.
- `sh`: one script, less the lines that `.ci/run` itself runs.
- `pycon`: the page's blocks are one doctest, run last.
- A block that starts `# PATH` is that file: written if it is new, or else quoted from it.
- `mermaid`: quoted from the generated diagram.
"""

import doctest
import re
import shutil
import sys

import pytest

from tests import file_list
from tests.support import ROOT, fork_gen, need, run, succeed, write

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
    for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        if command.startswith("cd "):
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


def place_file(text, folder):
    """Whether the file is new."""
    named = re.match(r"# (\S+\.\w+)\n", text)
    assert named, f"nothing runs this block:\n{text}"
    if not (path := folder / named[1]).exists():
        write(folder, {named[1]: text})
        return True
    assert text[named.end() :] in path.read_text()
    return False


@pytest.mark.parametrize(
    "page",
    # The specs of rules.md are run from their source, with the explanations.
    [p for p in PAGES if p.stem != "rules" and "```" in p.read_text()],
    ids=lambda page: page.stem,
)
def test_every_block_runs(page, tmp_path, request):
    folder, env, sessions, unused = tmp_path / "page", {}, [], False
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
    for language, text in FENCE.findall(page.read_text()):
        if language == "console":
            folder, unused = run_console(text, folder, env), False
        elif language == "sh":
            run_script(text, folder)
        elif language == "pycon":
            sessions.append(text)
        elif language == "mermaid":
            assert any(text in p.read_text() for p in folder.glob("generated/*.mmd"))
        else:
            unused = place_file(text, folder) or unused
    assert not unused, "no command follows the last file"
    write(folder, {"session.txt": "\n".join(sessions)})
    options = ("-o", "ELLIPSIS", "-o", "NORMALIZE_WHITESPACE")
    succeed(sys.executable, "-m", "doctest", *options, "session.txt", cwd=folder)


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
