"""Facts about a graph's routes, which the checks and the design sheet read."""
