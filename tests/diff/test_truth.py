"""If `gen diff` calls a change safe, every run that the old code saves opens and goes on.

`python -m tests.diff` tries many more pairs.
"""

from collections import Counter

from tests.diff.truth import rolled_back, trials


def test_no_run_is_stranded_or_refused_without_a_word(quiet):
    kinds = Counter()
    tried = [trial for seed in range(1, 7) for trial in trials(seed, kinds)]
    assert [trial for trial in tried if trial.is_false] == []

    # It would pass by calling nothing safe, or by trying nothing hard.
    assert {"waiting", "ready", "in_doubt", "done", "failed"} <= kinds.keys()
    assert {"under way with children", "waiting with children"} <= kinds.keys()
    alarms = [trial for trial in tried if trial.said == "stranded"]
    assert sum(trial.said == "safe" for trial in tried) > len(tried) / 4
    assert sum(bool(x.unopened or x.refused) for x in alarms) > len(alarms) * 3 / 4


def test_nor_by_a_change_to_its_gates_and_guards(quiet):
    changes = ["add_gate", "change_covers", "change_guard", "add_field"]
    tried = [trial for seed in (0, 3) for trial in trials(seed, changes=changes)]
    assert [trial for trial in tried if trial.is_false] == []
    assert any(trial.refused for trial in tried)
    assert any("did not see" in (trial.unopened or "") for trial in tried)


def test_old_code_opens_what_new_code_saves_unless_the_version_is_mentioned(quiet):
    tried = [trial for seed in range(4) for trial in rolled_back(seed)]
    assert [(x, why) for x, told, why in tried if why and not told] == []
    assert {(False, False), (True, True)} <= {(x, bool(y)) for _, x, y in tried}
