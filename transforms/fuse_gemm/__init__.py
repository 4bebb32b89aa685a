"""Arithmetic beside a matrix product goes into one Gemm."""
