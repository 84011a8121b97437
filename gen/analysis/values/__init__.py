"""Which routes real values can take: the search, and the solver behind it."""
