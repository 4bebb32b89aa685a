"""Operators that a small accelerator lacks become ones that it has."""
