"""Dead, repeated and constant nodes, constants themselves, control flow and functions."""
