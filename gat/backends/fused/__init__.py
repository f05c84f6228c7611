"""The `numba` backend: the building blocks as compiled loops, with their gradients written out.

Every array is a C-ordered float32 matrix with a row for each node or edge, and the heads side by side.
The kernels check no bounds.
"""
