"""LangGraph code, read and never run: its graphs, their faults, and specs made from them."""
