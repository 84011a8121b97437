"""`gen init`, `gen stub`, `gen run` and `gen runs`, as processes and on a terminal."""

import json
import shlex
import shutil
import signal
import textwrap

import pexpect
import pytest

from tests.behaviour.test_answers import TWO
from tests.behaviour.test_events import TILL
from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.behaviour.test_user_types import SPEC as TYPED
from tests.operate.test_layer import BODIES as SHOP_BODIES
from tests.operate.test_layer import SPEC as SHOP
from tests.output.test_diagrams import read_mermaid
from tests.support import BIN, CAPSTONE, ENV, ROOT, edit, run, succeed, write
from tests.tools import assert_clean

SPEC = "specs/announce.yaml"
REAL = ("run", SPEC, "--nodes", "bodies:nodes", "--set", "topic=tea")


@pytest.fixture
def do(gen):
    return lambda *arguments, **options: gen(*arguments, process=True, **options)


@pytest.fixture
def started(gen, tmp_path):
    assert gen("init").code == 0
    return tmp_path


def patch(path, *pairs):
    path.write_text(edit(path.read_text(), *pairs))


def printed(result):
    return [
        shlex.split(line)[1:]
        for line in result.out.splitlines()
        if line.startswith("  gen ")
    ]


def test_a_new_project_builds_and_passes_at_once(started, gen):
    assert gen("build", "--check").code == 0
    assert "1 passed" in succeed("pytest", "-q", cwd=started)
    assert_clean(started, "bodies.py")


def test_init_overwrites_nothing(gen, tmp_path):
    mine = {
        "pyproject.toml": "[tool.gen]\nout = 'built'\n",
        "tests/test_mine.py": "",
        ".gitignore": "x",
    }
    write(tmp_path, mine)
    assert "kept pyproject.toml" in gen("init").out
    assert "1 passed" in succeed("pytest", "-q", cwd=tmp_path)
    write(tmp_path, mine := mine | {"bodies.py": "# mine", SPEC: "# mine"})
    assert gen("init").code == 0
    assert {name: (tmp_path / name).read_text() for name in mine} == mine


def test_a_stub_runs_as_it_is_and_fails_in_an_orderly_way(tmp_path, gen, do):
    write(tmp_path, {"specs/parent.yaml": PARENT, "specs/child.yaml": CHILD})
    write(tmp_path, {"bodies.py": gen("stub", "specs/parent.yaml").out})
    gen("build")
    result = do(
        "run",
        "specs/parent.yaml",
        "--nodes",
        "bodies:Nodes",
        "--set",
        'topics=[{"name": "a"}]',
    )
    assert result.code == 1 and "NotImplementedError: write `note`" in result.out
    assert "bodies.py:" in result.out


@pytest.mark.parametrize(
    ("choices", "code", "words"),
    [
        (
            "approval,approve",
            0,
            "path: research -> draft -> review -> approval -> publish",
        ),
        (
            "draft,draft,draft,approval",
            0,
            "failed at handle_error: `draft` reached its limit of 3",
        ),
        ("approval", 0, "waiting at approval"),
        (
            "publish",
            2,
            "at `review` the choices are `draft` and `approval`, not `publish`",
        ),
        ("approval,aprove", 2, "did you mean `approve`?"),
        ("draft", 2, "`review` needs a choice"),
    ],
)
def test_a_walk_needs_no_code_and_keeps_the_real_limits_and_gates(
    project, do, choices, code, words
):
    result = do("run", "specs/capstone.yaml", "--choose", choices)
    assert result.code == code and words in result.text
    assert [path.name for path in project.iterdir()] == ["specs"]


def test_a_walk_asks_only_about_conditions_that_it_cannot_work_out(tmp_path, do):
    counted = edit(
        CAPSTONE,
        "goto: [draft, approval]",
        "next: [{when: attempts < 2, to: draft}, {to: approval}]",
    )
    imported = TYPED.replace("tests.user_types", "not_written_yet")
    write(
        tmp_path, {"till.yaml": TILL, "counted.yaml": counted, "typed.yaml": imported}
    )

    def visited(*arguments, **options):
        return json.loads(do("run", *arguments, "--json", **options).out)["visited"]

    assert visited("till.yaml", "--choose", "pay,none,pay,short,clear") == [
        "open",
        "short",
        "last_call",
    ]
    assert visited("counted.yaml").count("draft") == 2
    assert visited("typed.yaml", "--choose", "say") == ["work", "wait", "done"]
    assert "done at paid" in do("run", "till.yaml", input="pay\npaid\n").out


def test_with_no_terminal_a_run_is_saved_and_its_printed_command_finishes_it(
    started, do
):
    result = do(*REAL, "--db", "my runs.db", "--id=-odd id")
    assert result.code == 0 and 'ms  text="Announcing tea."' in result.out
    assert "asks you to approve:\n  text: Announcing tea." in result.out
    assert "`revise` also takes --set feedback=VALUE" in result.out
    approve, revise, _ = printed(result)
    assert "is done" in do(*approve).out
    late = do(*revise)
    assert late.code == 1 and "refused" in late.out
    assert len(list((started / "outbox").iterdir())) == 1


def test_json_for_scripts_holds_nothing_else(started, do):
    patch(
        started / "bodies.py",
        "    def write",
        "    async def write",
        '        return {"text"',
        '        print("noise")\n        return {"text"',
    )
    report = json.loads(do(*REAL, "--json", "--choose", "revise").out)
    assert (report["status"], report["covered"]) == (
        "waiting",
        {"text": "Announcing tea."},
    )
    assert [step["node"] for step in report["steps"]] == ["write", "write"]
    sent = do(
        "runs", "send", report["id"], "revise", "--set", "feedback=Hot.", "--json"
    )
    assert json.loads(sent.out)["status"] == "ready"
    assert "give --nodes" in do("runs", "resume", report["id"]).err
    resumed = do("runs", "resume", report["id"], "--nodes", "bodies:nodes", "--json")
    assert json.loads(resumed.out)["state"]["text"] == "Announcing tea. Hot."


def test_stale_code_is_refused(started, do):
    patch(started / SPEC, "max: 3", "max: 4")
    result = do(*REAL)
    assert result.code == 1 and f"gen build {SPEC}" in result.err
    assert not (started / "runs.db").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (REAL[:4], "`topic` has no default"),
        ((*REAL, "--set", "topc=x"), "did you mean `topic`?"),
        ((*REAL, "--set", "topic"), "field=value"),
        ((*REAL, "--set", "sent=maybe"), "expected bool"),
        ((*REAL, "--set", "approved=true"), "cannot be preset"),
        ((*REAL, "--nodes", "nowhere:x"), "No module named 'nowhere'"),
        ((*REAL, "--nodes", "bodies:Path"), "lacks a body"),
        ((*REAL, "--db", "bodies.py"), "not a database"),
        (("run", SPEC, "--db", "x.db"), "give --nodes"),
        (("run", "specs"), "name one spec"),
        (("runs", "list"), "runs.db does not exist"),
    ],
)
def test_what_stops_a_run_exits_2(started, do, arguments, words):
    result = do(*arguments)
    assert result.code == 2 and words in result.err


def test_a_crash_is_listed_shown_drawn_resolved_and_deleted(started, do, gen):
    patch(
        started / "bodies.py",
        "        self.outbox.mkdir",
        '        __import__("os")._exit(9)\n        self.outbox.mkdir',
    )
    assert do(*REAL, "--id", "a", "--choose", "revise,approve").code == 9
    do(*REAL, "--id", "b", "--choose", "revise,revise,revise")
    assert "already has a run" in do(*REAL, "--id", "b").err
    assert gen("runs", "list").out.split()[4:] == [
        "a",
        "announce",
        "in_doubt",
        "send",
        "b",
        "announce",
        "failed",
        "failed",
    ]
    assert [
        r["id"]
        for r in json.loads(gen("runs", "list", "--status", "failed", "--json").out)
    ] == ["b"]

    diagrams = [gen("diagram", "--run", id).out for id in "ab"]
    marked = [
        {
            edge[2]
            for edge, raw in zip(edges, seen["edges"])
            if "stroke-width:4px" in (raw.get("style") or ())
        }
        for _, edges, seen in read_mermaid(diagrams)
    ]
    assert marked == [{"", "revise", "approve"}, {"", "revise", "limit reached"}]
    assert "run is here, in_doubt" in diagrams[0]

    assert (
        do("runs", "resolve", "a").code
        == do("runs", "resolve", "b", "--happened").code
        == 2
    )
    assert (
        "is done"
        in do(*printed(do("runs", "resume", "a", "--nodes", "bodies:nodes"))[0]).out
    )
    history = json.loads(gen("runs", "show", "a", "--json").out)["history"]
    kinds = "start node event node event attempt interrupted resolve"
    assert [record["kind"] for record in history] == kinds.split()
    assert [record["at"] for record in history] == sorted(
        record["at"] for record in history
    )
    assert "resolved: send happened" in gen("runs", "show", "a").out
    assert gen("runs", "delete", "a").code == 0 and gen("runs", "show", "a").code == 2


def test_a_machine_needs_no_bodies_and_graphs_may_share_an_id(started, do, gen):
    shutil.copy(ROOT / "specs/retrieval.yaml", started / "specs")
    gen("build")
    do(*REAL, "--id", "1")
    do("run", "specs/retrieval.yaml", "--id", "1")
    assert "choose one with --graph" in do("runs", "send", "1", "ask").err
    assert (
        "waiting at retrieving"
        in do("runs", "send", "1", "ask", "--graph", "retrieval").out
    )


def converse(folder, arguments, *turns):
    terminal = pexpect.spawn(
        str(BIN / "gen"),
        list(arguments),
        cwd=folder,
        env=ENV,
        timeout=60,
        # A suite started in the background would hand down its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    for prompt, answer in turns:
        terminal.expect_exact(prompt)
        terminal.send(answer)
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus, terminal.before.decode()


def test_on_a_terminal_a_gate_shows_what_it_covers_and_asks(started):
    ask = "approve / revise / reject? "
    code, rest = converse(
        started,
        REAL,
        ("text: Announcing tea.", ""),
        (ask, "revize\n"),
        ("did you mean `revise`?", "\n"),
        ("`reject`; name one", "revise\n"),
        ("feedback (empty to keep it): ", "Hot.\n"),
        ("text: Announcing tea. Hot.", ""),
        (ask, "approve\n"),
    )
    assert code == 0 and "is done" in rest
    assert "done at send" in converse(started, REAL[:2], (ask, "approve\n"))[1]


@pytest.mark.parametrize(("key", "code"), [("\x03", 130), ("\x04", 0)])
def test_leaving_a_prompt_keeps_the_run(started, key, code):
    status, rest = converse(started, REAL, ("reject? ", key))
    assert status == code and "gen runs send" in rest and "Traceback" not in rest


def test_leaving_a_walk_exits_130(started):
    assert converse(started, REAL[:2], ("reject? ", "\x03"))[0] == 130


def test_on_a_terminal_resume_asks_at_the_gate(started, do):
    do(*REAL, "--id", "1")
    resume = ("runs", "resume", "1", "--nodes", "bodies:nodes")
    assert "is done" in converse(started, resume, ("reject? ", "approve\n"))[1]


SLOW = """
import sys
from bodies import Nodes

class Slow(Nodes):
    async def write(self, state):
        return super().write(state)

    def send(self, state, key):
        print("sending", flush=True)
        sys.stdin.readline()
        super().send(state, key)
"""


@pytest.mark.parametrize(("key", "effects"), [("\n", 1), ("\x03", 0)])
def test_ctrl_c_waits_for_a_thread_inside_an_effect(started, gen, key, effects):
    write(started, {"slow.py": SLOW})
    words = (*REAL, "--nodes", "slow:Slow", "--choose", "approve")
    _, rest = converse(started, words, ("sending", "\x03"), ("Waiting for `send`", key))
    assert "Traceback" not in rest and ("is done" in rest) == bool(effects)
    assert len(list(started.glob("outbox/*"))) == effects
    assert ("done" if effects else "in_doubt") in gen("runs", "list").out


def test_a_wrong_choice_still_says_how_to_go_on(started, do):
    result = do(*REAL, "--choose", "aprove")
    assert result.code == 2 and "did you mean `approve`?" in result.err
    assert "is done" in do(*printed(result)[0]).out


def test_a_walk_stops_a_waived_loop_that_asks_nothing(tmp_path, do):
    waived = "allow: {unbounded-loop: x, no-way-out: x, no-failure-path: x}"
    write(tmp_path, {"spin.yaml": f"{waived}\nstart: a\nnodes: {{a: {{next: a}}}}"})
    result = do("run", "spin.yaml")
    assert result.code == 2 and "loops through `a`" in result.err


def test_what_a_run_does_not_use_is_reported(started, do):
    result = do(*REAL, "--choose", "approve,reject")
    assert result.code == 0 and "before these choices: reject" in result.err
    result = do("run", SPEC, "--set", "text=hello", "--choose", "approve")
    assert result.code == 0 and "keeps no value for `text`" in result.err


def test_code_that_exits_is_not_taken_for_success(started, do):
    write(started, {"leaves.py": "raise SystemExit(0)"})
    result = do("run", SPEC, "--nodes", "leaves")
    assert result.code == 2 and "SystemExit" in result.err
    with (started / "bodies.py").open("a") as file:
        file.write("nodes.write = lambda state: exit(0)\n")
    result = do(*REAL)
    assert result.code == 1 and "A body exited" in result.out and printed(result)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("run", SPEC, "--nodes", "bodies.py"), "such as `bodies`"),
        (("stub", SPEC, "-o", "my-out"), "cannot import `my-out`"),
        (("stub", SPEC, "-o", "new.py"), "add `> new.py`"),
        (("runs", "list", "--db", "empty"), "empty is empty"),
    ],
)
def test_a_slip_on_the_command_line_is_named(started, do, words, cause):
    (started / "empty").touch()
    result = do(*words)
    assert result.code == 2 and cause in result.err


def test_each_step_shows_what_it_changed_and_where_it_failed(tmp_path, do):
    write(tmp_path, {"specs/shop.yaml": SHOP, "bodies.py": SHOP_BODIES})
    do("build")
    words = ("run", "specs/shop.yaml", "--nodes", "bodies:Sync")
    words += ("--choose", "again,approve")
    out = do(*words).out
    assert 'ms  notes=["n0"]  extra={"a": 1}\n' in out and 'ms  notes+=["n1"]\n' in out
    assert "OSError: no line (at " in out
    assert [
        step["writes"] for step in json.loads(do(*words, "--json").out)["steps"]
    ] == [
        {"notes": ["n0"], "extra": {"a": 1}},
        {"notes": ["n0", "n1"]},
        {},
    ]
    assert "Traceback" in run("gen", *words, "--traceback", cwd=tmp_path).stderr


BOX = """
from dataclasses import dataclass

@dataclass
class Box:
    size: int

def note(state):
    state.box.size += 1
    return {"box": state.box}

def pay(state, key): ...
"""


def test_an_object_changed_in_place_is_among_the_writes(tmp_path, do):
    spec = edit(SHOP, "state:", "types: {Box: 'box:Box'}\nstate:\n  box: Box")
    spec = edit(spec, "writes: [notes", "writes: [box, notes")
    write(tmp_path, {"specs/shop.yaml": spec, "box.py": BOX})
    do("build")
    words = ("--nodes", "box", "--set", 'box={"size": 1}', "--json")
    [step] = json.loads(do("run", "specs/shop.yaml", *words).out)["steps"]
    assert step["writes"] == {"box": {"size": 2}}


@pytest.mark.parametrize(
    "words",
    [
        REAL,
        ("runs", "send", "1", "approve"),
        ("runs", "resolve", "1", "--happened"),
        ("runs", "resume", "1"),
    ],
)
def test_without_a_runner_no_run_can_be_saved(started, gen, words):
    write(started, {"pyproject.toml": "[tool.gen]\nrunner = false\n"})
    assert gen("build").code == 0
    result = gen(*words)
    assert result.code == 2 and "`runner = false` in pyproject.toml" in result.err


def test_a_spec_in_another_project_brings_its_settings(tmp_path, do):
    settings = {
        "pyproject.toml": "[tool.gen]\nrunner = false\n",
        "inner/pyproject.toml": "[tool.gen]\nout = 'made'\n",
    }
    write(tmp_path, settings)
    write(tmp_path / "inner", {"specs/shop.yaml": SHOP, "bodies.py": SHOP_BODIES})
    do("build", "inner/specs")
    result = do("run", "inner/specs/shop.yaml", "--nodes", "bodies:Sync")
    assert 'notes+=["n1"]' in do(*printed(result)[1]).out


@pytest.mark.parametrize(
    ("flags", "targets"), [(["--target", "temporal"], []), ([], ["temporal"])]
)
def test_a_target_built_or_not_is_not_staleness(started, gen, do, flags, targets):
    assert gen("build", *flags).code == 0
    write(started, {"pyproject.toml": f"[tool.gen]\ntargets = {targets}\n"})
    assert gen("build", "--check").code == 1
    assert "is done" in do(*printed(do(*REAL))[0]).out


def test_an_answer_at_the_command_line_names_its_wait(gen, tmp_path):
    bodies = "def pay(state, key):\n    raise OSError\n\nship = pay\n"
    write(tmp_path, {"specs/two.yaml": textwrap.dedent(TWO), "bodies.py": bodies})
    gen("build")

    def runs(*words):
        return gen(*words, "--nodes", "bodies", "--json", process=True)

    runs("run", "specs/two.yaml", "--id", "1")
    approve = ("runs", "send", "1", "approve")
    assert [runs(*approve, "--at", "manager").code for _ in range(2)] == [0, 1]
    printed = json.loads(runs(*approve).out)["commands"][0]
    resolve = shlex.split(printed)[1:]
    assert json.loads(runs(*resolve).out)["current"] == "ship"
    for again in (resolve, ["runs", "resolve", "1", "--happened", "--at", "pay"]):
        refused = runs(*again)
        assert refused.code == 2 and "it is for" in refused.err
    assert json.loads(gen("runs", "show", "1", "--json").out)["status"] == "in_doubt"
