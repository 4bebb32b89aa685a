"""Breaks each reference transform in turn, to measure how much the suite notices."""
