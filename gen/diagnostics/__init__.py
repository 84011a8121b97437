"""Findings, and the rules that they break."""
