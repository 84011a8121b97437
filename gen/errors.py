"""How a command stops short."""

INTERRUPTED = 130  # the exit status after Ctrl-C, as in a shell


class CannotRun(Exception):
    """A command cannot do its job, and exits 2. The message names the cause and what to do."""
