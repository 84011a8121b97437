"""The page of the manual that lists every rule."""

from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import RULES
from gen.emit.templating import render


def reference() -> str:
    return render(
        "rules.md", rules=[(rule, explanation(rule.name)) for rule in RULES.values()]
    )
