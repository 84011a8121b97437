"""Measure `gen audit` alone, and rewrite just its section of the page of figures."""

import re

from benchmarks.audit import section
from benchmarks.rendering import PAGE


def main() -> None:
    new, page = section.measure(), PAGE.read_text("utf-8")
    heading = re.escape(new.partition("\n")[0])
    old = re.search(rf"^{heading}\n.*?(?=\n\n## )", page, re.MULTILINE | re.DOTALL)
    if old is None:
        raise SystemExit(f"{PAGE} has no section to replace; run `make bench`.")
    PAGE.write_text(page[: old.start()] + new + page[old.end() :], "utf-8")


if __name__ == "__main__":
    main()
