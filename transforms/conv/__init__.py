"""Arithmetic and padding go into the convolution, pool or normalization beside them."""
