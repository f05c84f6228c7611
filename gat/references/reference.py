"""What a paper's file declares: its tables and its claims. Scores are on a scale of 0 to 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Reported(NamedTuple):
    """A verdict needs all three numbers."""

    mean: float
    std: float | None = None
    n: int | None = None  # None where the number of runs is not given, or not confirmed
    label: str = ""  # shown beside a number that is not the paper's own word, such as "quoted"


@dataclass(frozen=True)
class PaperTable:
    name: str  # of its files in reports/, and of its stage
    title: str
    source: str  # where the numbers come from, as a sentence
    scores: Mapping[tuple[str, str], Reported]  # by data set and model
    recipe: str | None = None  # the experiments and study variants with this recipe are its rows
    random_splits: bool = False  # whether its protocol draws a new split for each run
    collapses: bool = False  # whether runs that learn nothing are expected, so that all rows share an axis
    notes: Sequence[str] = ()
    assumptions: str = ""  # a note for when a row is of a model whose settings are assumed
    # Methods that are not run here, as printed, with a cell for each of `datasets`.
    quoted: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def datasets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(dataset for dataset, _ in self.scores))


THE_PAPERS, OUR_TEST, OURS = "the paper's claim", "our test of the paper's explanation", "our claim"


@dataclass(frozen=True, kw_only=True)
class Claim:
    topic: str  # a few words, as the subject of "... holds"
    text: str
    whose: str = THE_PAPERS
    model: str = "gat"
    sides: tuple[str, str] = ("", "")  # the names of what is subtracted
    where: str = ""  # what tells this pair from others with those names
    choices: str = ""  # a sentence on those of ours that it rests on, besides the cap and the margin

    @property
    def label(self) -> str:
        return f"{' minus '.join(self.sides)} {self.where}".strip()


@dataclass(frozen=True, kw_only=True)
class Reaches(Claim):
    """The claim that a model reaches its scores in a table."""

    table: PaperTable
    # A recipe that keeps to the paper's text, where the table needs more than the text says.
    text_recipe: str | None = None


@dataclass(frozen=True, kw_only=True)
class Leads(Claim):
    """The claim that one model scores higher than another."""

    rival: str
    datasets: tuple[str, ...]
    by: Mapping[str, float] = field(default_factory=dict)  # the lead that it names, if any; 0 claims a tie
    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # to each model's settings
    random_splits: bool = False
    at_the_cap: bool = False  # whether it is about equal training time, so that neither need converge

    def changes_of(self, model: str) -> Mapping[str, Any]:
        """Rows may have a higher cap than is asked for, so a claim that allows any asks for the lowest."""
        return {**self.changes.get(model, {}), **({"max_epochs": 1} if self.at_the_cap else {})}


@dataclass(frozen=True, kw_only=True)
class LeadsWhenTuned(Claim):
    """The claim that a model scores higher than its rivals when all are tuned with one budget."""

    rivals: tuple[str, ...]  # that a lead must include; any other that was compared counts as well
    datasets: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class BeatsGuessing(Claim):
    """The claim that a model scores higher than the labels' frequencies do, each at its best threshold."""

    dataset: str
    control: str  # a data set with the same training labels, and easier nodes to test on


@dataclass(frozen=True, kw_only=True)
class Untestable(Claim):
    """A claim that no run on the paper's data could settle."""

    state: str
    reason: str


@dataclass(frozen=True)
class Paper:
    """What a project's report takes up, if its params.yaml names a `paper`. Otherwise it is empty."""

    title: str = ""
    tables: Sequence[PaperTable] = ()  # its own, and those of other papers that bear on it
    conclusions: Mapping[str, Sequence[Claim]] = field(default_factory=dict)  # by title
    # Under each name, the models whose every test against the paper's own is counted.
    rivals: Mapping[str, Sequence[str]] = field(default_factory=dict)
    terms: str = ""  # a paragraph on its models and data sets
    crosscheck: Sequence[str] = ()  # the data sets on which two backends are compared

    @property
    def claims(self) -> list[Claim]:
        return [claim for claims in self.conclusions.values() for claim in claims]
