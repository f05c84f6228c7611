"""The former name of `LayerModule`."""

from gat.models.module import LayerModule as Layer

__all__ = ["Layer"]
