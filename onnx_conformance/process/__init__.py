"""Kept child processes, and limits on time."""
