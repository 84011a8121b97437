"""Each rule's long text: the reason, an example that fails, the fix, one that passes."""

from pathlib import Path


def explanation(rule: str) -> str:
    return (Path(__file__).parent / f"{rule}.md").read_text(encoding="utf-8")
