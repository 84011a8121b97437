"""The YAML parser: libyaml, or a stand-in where PyYAML was built without it."""

import re

import yaml
from yaml.scanner import ScannerError

_SURROGATE = re.compile("[\ud800-\udfff]")


class PurePythonLoader(yaml.SafeLoader):
    """PyYAML's own parser, with libyaml's treatment of tabs, `?` and bad escapes."""

    def peek(self, index: int = 0) -> str:
        """The scanner decides by `peek`, but copies text by `prefix`, which is exact."""
        character: str = self.buffer[self.pointer + index]
        if character not in "\t?":
            return character
        before = self.buffer[self.pointer + index - 1]
        if character == "?":  # PyYAML ends `why?` at the `?` inside brackets
            return "_" if index and self.flow_level else character
        may_indent = self.allow_simple_key and not self.flow_level
        return character if may_indent or before == "\\" else " "

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
            if _SURROGATE.search(str(getattr(self.tokens[-1], "value", ""))):
                raise ValueError
        except (ValueError, OverflowError):  # such as from `chr`, past U+10FFFF
            problem = "found an invalid Unicode escape, or a number out of range"
            mark = self.get_mark()
            raise ScannerError(problem=problem, problem_mark=mark) from None


Loader = getattr(yaml, "CSafeLoader", PurePythonLoader)
