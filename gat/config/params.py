"""What params.yaml asks for, and the one way from a data set, model, recipe and changes to an experiment.

A misspelt key is refused when the file is read. Any other fault waits until its entry is used, so that a
half-finished edit of Cora does not stop a run on Citeseer.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from gat.config import comparison
from gat.config.entries import (
    MAX_SEEDS,
    NAMES,
    SECTION,
    SEEDS,
    TEXT,
    VARIANT_RULES,
    at,
    check_name,
    check_spelling,
    mapping,
)
from gat.config.execution import BACKENDS
from gat.config.experiment import check_model, make_experiment
from gat.config.recipes import RECIPE_RULES, recipe_changes
from gat.config.study import BASE, Skipped, Study, check_study_spelling, make_study
from gat.config.yaml_text import read_yaml
from gat.data.public import DATASET_NAMES, dataset_named, is_reserved
from gat.data.reading import ROLES, Reading
from gat.errors import InputError, unknown_name
from gat.models import model_named
from gat.references import MEASURED
from gat.rules import FLAG, POSITIVE, Rule, one_of, or_null, whole
from gat.settings import RULES, Changes, Experiment, Settings, check_settings

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Request:
    """An entry under `experiments`."""

    dataset: str
    model: str = "gat"
    seeds: int = 100
    changes: Changes = field(default_factory=dict)
    cpu_seeds: int | None = None  # how many of the seeds a stage trains where it has only a CPU


@dataclass(frozen=True)
class Params:
    """With no arguments: the built-in presets, and nothing to run."""

    backend: str = "auto"
    margin: float | None = None
    crosscheck_seeds: int = 10
    paths: dict[str, Path] = field(default_factory=dict)  # of the user's own data sets
    datasets: dict[str, Changes] = field(default_factory=dict)
    models: dict[str, Changes] = field(default_factory=dict)
    recipes: dict[str, Changes] = field(default_factory=dict)
    experiments: dict[str, Request] = field(default_factory=dict)
    studies: dict[str, Study] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)  # of the user's own data sets
    comparisons: dict[str, dict[str, Any]] = field(default_factory=dict)  # as written
    max_seeds: int | None = None
    # The entries that could not be read and are missing above, as in {"datasets.cora": "lr must be ..."}.
    faults: dict[str, str] = field(default_factory=dict)

    def capped(self, seeds: int) -> int:
        return min(seeds, self.max_seeds or seeds)

    def check(self, *places: str) -> None:
        """Raise the fault of an entry that is about to be used."""
        for place in places:
            if place in self.faults:
                raise InputError(f"params.yaml: {place}: {self.faults[place]}")

    def request(self, name: str) -> Request:
        self.check(f"experiments.{name}")
        if name not in self.experiments:
            raise unknown_name("experiment", name, self.experiments)
        return self.experiments[name]

    def study(self, name: str) -> Study:
        self.check(f"studies.{name}")
        if name not in self.studies:
            raise unknown_name("study", name, self.studies)
        return self.studies[name]

    def starting_settings(self, dataset: str) -> Settings:
        public = dataset in DATASET_NAMES and dataset not in self.paths
        return Settings().updated(dataset_named(dataset).settings if public else {})

    def experiment(
        self, dataset: str, model: str, changes: Mapping[str, Any], *, inductive: bool, strict: bool = True
    ) -> Experiment:
        """Settings apply in this order: the data set's, the model's, the recipe's, then `changes`."""
        changes = dict(changes)
        recipe = changes.pop("recipe", None)
        self.check(f"datasets.{dataset}", f"models.{model}", f"recipes.{recipe}")
        settings = self.starting_settings(dataset)
        layers = [self.datasets.get(dataset, {}), model_named(model).settings, self.models.get(model, {})]
        if recipe is not None:
            layers.append(recipe_changes(recipe, model, self.recipes))
        for layer in layers:
            settings = settings.updated(layer)
        return make_experiment(model, settings, changes, inductive=inductive, strict=strict)

    def skipped(self, study: Study) -> list[Skipped]:
        """The variants that the study must run without. A fault in its base is raised."""
        found: dict[tuple[str, str], Skipped] = {}
        for dataset, variant, model, changes, strict in replace(study, splits=0).cells():
            try:
                self.experiment(dataset, model, changes, inductive=True, strict=strict)
            except InputError as error:
                if variant == BASE:
                    raise InputError(f"The base of {study.name} on {dataset}: {error}") from None
                found[dataset, variant] = Skipped(dataset, variant, str(error))
        return list(found.values())


def paper_experiment(dataset: str, model: str, *, inductive: bool = False) -> Experiment:
    """The built-in settings, whatever params.yaml says."""
    return Params().experiment(dataset, model, {}, inductive=inductive)


def paper_params() -> Params:
    """What an installed gat-bench uses where there is no params.yaml: the experiments that the paper ran."""
    return Params(
        experiments={
            f"{data}-{model}": Request(data, model, theirs.n)
            for (data, model), theirs in MEASURED.items()
            if theirs.n
        }
    )


def seed_range(first: int, count: int) -> range:
    first = whole(0, 2**31 - 1 - MAX_SEEDS).check("the first seed", first)
    return range(first, first + SEEDS.check("seeds", count))


def read_params(path: Path) -> Params:
    with at(str(path)):
        top = check_settings(mapping(read_yaml(path) or {}), _TOP)
        _check_spelling(top)
    params = Params(top.get("backend", "auto"), top.get("margin"), max_seeds=top.get("max_seeds"))

    def sound(section: str, make: Callable[[str, Any], Entry]) -> Iterator[tuple[str, Entry]]:
        for name, entry in top.get(section, {}).items():
            try:
                yield name, make(name, entry)
            except InputError as error:
                params.faults[f"{section}.{name}"] = str(error)

    for name, (where, reading, changes) in sound("datasets", functools.partial(_dataset, path.parent)):
        params.datasets[name], params.readings[name] = changes, reading
        if where:
            params.paths[name] = path.parent / Path(where).expanduser()
    params.models.update(sound("models", lambda _, entry: check_settings(mapping(entry))))
    params.recipes.update(sound("recipes", lambda _, entry: check_settings(mapping(entry), RECIPE_RULES)))
    for name, request in sound("experiments", _request):
        params.experiments[name] = replace(request, seeds=params.capped(request.seeds))
    for name, study in sound("studies", make_study):
        params.studies[name] = study.capped(params.max_seeds)
    params.comparisons.update(sound("comparisons", lambda _, entry: mapping(entry)))
    crosscheck = dict(sound("crosscheck", SEEDS.check))
    return replace(params, crosscheck_seeds=params.capped(crosscheck.get("seeds", Params.crosscheck_seeds)))


def _check_spelling(top: dict[str, Any]) -> None:
    checks: dict[str, Callable[[Any], object]] = {
        "datasets": _check_dataset_spelling,
        "models": lambda entry: check_spelling(entry, RULES),
        "recipes": _check_recipe_spelling,
        "experiments": lambda entry: check_spelling(entry, _EXPERIMENT),
        "studies": check_study_spelling,
        "comparisons": lambda entry: isinstance(entry, dict) and comparison.check_spelling(entry),
    }
    for section, check in checks.items():
        for name, entry in top.get(section, {}).items():
            with at(f"{section}.{name}"):
                check_model(str(name)) if section == "models" else check_name(name)
                check(entry)
                has_path = isinstance(entry, dict) and "path" in entry
                if section == "datasets" and name not in DATASET_NAMES and not has_path:
                    raise InputError(f"needs a path. {unknown_name('data set', name, DATASET_NAMES)}")
    with at("crosscheck"):
        check_spelling(top.get("crosscheck"), {"seeds": SEEDS})


def _check_dataset_spelling(entry: Any) -> None:
    check_spelling(entry, _DATASET)
    if isinstance(entry, dict):
        with at("columns"):
            check_spelling(entry.get("columns"), _COLUMNS)


def _check_recipe_spelling(entry: Any) -> None:
    check_spelling(entry, RECIPE_RULES)
    by_model = entry.get("models") if isinstance(entry, dict) else None
    for model, changes in by_model.items() if isinstance(by_model, dict) else ():
        with at(f"models.{model}"):
            check_model(str(model))
            check_spelling(changes, RULES)


def _dataset(root: Path, name: str, entry: Any) -> tuple[str | None, Reading, Changes]:
    """The path if the files are the user's own, how to read them, and the settings."""
    entry = check_settings(mapping(entry), _DATASET)
    reading = Reading(**{key: entry.pop(key) for key in _READING if key in entry})
    where = entry.pop("path", None)
    if name in DATASET_NAMES and where in (None, f"data/raw/{name}"):
        # A user may have had files there before the name was built in. The download stage leaves urls.txt.
        files = {file.name for file in (root / where).glob("*")} if where else set()
        if is_reserved(name) or not files or "urls.txt" in files:
            return None, reading, entry
    if is_reserved(name):
        raise InputError(f"the built-in {name} is in data/raw/{name}: give your own files another name.")
    return where, reading, entry


def _request(_: str, entry: Any) -> Request:
    entry = check_settings(mapping(entry), _EXPERIMENT)
    if "dataset" not in entry:
        raise InputError("an experiment needs a dataset.")
    own = {key: entry.pop(key) for key in ("dataset", "model", "seeds", "cpu_seeds") if key in entry}
    return Request(**own, changes=entry)


_TOP = {
    "backend": one_of(*BACKENDS),
    "margin": or_null(POSITIVE),
    "max_seeds": or_null(SEEDS),
    **dict.fromkeys(
        ("crosscheck", "datasets", "models", "recipes", "experiments", "studies", "comparisons"), SECTION
    ),
}
_COLUMNS = dict.fromkeys(ROLES, TEXT)
_READING = {
    "columns": Rule(SECTION.wanted, SECTION.accepts, lambda value: check_settings(value or {}, _COLUMNS)),
    "ignore": Rule(NAMES.wanted, lambda value: value == [] or NAMES.accepts(value), NAMES.clean),
    "directed": FLAG,
}
_DATASET = {**RULES, "path": TEXT, **_READING}
_EXPERIMENT = {**VARIANT_RULES, "dataset": TEXT, "seeds": SEEDS, "cpu_seeds": or_null(SEEDS)}
