"""The `torch` backend's Triton kernels. Each has a twin in plain torch, which defines what it computes."""
