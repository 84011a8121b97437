"""A graph as Python source."""
