"""Following Python source without running it. Nothing here knows LangGraph.

What is written as a literal is worked out. Everything else stays a term, such as
`Operation("+", n, 1)`, and both sides of an `if` on such a term are followed.
"""
