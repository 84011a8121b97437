"""Calling bodies: the drive loop, and the drivers that do what it asks."""
