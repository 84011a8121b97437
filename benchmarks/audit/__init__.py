"""`gen audit` beside gebra and Agentproof, on programs that real LangGraph runs."""
