"""An agent whose tool calls wait and act side by side, under timers."""
