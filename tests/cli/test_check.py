import json

import pexpect
import pytest

from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.support import BIN, CAPSTONE, ENV, edit, write

ENDLESS = edit(
    CAPSTONE, "    limit: {max: 3, counter: attempts, else: handle_error}\n", ""
)


def test_a_finding_in_full(project, gen):
    write(project, {"specs/capstone.yaml": ENDLESS})
    result = gen("check")
    assert result.code == 1
    assert result.out.startswith("""\
error[unbounded-loop]: `draft` and `review` can repeat forever
  --> specs/capstone.yaml:25:12
   |
25 |     goto: [draft, approval]
   |            ^^^^^
   = path: research -> draft -> review -> draft
   = help: give `draft` a limit, such as `limit: {max: 3, else: handle_error}`
""")


def test_a_clean_check_prints_the_promises_and_a_warning_does_not_fail_it(project, gen):
    write(project, {"specs/capstone.yaml": CAPSTONE + "allow: {unreachable: why}\n"})
    result = gen("check")
    assert result.code == 0 and "warning[unused-waiver]" in result.out
    assert result.out.count("proved ") == 8 and "at most 12 steps" in result.out


def test_json(project, gen):
    write(project, {"specs/capstone.yaml": ENDLESS})
    report = json.loads(gen("check", "--format", "json").out)
    assert report["graphs"] == [
        {"name": "capstone", "file": "specs/capstone.yaml", "max_steps": None},
        {"name": "retrieval", "file": "specs/retrieval.yaml", "max_steps": 6},
    ]
    [finding] = report["findings"]
    assert finding.pop("message") and finding.pop("help")
    assert finding == {
        "rule": "unbounded-loop",
        "severity": "error",
        "file": "specs/capstone.yaml",
        "line": 25,
        "column": 12,
        "node": "draft",
        "path": ["research", "draft", "review", "draft"],
    }


def test_text_from_a_spec_cannot_reach_the_terminal_or_github_as_a_command(
    tmp_path, gen
):
    write(
        tmp_path,
        {"a,b.yaml": edit(CAPSTONE, "next: review", 'next: "\\e[2J\\n::x 5%"')},
    )
    assert "\x1b" not in gen("check", "a,b.yaml", color=False).out
    [line] = gen("check", "a,b.yaml", "--format", "github").out.splitlines()
    assert line.startswith("::error file=a%2Cb.yaml,line=24,col=11,") and "5%25" in line


def test_the_marks_line_up_under_wide_letters_and_in_a_long_line(tmp_path, gen):
    write(
        tmp_path,
        {
            "a.yaml": f"{{doc: {'x' * 500}, start: 审核, nodes: {{审核: {{next: nope}}}}}}"
        },
    )
    excerpt, marks = (
        gen("check", "a.yaml").out.split("error[unknown-node]")[1].split("\n")[3:5]
    )
    assert len(excerpt) < 140 and marks.index("^^^^") == excerpt.index("nope") + 4


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal_unless_asked_not_to(project, no_color):
    env = ENV | {"NO_COLOR": no_color, "TERM": "xterm"}
    output = pexpect.run(f"{BIN / 'gen'} check", cwd=project, env=env)
    assert b"proved" in output and (b"\x1b[" in output) == (not no_color)


def test_a_caller_is_not_proved_to_end_unless_its_child_is(tmp_path, gen):
    limit = "limit: {max: turns, else: end}"
    child = edit(CHILD, limit, "allow: {unbounded-loop: test}")
    write(tmp_path, {"parent.yaml": PARENT, "child.yaml": child})
    result = gen("check", "parent.yaml")
    assert result.code == 0 and "it calls `child`, which may never end" in result.out
    assert "there is no loop" not in result.out
