"""Finds what changed between two models, and accounts for each change."""
