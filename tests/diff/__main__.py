"""`python -m tests.diff [FIRST_SEED] [PROJECTS]`: is `gen diff` ever wrong, and how often loud?"""

import json
import logging
import sys
from collections import Counter

from tests.diff.truth import trials

logging.disable()
first, number = map(int, [*sys.argv[1:], *["0", "300"][len(sys.argv) - 1 :]])
counts, kinds, alarms, wrong = Counter(), Counter(), Counter(), 0
for seed in range(first, first + number):
    print(f"seed {seed}", end="\r", file=sys.stderr)
    for trial in trials(seed, kinds):
        harm = "stranded" if trial.unopened else "refused" if trial.refused else "none"
        counts[f"said {trial.said}, harm seen: {harm}"] += 1
        if trial.is_false:
            wrong += 1
            print("WRONG", *trial[:-1], *map(json.dumps, trial.projects), sep="\n  ")
        elif trial.said == "stranded" and harm == "none":
            alarms[f"{trial.changes[0]}" if not trial.changes[1:] else "several"] += 1
            print("no harm seen", seed, trial.changes, trial.notes[:2], flush=True)
for title, counter in (("pairs", counts), ("runs", kinds), ("no harm seen", alarms)):
    print(title, counter.total(), json.dumps(dict(counter.most_common()), indent=2))
print("wrong", wrong)
sys.exit(wrong > 0)
