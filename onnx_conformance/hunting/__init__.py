"""Searches random composed graphs for faults that need two rewrites to meet."""
