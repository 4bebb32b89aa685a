"""Derives inputs from a graph: what each is used for, sizes that fit, and values worth trying."""
