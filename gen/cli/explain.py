"""`gen explain`: print a rule's long text."""

import click

from gen.cli.common import say
from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import AUDITED, RULES, SPEC_RULES
from gen.errors import CannotRun
from gen.names import suggest


@click.command("explain")
@click.argument("rule", required=False)
def command(rule: str | None) -> None:
    """Give a rule's reason, an example that breaks it, and the fix. Alone, list the rules."""
    if rule is None:
        for known in RULES.values():
            say(f"{known.name:<19}{known.summary}")
        return
    if rule not in RULES:
        help = suggest(rule, RULES, "`gen explain` lists them")
        raise CannotRun(f"there is no rule `{rule}`; {help}")
    say(click.style(f"{rule}: {RULES[rule].summary}", bold=True))
    say(f"\n{explanation(rule)}")
    if RULES[rule].waivable:
        say(f"To waive it, on the graph or a node: `allow: {{{rule}: REASON}}`.")
    elif rule in SPEC_RULES:
        say(f"It cannot be waived{' in a spec' * (rule in AUDITED)}.")
    if rule in AUDITED:
        say(
            f"To waive it in LangGraph code, at its line: `# gen: allow {rule} REASON`."
        )
