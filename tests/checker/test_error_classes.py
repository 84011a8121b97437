"""`on_error` by class, and on a group."""

import pytest

from tests.support import edit, only_finding, rules

SPEC = """
start: work
nodes:
  job:
    on_error: ROUTES
    nodes:
      work: {next: done}
      mend: {next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def routed(*classes):
    routes = ", ".join(f'"{name}": mend' for name in classes)
    return edit(SPEC, "ROUTES", f"{{{routes}, else: failed}}")


@pytest.mark.parametrize(
    "first, second",
    [
        ("LookupError", "KeyError"),
        ("OSError", "TimeoutError"),
        ("IOError", "OSError"),
        ("Exception", "shop:Declined"),
        ("KeyError", "builtins:KeyError"),
    ],
)
def test_a_class_after_its_base_is_shadowed(first, second):
    finding = only_finding(routed(first, second))
    assert finding.rule == "shadowed-edge"
    assert second.removeprefix("builtins:") in finding.message


def test_a_class_may_come_before_its_base_and_a_handler_needs_no_route():
    assert rules(routed("KeyError", "LookupError", "shop:Declined", "Exception")) == []


def test_the_route_of_a_class_is_an_edge():
    spec = edit(routed("KeyError"), "mend: {next: done}", "mend: {next: work}")
    assert only_finding(spec).path == ("work", "mend", "work")


def test_a_node_with_no_body_takes_only_the_else():
    pick = "pick: {body: false, next: [{when: n > 0, to: done}, {to: failed}]}"
    spec = edit(
        routed("KeyError"), "mend: {next: done}", f"mend: {{next: pick}}\n      {pick}"
    )
    assert rules("state: {n: int}" + spec) == []


def test_a_groups_on_error_covers_only_its_own_nodes():
    spec = edit(routed("KeyError"), "work: {next: done}", "work: {next: more}")
    finding = only_finding(spec + "  more: {next: done}\n")
    assert (finding.rule, finding.node) == ("no-failure-path", "more")


def test_an_inherited_route_back_to_a_node_does_not_retry_it():
    spec = edit(SPEC, "ROUTES", "{TimeoutError: work, else: failed}")
    spec = edit(
        spec, "work: {next: done}", "work: {limit: {max: 2, else: failed}, next: mend}"
    )
    finding = only_finding(spec)
    assert (finding.rule, finding.severity, finding.node) == (
        "no-failure-path",
        "warning",
        "work",
    )
    assert rules("on_error: failed" + spec) == []
