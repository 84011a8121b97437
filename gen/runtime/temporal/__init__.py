"""Runs as Temporal workflows. No other part of the runtime imports Temporal's SDK."""

from .runner import Runner
from .worker import Workers
from .workflow import Workflow

__all__ = ["Runner", "Workers", "Workflow"]
