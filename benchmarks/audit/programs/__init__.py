"""Small LangGraph programs, each with one fault or none.

A `# error: RULE` or `# warning: RULE` comment marks the line that `gen audit` must report.
"""
