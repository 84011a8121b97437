"""`gen import`: a LangGraph graph as specs, and bodies that call its own functions."""
