"""Arithmetic on shapes, and tensors that are cut into parts."""
