"""Each rule's long text: the reason, a spec that fails, the fix, a spec that passes."""

from pathlib import Path


def explanation(rule: str) -> str:
    return (Path(__file__).parent / f"{rule}.md").read_text(encoding="utf-8")
