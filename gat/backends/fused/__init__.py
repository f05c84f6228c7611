"""The `numba` backend: explicit vectors, kernels written with them, and their gradients."""
