"""Refusing a state that breaks one of the spec's `always` rules."""

from collections.abc import Mapping
from typing import Any

from ..values.wording import Refused, describe
from .tables import Rule


def require(rules: Mapping[str, Rule], state: Any) -> None:
    """Raises `Refused` for the first that does not hold, as one that raises does not."""
    for name, rule in rules.items():
        cause = ""
        try:
            if rule.holds(state):
                continue
        except Exception as error:  # noqa: BLE001 - the expression may raise
            cause = f" raised {describe(error)}"
        raise Refused(f"it would break the rule `{name}`: `{rule.text}`{cause}")
