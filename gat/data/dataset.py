"""What a public graph declares about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gat.settings import Changes

if TYPE_CHECKING:
    from gat.data.graph import Graph


@dataclass(frozen=True)
class Source:
    path: str  # under a mirror, and under the downloads folder
    url: str
    sha256: str = ""
    # For an archive that exists in several packings: the accepted hashes of each member instead.
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    title: str
    sources: Sequence[Source]
    read: Callable[[Path], "Graph"]  # from the folder that holds the sources
    settings: Changes = field(default_factory=dict)  # where training starts from, beside the defaults
    metric: str = "accuracy"
    in_percent: bool = True  # how its field writes the score
    inductive: bool = False  # whether it is several graphs, some kept for testing
    slow: bool = False  # whether one seed takes hours on a CPU
