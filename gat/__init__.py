"""Reproduce "Graph Attention Networks" (Veličković et al., ICLR 2018)."""
