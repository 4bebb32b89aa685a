"""Measurements, each a ratio or a count within one run. docs/performance.md has the figures."""
