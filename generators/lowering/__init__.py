"""Operators that a small accelerator lacks."""
