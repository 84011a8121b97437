"""The size limits of a spec, and the ranges of its numbers."""

# Past one of these, a spec is `too-large`.
FILE_BYTES = 8_000_000
NESTING = 64  # of lists and mappings; `expressions.syntax` limits types and conditions
VALUES = 400_000  # keys and values, with every alias expanded
CHARACTERS = 16_000_000  # of keys and values, with every alias expanded
NODES = 25_000  # and groups, at any depth
ROWS = 200_000  # with inherited rows counted at every node that takes them
RULES = 1000  # of the user's own

# Past one of these, a number is a `bad-value`.
ATTEMPTS = 1000
BACKOFF_SECONDS = 366 * 24 * 3600
DURATION_SECONDS = 3660 * 24 * 3600  # a `delay` or a `timeout`
CONCURRENCY = 1_000_000
ENTRIES = 10**18
VERSION = 10**15  # room for a date and a time
