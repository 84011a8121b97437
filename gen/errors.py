"""How a command stops short."""

INTERRUPTED = 130  # the exit status after Ctrl-C, as in a shell


class CannotRun(Exception):
    """A command cannot do its job, and exits 2. The message names the cause and what to do."""


def is_runtime_error(error: Exception) -> bool:
    """Judged by module name, since each output folder has its own exception classes."""
    ours = ("runtime.contract", "values.wording")
    return any(kind.__module__.endswith(ours) for kind in type(error).__mro__)
