"""Moving to gat.config.entries."""

from gat.config.entries import BASE, Skipped, describe, make_study
from gat.config.entries import Entry as Study

__all__ = ["BASE", "Skipped", "Study", "describe", "make_study"]
