"""Every command that `gen check` prints for a random spec replays its example."""

import json
from collections import Counter

from tests.cli.replaying import replays
from tests.rules.trial import Trial
from tests.sizes import cases
from tests.support import write

SPECS = cases(12, 25)


def test_each_printed_command_follows_its_example_and_breaks_its_rule(tmp_path, gen):
    seen = Counter()
    for seed in range(SPECS):
        name = f"seed{seed}.json"
        write(tmp_path, {name: json.dumps(Trial(seed, Counter()).spec)})
        for finding, walk in replays(gen, tmp_path, name):
            seen.update({step["kind"] for step in finding["example"]})
            is_exact = not any("assumed" in step for step in finding["example"])
            if is_exact and "user_rule" in finding:
                assert not any(x["assumed"] for x in walk["broken"]), finding["command"]
                seen["broken by real values"] += 1
    assert seen["broken by real values"] >= SPECS // 2
    assert {"start", "work", "event", "error", "cancel"} <= seen.keys()
