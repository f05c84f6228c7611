"""A finished seed, with what it was a seed of and where it ran."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from gat.settings import Experiment, Settings
from gat.training.result import SeedResult

# Raise this by hand when a change alters results; tests/training/test_golden.py notices when one does.
# A hash of the source would throw away hours of training at every refactoring.
NUMERICS = 1


@dataclass(frozen=True)
class Identity:
    """Seeds may be pooled if, and only if, these agree. `dataset` is only a label for `fingerprint`."""

    dataset: str
    fingerprint: str
    model: str
    layer_source: str  # a hash of the user's own layer, else empty
    settings: dict[str, Any]  # only what differs from the defaults, so a new setting orphans nothing
    backend: str
    device: str
    numerics: int = NUMERICS

    @cached_property
    def key(self) -> str:
        parts = {name: value for name, value in asdict(self).items() if name != "dataset"}
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.model, Settings().updated(self.settings))

    @property
    def label(self) -> str:
        return f"{self.dataset}-{self.model}"


@dataclass(frozen=True)
class Provenance:
    commit: str = ""
    hardware: str = ""
    threads: int = 1
    versions: str = ""


@dataclass(frozen=True)
class Record:
    identity: Identity
    result: SeedResult
    provenance: Provenance

    @property
    def settled(self) -> bool:
        """Whether training again would give the same. It would for a diverged seed, but not for a crash."""
        return self.result.error is None or self.result.error.startswith("diverged")
