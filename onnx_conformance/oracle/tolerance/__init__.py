"""Decides how much of a difference rounding explains, and where the rest begins."""
