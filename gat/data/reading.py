"""What a user says about their files, where the files alone leave it open."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ROLES = ("id", "label", "split", "graph", "source", "target")


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)  # a column's name for some of the ROLES
    ignore: tuple[str, ...] = ()  # columns to leave out
    directed: bool = False
    # A saved model's feature names. A graph to predict on is encoded as the training graph was.
    features: tuple[str, ...] | None = None
