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
    # A zip archive that exists in several packings is checked by what it holds instead. Either by one
    # hash, that of the lines which `sha256sum` prints for all its members in order of name,
    contents: str = ""
    # or, where packings differ in their members, by the accepted hashes of each member that is read.
    members: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    title: str
    sources: Sequence[Source]
    read: Callable[[Path], "Graph"]  # from the folder that holds the sources
    # Where training starts from, beside the defaults. Those under "models" are each for one model.
    settings: Changes = field(default_factory=dict)
    metric: str = "accuracy"
    in_percent: bool = True  # how its field writes the score
    inductive: bool = False  # whether it is several graphs, some kept for testing
    slow: bool = False  # whether one seed takes hours on a CPU
    scaling: str = "none"  # its graph's, for reports, which open no graph
    splits: int | None = None  # how many it brings; None where any number can be drawn
    credit: str = ""  # who collected, labelled and split it
    # Of the prepared graph. It tells older rows of a user's graph of the same name from this one's.
    fingerprint: str = ""
