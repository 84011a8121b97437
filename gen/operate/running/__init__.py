"""Moving saved runs with a graph's generated code and the user's bodies."""
