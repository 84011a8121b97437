import pytest

from tests.support import CAPSTONE, build, edit, only_finding, rules


@pytest.mark.parametrize(
    ("old", "new", "rule", "words"),
    [
        ("next: review", "next: reveiw", "unknown-node", "did you mean `review`?"),
        ("next: review", "next: END", "unknown-node", "`terminal: success`"),
        ("next: review", "next: review\n    retry: 3", "bad-value", "{attempts: 3}"),
        ("next: review", "next: review\n    timeout: 3", "bad-value", "add a unit"),
        ("writes: [findings]", "parallel: [a, b]", "bad-value", "`parallel: {BRANCH"),
        ("state:", "state:\n  due: Path", "bad-type", "`Path: pathlib:Path`"),
        (
            "start: research",
            "start: reserch",
            "unknown-node",
            "did you mean `research`?",
        ),
        (
            "on_error: handle_error",
            "on_error: handle_eror",
            "unknown-node",
            "handle_error",
        ),
        ("else: handle_error", "else: zzz", "unknown-node", "add it under `nodes`"),
        ("approve: publish", "approve: publsh", "unknown-node", "publish"),
        (
            "writes: [draft]",
            "writes: [darft]",
            "unknown-field",
            "did you mean `draft`?",
        ),
        ("field: approved", "field: aproved", "unknown-field", "approved"),
        ("guard: published", "guard: publishd", "unknown-field", "published"),
        ("approval: approved", "approval: aproved", "unknown-field", "approved"),
        ("limit:", "limt:", "unknown-key", "did you mean `limit`?"),
        ("next: review", "nxt: review", "unknown-key", "did you mean `next`?"),
        ("next: review", "qqq: review", "unknown-key", "the keys here are"),
        ("gate:", "gaet:", "unknown-key", "did you mean `gate`?"),
        ("guard:", "gaurd:", "unknown-key", "did you mean `guard`?"),
        ("state:", "sate:", "unknown-key", "did you mean `state`?"),
        ("nodes:", "node:", "unknown-key", "did you mean `nodes`?"),
        ("start: research\n", "", "bad-value", "no `start`"),
        ("max: 3", "max: 0", "bad-value", "from 1"),
        ("max: 3", "max: 2.5", "bad-value", "whole number"),
        ("max: 3", "max: true", "bad-value", "whole number"),
        ("max: 3, counter: attempts", "max: attempts", "bad-value", "reducer: const"),
        (", else: handle_error", "", "bad-value", "no `else`"),
        (
            "else: handle_error",
            "else: handle_error, reset: draft",
            "bad-value",
            "its own limit",
        ),
        (
            "terminal: success",
            "terminal: sucess",
            "bad-value",
            "did you mean `success`?",
        ),
        ("approve: publish", "accept: publish", "bad-value", "no `approve`"),
        ("    gate:", "    writes: [findings]\n    gate:", "bad-value", "waiting node"),
        ("    goto:", "    body: false\n    goto:", "bad-value", "needs a body"),
        (
            "    terminal: success",
            "    goto: [handle_error]",
            "bad-value",
            "plain `next`",
        ),
        ("name:", "allow: {unreachable: ''}\nname:", "bad-value", "no reason"),
        ("name:", "allow: {dead-end: x}\nname:", "bad-value", "cannot be waived"),
        (
            "name:",
            "allow: {unreachble: x}\nname:",
            "bad-value",
            "did you mean `unreachable`?",
        ),
        ("reducer: add", "reducer: ad", "bad-value", "did you mean `add`?"),
        ("reducer: add", "reducer: merge", "bad-type", "needs a dict"),
        ("approved: {type: bool, default: false}", "approved: str", "bad-type", "bool"),
        (
            "{type: str, reducer: const",
            "{type: string, reducer: const",
            "bad-type",
            "`str`",
        ),
        ('"list[str]"', '"dict[float, str]"', "bad-type", "key"),
        ('"list[str]"', "int | str", "bad-type", "T | None"),
        ("state:", "types: {State: [a]}\nstate:", "bad-name", "`State`"),
        ("state:", "types: {T: 'os:sys;tem'}\nstate:", "bad-type", "import path"),
        (
            "state:",
            "types: {T: {import: 'a:b', dump: 'a:c'}}\nstate:",
            "bad-value",
            "no `load`",
        ),
        ("state:", "state:\n  __x: int", "bad-name", "`_x`"),
    ],
)
def test_one_slip_gives_one_error_that_helps(old, new, rule, words):
    finding = only_finding(edit(CAPSTONE, old, new), errors=True)
    assert finding.rule == rule
    assert words in f"{finding.message} {finding.help}"


def with_field(field):
    types = """
      Face: [up, 'no', 2]
      Tree: {name: str, kids: {type: "list[Tree]", default: []}}"""
    return f"""
    kind: machine
    types:{types}
    state:
      x: {field}
    start: a
    nodes: {{a: {{terminal: success}}}}
    """


@pytest.mark.parametrize(
    ("type_", "written", "value"),
    [
        ("str", "no", "no"),
        ("str", "010", "010"),
        ("str", "'5'", "5"),
        ("bool", "off", False),
        ("float", "1", 1.0),
        ("float", "1e21", 1e21),
        ("float", "-.inf", float("-inf")),
        ("int | None", "~", None),
        ("Face", "no", "no"),
        ("Face", "2", 2),
        ("dict[Face, int]", "{2: 1, up: 3}", {2: 1, "up": 3}),
        ("Literal['a', None]", "null", None),
        ("Any", "{on: [1, 1.5, true, null, x]}", {"on": [1, 1.5, True, None, "x"]}),
    ],
)
def test_a_default_is_read_by_its_type(type_, written, value):
    module = build(with_field(f'{{type: "{type_}", default: {written}}}'))
    run = module.loads(module.dumps(module.start()))
    assert (run.state.x, isinstance(run.state.x, type(value))) == (value, True)


@pytest.mark.parametrize(
    ("type_", "written"),
    [
        ("str", "5"),
        ("str", "null"),
        ("int", "true"),
        ("int", "'1'"),
        ("int", "1.0"),
        ("bool", "1"),
        ("Face", "down"),
        ("list[str]", "abc"),
        ("list[int]", "[1, x]"),
        ("Any", ".inf"),
        ("Tree", "{}"),
        ("Tree", "{name: a, kid: []}"),
    ],
)
def test_a_default_of_the_wrong_type(type_, written):
    finding = only_finding(with_field(f'{{type: "{type_}", default: {written}}}'))
    assert finding.rule == "bad-value" and "default of `x`" in finding.message


def test_a_record_may_hold_itself_but_its_default_may_not():
    spec = with_field("{type: Tree, default: {name: a, kids: [{name: b}]}}")
    module = build(spec)
    assert module.start().state.x.kids == [module.Tree(name="b")]
    assert set(rules(edit(spec, "default: []}", "default: [{name: c}]}"))) == {
        "bad-value"
    }
