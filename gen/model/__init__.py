"""The frozen graph, and the types of its fields."""
