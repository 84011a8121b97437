"""The one exception that the command line turns into a message and exit status 2."""


class CannotRun(Exception):
    """A command cannot do its job. The message names the cause and what to do."""
