"""Matches two graphs, finds what differs, and chooses inputs that exercise it."""
