"""Algebra that several families need."""
