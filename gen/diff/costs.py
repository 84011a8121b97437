"""The old and the new ceiling on what a run costs, as the design sheet gives them."""

from collections import defaultdict
from collections.abc import Iterator

from gen.checks.promises import length_in_words
from gen.checks.verdict import Verdict
from gen.diff.notes import Note, some
from gen.diff.renames import Renames
from gen.emit.markdown import prose
from gen.model.node import Each, Parallel


def compare_costs(old: Verdict, new: Verdict, renames: Renames) -> Iterator[Note]:
    if old.bounds is None or new.bounds is None:
        return
    before, after = prose(length_in_words(old)), prose(length_in_words(new))
    if before != after:
        yield Note("cost", "change", f"before, {before}; now, {after}")
    had, alike = _most_calls(old, renames), defaultdict(list)
    for name, most in _most_calls(new, Renames()).items():
        if (was := had.get(name, "0")) != most:
            alike[was, most].append(name)
    for (was, most), names in alike.items():
        text = f"the most calls of {some(names)} in a run: {was} before, {most} now"
        yield Note("cost", "change", text)


def _most_calls(verdict: Verdict, renames: Renames) -> dict[str, str]:
    assert verdict.bounds is not None
    found = {}
    for node in verdict.graph.nodes.values():
        entries = verdict.bounds.entries[node.name]
        for task in node.tasks:
            is_branch = isinstance(node.work, Parallel)
            name = task.name if is_branch else renames.node(node.name)
            if entries is None:
                found[name] = "no fixed number"
            else:
                each = " for each item" * isinstance(node.work, Each)
                found[name] = f"{entries * task.retry.attempts}{each}"
    return found
