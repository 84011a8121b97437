"""The page of the manual that lists every rule."""

from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import AUDITED, RULES, Rule
from gen.emit.templating import render


def reference() -> str:
    rules = [(x, _waivable(x), explanation(x.name)) for x in RULES.values()]
    return render("rules.md", rules=rules)


def _waivable(rule: Rule) -> str:
    if rule.waivable:
        return "yes"
    return "in LangGraph code" if rule.name in AUDITED else "no"
