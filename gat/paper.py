"""The old home of gat.references."""

from gat.references import MEASURED

__all__ = ["MEASURED"]
