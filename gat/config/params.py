"""What params.yaml asks for, and the one way from a data set, model, recipe and changes to an experiment.

A misspelt key is refused when the file is read. Any other fault waits until its entry is used, so that a
half-finished edit of Cora does not stop a run on Citeseer.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from gat.config.comparison import COMPARISON_RULES, Comparison, make_comparison
from gat.config.entries import (
    BASE,
    MAX_SEEDS,
    PRESET_RULES,
    RECIPE_RULES,
    SECTION,
    SEEDS,
    TEXT,
    Entry,
    Skipped,
    check_model_key,
    make_experiment_entry,
    make_study,
    mapping,
)
from gat.config.execution import BACKENDS
from gat.config.experiment import make_experiment
from gat.config.recipes import RECIPES
from gat.config.yaml_text import read_yaml
from gat.data.public import DATASET_NAMES, dataset_named
from gat.data.reading import READING_RULES, ReadOptions, names_function
from gat.errors import InputError, UnknownKeyError, at, unknown_name
from gat.models import model_named
from gat.references import MEASURED, PAPERS
from gat.rules import POSITIVE, one_of, or_null, whole
from gat.settings import Changes, Experiment, Settings, check_settings

T = TypeVar("T")

# A small validation set ties all the time, and if ties count as progress, patience never runs out.
USER_GRAPH_SETTINGS: Changes = {"ties_count": "keep"}


@dataclass(frozen=True)
class Params:
    """With no arguments: the built-in presets, and nothing to run."""

    backend: str = "auto"
    margin: float | None = None  # against a paper. None is its own standard deviation
    tie_margin: float = 0.005  # between two models
    paper: str | None = "velickovic"  # whose tables and claims the report takes up
    max_seeds: int | None = None
    crosscheck_seeds: int = 10
    paths: dict[str, Path] = field(default_factory=dict)  # of the user's data sets, or module:function
    readings: dict[str, ReadOptions] = field(default_factory=dict)  # likewise
    datasets: dict[str, Changes] = field(default_factory=dict)
    models: dict[str, Changes] = field(default_factory=dict)
    recipes: dict[str, Changes] = field(default_factory=dict)
    experiments: dict[str, Entry] = field(default_factory=dict)
    studies: dict[str, Entry] = field(default_factory=dict)
    comparisons: dict[str, dict[str, Any]] = field(default_factory=dict)  # as written
    # The entries that could not be read and are missing above, as in {"datasets.cora": "lr must be ..."}.
    faults: dict[str, str] = field(default_factory=dict)

    def capped(self, seeds: int) -> int:
        return min(seeds, self.max_seeds or seeds)

    def check(self, *places: str) -> None:
        """Raise the fault of an entry that is about to be used."""
        for place in places:
            if place in self.faults:
                raise InputError(f"params.yaml: {place}: {self.faults[place]}")

    def _entry(self, section: str, kind: str, name: str) -> Any:
        self.check(f"{section}.{name}")
        if name not in (entries := getattr(self, section)):
            raise unknown_name(kind, name, entries)
        return entries[name]

    def request(self, name: str) -> Entry:
        return self._entry("experiments", "experiment", name)

    def study(self, name: str) -> Entry:
        return self._entry("studies", "study", name)

    def comparison(self, name: str, overrides: Mapping[str, Any] | None = None) -> Comparison:
        written = self._entry("comparisons", "comparison", name)
        with at(f"comparisons.{name}"):
            asked = make_comparison(name, written, overrides)
        return asked if "seeds" in (overrides or {}) else replace(asked, seeds=self.capped(asked.seeds))

    def crosscheck(self, dataset: str) -> Entry:
        self.check("crosscheck.seeds")
        return Entry(dataset, (dataset,), seeds=self.crosscheck_seeds)

    def presets(self, dataset: str, model: str, recipe: Any = None) -> Changes:
        """The data set's settings, the model's and the recipe's: each built in, then as in the file."""
        self.check(f"datasets.{dataset}", f"models.{model}", f"recipes.{recipe}")
        if recipe is not None and recipe not in (known := [*RECIPES, *self.recipes]):
            raise unknown_name("recipe", recipe, set(known))
        presets = (
            *(_built_in_preset(dataset), self.datasets.get(dataset, {})),
            *(model_named(model).settings, self.models.get(model, {})),
            *_for_dataset(recipe, [RECIPES.get(recipe, {}), self.recipes.get(recipe, {})], dataset),
        )
        return {name: value for preset in presets for name, value in _for_model(preset, model).items()}

    def experiment(
        self, dataset: str, model: str, changes: Mapping[str, Any], *, inductive: bool, strict: bool = True
    ) -> Experiment:
        """`changes` apply over the presets."""
        changes = dict(changes)
        settings = Settings().updated(self.presets(dataset, model, changes.pop("recipe", None)))
        return make_experiment(
            model_named(model, changes.get("kind", settings.kind)),
            settings,
            changes,
            inductive=inductive,
            strict=strict,
        )

    def skipped(self, study: Entry) -> list[Skipped]:
        """The variants that the study must run without. A fault in its base is raised."""
        found: list[Skipped] = []
        for dataset, variant, model, changes, strict in replace(study, splits=0).cells():
            try:
                self.experiment(dataset, model, changes, inductive=True, strict=strict)
            except InputError as error:
                if variant == BASE:
                    raise InputError(f"The base of {study.name} on {dataset}: {error}") from None
                if variant:  # an experiment's fault is raised when its job is made
                    found.append(Skipped(dataset, variant, str(error)))
        return found


def _built_in_preset(dataset: str) -> Changes:
    return dataset_named(dataset).settings if dataset in DATASET_NAMES else USER_GRAPH_SETTINGS


def _for_dataset(name: str, recipes: list[Changes], dataset: str) -> list[Changes]:
    covered = dict.fromkeys(each for recipe in recipes for each in recipe.get("datasets", ()))
    if covered and dataset not in covered:
        raise InputError(
            f"The recipe {name} has settings only for {', '.join(covered)}, and not for {dataset}."
        )
    return [part for recipe in recipes for part in (recipe, recipe.get("datasets", {}).get(dataset, {}))]


def _for_model(preset: Changes, model: str) -> Changes:
    shared = {name: value for name, value in preset.items() if name not in ("models", "datasets")}
    return shared | preset.get("models", {}).get(model, {})


def paper_experiment(dataset: str, model: str, *, inductive: bool = False) -> Experiment:
    """The built-in settings, whatever params.yaml says."""
    return Params().experiment(dataset, model, {}, inductive=inductive)


def paper_params() -> Params:
    """What an installed gat-bench uses where there is no params.yaml: the experiments that the paper ran."""
    entries = (
        Entry(f"{data}-{model}", (data,), model=model, seeds=theirs.n)
        for (data, model), theirs in MEASURED.items()
        if theirs.n
    )
    return Params(experiments={entry.name: entry for entry in entries})


def seed_range(first: int, count: int) -> range:
    first = whole(0, 2**31 - 1 - MAX_SEEDS).check("the first seed", first)
    return range(first, first + SEEDS.check("seeds", count))


def read_params(path: Path) -> Params:
    with at(str(path)):
        top = check_settings(mapping(read_yaml(path) or {}), _SCALARS | dict.fromkeys(_SECTIONS, SECTION))
    params = Params(**{key: top[key] for key in _SCALARS if key in top})

    def read(section: str, make: Callable[[str, Any], T]) -> Iterator[tuple[str, T]]:
        for name, written in top.get(section, {}).items():
            try:
                yield (check_model_key if section == "models" else _check_name)(name), make(name, written)
            except UnknownKeyError as error:
                raise InputError(f"{path}: {section}.{name}: {error}") from None
            except InputError as error:
                params.faults[f"{section}.{name}"] = str(error)

    for name, (where, reading, changes) in read("datasets", _dataset):
        params.datasets[name], params.readings[name] = changes, reading
        if where:
            params.paths[name] = (
                Path(where) if names_function(where) else path.parent / Path(where).expanduser()
            )
    params.models.update(read("models", lambda _, written: check_settings(mapping(written))))
    params.recipes.update(read("recipes", lambda _, written: check_settings(mapping(written), RECIPE_RULES)))
    for section, make in (("experiments", make_experiment_entry), ("studies", make_study)):
        getattr(params, section).update(
            {name: each.capped(params.max_seeds) for name, each in read(section, make)}
        )
    params.comparisons.update(read("comparisons", _comparison))
    crosscheck = dict(
        read("crosscheck", lambda key, value: check_settings({key: value}, {"seeds": SEEDS})[key])
    )
    return replace(params, crosscheck_seeds=params.capped(crosscheck.get("seeds", Params.crosscheck_seeds)))


def _check_name(name: Any) -> str:
    """Names become file names and arguments of DVC's commands."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,79}", name, re.ASCII):
        raise UnknownKeyError(f"{name!r} cannot be a name: use letters, digits, - and _, and quote a number.")
    return name


def _comparison(_: str, written: Any) -> dict[str, Any]:
    check_settings(mapping(written), COMPARISON_RULES)
    return written


def _dataset(name: str, written: Any) -> tuple[str | None, ReadOptions, Changes]:
    """Return the path or function of a user's graph, how to read it, and its settings."""
    keys = check_settings(mapping(written), {**PRESET_RULES, "path": TEXT, "function": TEXT, **READING_RULES})
    reading = ReadOptions(**{key: keys.pop(key) for key in READING_RULES if key in keys})
    where = keys.pop("function", keys.pop("path", None))  # beside a function, the path is only for DVC
    if name not in DATASET_NAMES:
        if where is None:
            raise UnknownKeyError(f"needs a path. {unknown_name('data set', name, DATASET_NAMES)}")
        return where, reading, keys
    if where not in (None, f"data/raw/{name}"):
        raise InputError(f"the built-in {name} is in data/raw/{name}: give your own files another name.")
    return None, reading, keys


_SCALARS = {
    "backend": one_of(*BACKENDS),
    "margin": or_null(POSITIVE),
    "tie_margin": POSITIVE,
    "paper": or_null(one_of(*PAPERS)),
    "max_seeds": or_null(SEEDS),
}
_SECTIONS = ("crosscheck", "datasets", "models", "recipes", "experiments", "studies", "comparisons")
