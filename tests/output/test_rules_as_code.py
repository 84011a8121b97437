"""What rules and conditional approvals add to a generated module."""

from gen.emit import emit
from gen.emit.python.module import python
from tests.reader.every_key import RULED
from tests.support import build, edit, passed, write
from tests.tools import assert_clean

LONG = "a_name_that_goes_on_and_on_for_far_longer_than_anyone_would_like_it_to_go_on"
ODD = edit(
    RULED,
    "  problem: str\n",
    """  problem: str
  fee: {type: "Decimal | None", default: null}
  bool: {type: "list[str]", default: [a]}
  len: {type: int, default: 1}
""",
    "rules:\n",
    f"""rules:
  '\"\"\" # type: ignore \\': {{always: "true"}}
  审核: {{always: fee is None or fee >= 0.10}}
  Within total: {{always: bool}}
  within_Total: {{always: len}}
  {LONG}:
    always: |
      len(bool) ** 2 >= 1 and asked <= total and asked <= total + len
        and tool in ['search', "delete"]  # why
""",
    "when: asked > 500",
    "when: 'bool[1:] and asked > 500'",
)


def test_the_code_is_clean_whatever_a_rule_is_called(tmp_path):
    write(tmp_path / "package", emit(passed(ODD)))
    assert_clean(tmp_path, "package")


def test_rules_whose_names_are_alike_keep_their_own_conditions():
    shop = build(ODD)
    held = {k: x.holds(shop.State(total=1, len=0)) for k, x in shop._RULES.items()}
    assert [name for name in held if not held[name]] == ["within_Total"]
    assert '""" # type: ignore \\' in held


def test_a_rule_that_is_only_proved_adds_no_code():
    proved = edit(RULED, "  within_total: {always: asked <= total}\n", "")
    plain = proved[: proved.index("rules:")] + proved[proved.index("\nnodes:") :]
    assert python(passed(proved)[0].facts) == python(passed(plain)[0].facts)
