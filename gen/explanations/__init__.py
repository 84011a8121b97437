"""Each rule's long text: the reason, a spec that fails, the fix, a spec that passes."""

from pathlib import Path

from gen.emit.templating import render
from gen.rules import RULES


def explanation(rule: str) -> str:
    return (Path(__file__).parent / f"{rule}.md").read_text(encoding="utf-8")


def reference() -> str:
    """The page of the manual that lists every rule."""
    return render(
        "rules.md", rules=[(rule, explanation(rule.name)) for rule in RULES.values()]
    )
