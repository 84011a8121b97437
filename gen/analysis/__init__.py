"""What follows from a graph: its edges, its loops and the length of its runs."""
