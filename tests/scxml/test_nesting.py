"""Nesting and inherited events, where they mean what they mean in SCXML.

The behaviours are those that the flat and nested cases of the SCXML test framework
check (github.com/jbeard4/scxml-test-framework). Each test names the folder of those
cases. The specs are our own.
"""

from datetime import UTC, datetime, timedelta

from tests.support import build, edit

PLAYER = """
    name: player
    kind: machine
    allow: {unbounded-loop: test}
    state:
      volume: {type: int, default: 1}
      locked: {type: bool, default: false}
    start: powered
    nodes:
      powered:
        on:
          back: unplugged
          louder: {set: {volume: volume * 2}}
        nodes:
          menu: {on: {play: disc, resume: paused, louder: {set: {volume: volume + 10}}}}
          disc:
            start: playing
            on: {back: menu}
            nodes:
              paused: {on: {play: playing, back: playing}}
              playing:
                on:
                  hold:
                    - {when: locked, to: menu}
                    - {when: volume > 0, to: paused}
                    - {when: volume > -1, to: unplugged}
      unplugged: {terminal: success}
"""
HOUSE = """
    name: house
    kind: machine
    allow: {unbounded-loop: test}
    state:
      log: {type: str, default: ""}
    start: attic
    nodes:
      indoors:
        on_enter: {log: log + '+indoors '}
        on_exit: {log: log + '-indoors '}
        on:
          leave: {to: garden, set: {log: log + 'leave '}}
          descend: hall
          knock: {set: {log: log + 'knock '}}
        nodes:
          hall: {on_enter: {log: log + '+hall '}, on: {climb: upstairs}}
          upstairs:
            on_enter: {log: log + '+upstairs '}
            on_exit: {log: log + '-upstairs '}
            nodes:
              attic:
                on_enter: {log: log + '+attic '}
                on_exit: {log: log + '-attic '}
                on: {pace: attic}
      garden: {on_enter: {log: log + '+garden '}, on: {climb: attic, quit: street}}
      street: {terminal: success}
"""


def walk(spec, events, **state):
    module = build(spec)
    run = module.start(module.State(**state))
    for event in events.split():
        run = module.step(run, event)
        assert run.rejected is None
    return run


def logged(before, event):
    """What the last event adds to the log of the house."""
    earlier = walk(HOUSE, before).state.log
    return walk(HOUSE, f"{before} {event}").state.log.removeprefix(earlier).split()


def test_a_group_starts_at_its_first_node_unless_it_names_another():
    """default-initial-state, hierarchy"""
    assert walk(PLAYER, "").current == "menu"
    run = walk(PLAYER, "play")
    assert (run.visited, run.groups) == (("menu", "playing"), ("powered", "disc"))


def test_a_move_to_a_node_inside_a_group_passes_over_its_start():
    """actionSend"""
    assert walk(PLAYER, "resume").visited == ("menu", "paused")


def test_a_start_may_lie_several_groups_deep():
    """misc"""
    assert walk(HOUSE, "").state.log.split() == ["+indoors", "+upstairs", "+attic"]
    deep = edit(PLAYER, "powered:\n", "powered:\n        start: paused\n")
    assert walk(deep, "").visited == ("paused",)


def test_the_innermost_level_that_has_the_event_wins():
    """hierarchy, atom3-basic-tests"""
    assert walk(PLAYER, "resume back").current == "playing"
    assert walk(PLAYER, "resume back back").current == "menu"
    assert walk(PLAYER, "resume back back back").current == "unplugged"


def test_of_the_rows_that_hold_the_first_is_taken():
    """documentOrder, hierarchy+documentOrder, cond-js"""
    assert walk(PLAYER, "play hold", locked=True).current == "menu"
    assert walk(PLAYER, "play hold").current == "paused"


def test_unlike_in_scxml_an_event_whose_rows_all_fail_is_not_passed_outwards():
    """cond-js"""
    rows = "back: [{when: locked, to: playing}]}}"
    spec = edit(PLAYER, "back: playing}}", rows)
    run = build(spec).step(walk(spec, "resume"), "back")
    assert run.current == "paused" and "locked" in run.rejected.reason


def test_an_event_that_no_level_has_changes_nothing():
    """scxml-prefix-event-name-matching"""
    run = walk(PLAYER, "")
    after = build(PLAYER).step(run, "hold")
    assert (after.current, after.version) == ("menu", run.version)
    assert after.rejected is not None


def test_a_row_with_no_target_writes_and_stays():
    """targetless-transition"""
    run = walk(PLAYER, "louder play louder")
    assert (run.visited, run.state.volume) == (("menu", "playing"), 22)
    assert logged("", "knock") == ["knock"]


def test_groups_are_left_from_the_inside_and_entered_from_the_outside():
    """assign-current-small-step"""
    left = ["-attic", "-upstairs", "-indoors"]
    assert logged("", "leave") == ["leave", *left, "+garden"]
    assert logged("leave", "climb") == ["+indoors", "+upstairs", "+attic"]


def test_a_move_within_a_group_does_not_leave_it():
    """internal-transitions"""
    assert logged("", "descend") == ["-attic", "-upstairs", "+hall"]
    assert logged("", "pace") == ["-attic", "+attic"]


def test_a_node_that_does_not_wait_is_passed_within_one_event():
    """cond-js, assign-current-small-step"""
    spec = """
        name: sorter
        kind: machine
        state: {size: {type: int, default: 1}}
        start: belt
        nodes:
          belt: {on: {drop: scales}}
          scales:
            on_enter: {size: size + 1}
            nodes:
              weigh:
                on_enter: {size: size * 10}
                next: [{when: size == 20, to: right}, {to: wrong}]
          right: {terminal: success}
          wrong: {terminal: failure}
    """
    assert walk(spec, "drop").visited == ("belt", "weigh", "right")


def test_a_delay_moves_the_run_before_a_later_event():
    """delayedSend"""
    kettle = build("""
        name: kettle
        kind: machine
        start: cold
        nodes:
          cold: {on: {press: heating}}
          heating: {after: {delay: 90s, to: hot}}
          hot: {on: {pour: empty}}
          empty: {terminal: failure}
    """)
    pressed = datetime(2026, 3, 1, tzinfo=UTC)
    early, late = (pressed + timedelta(seconds=x) for x in (89, 200))
    run = kettle.step(kettle.start(now=pressed), "press", now=pressed)
    assert kettle.tick(run, early).current == "heating"
    assert kettle.step(kettle.tick(run, late), "pour", now=late).current == "empty"
