"""params.yaml, checked whole before anything trains."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gat.config.execution import BACKENDS
from gat.config.experiment import check_model, make_experiment
from gat.config.recipes import RECIPES
from gat.config.study import BASE, Study
from gat.config.yaml_text import read_yaml
from gat.data.public import DATASET_NAMES, dataset_named
from gat.data.reading import ROLES, Reading
from gat.errors import InputError, unknown_name
from gat.models import model_named
from gat.paper import MEASURED
from gat.rules import FLAG, POSITIVE, Rule, one_of, or_null, whole
from gat.settings import RULES, Changes, Experiment, Settings, check_settings

MAX_SEEDS = 100_000


@dataclass(frozen=True)
class Request:
    """An entry under `experiments`."""

    dataset: str
    model: str = "gat"
    seeds: int = 100
    changes: Changes = field(default_factory=dict)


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

    def capped(self, seeds: int) -> int:
        return min(seeds, self.max_seeds or seeds)

    def starting_settings(self, dataset: str) -> Settings:
        public = dataset in DATASET_NAMES and dataset not in self.paths
        return Settings().updated(dataset_named(dataset).settings if public else {})

    def experiment(
        self, dataset: str, model: str, changes: Mapping[str, Any], *, inductive: bool, strict: bool = True
    ) -> Experiment:
        """Settings apply in this order: the data set's, the model's, the recipe's, then `changes`."""
        changes = dict(changes)
        settings = self.starting_settings(dataset)
        layers = [self.datasets.get(dataset, {}), model_named(model).settings, self.models.get(model, {})]
        if (recipe := changes.pop("recipe", None)) is not None:
            known = RECIPES.keys() | self.recipes.keys()
            if not isinstance(recipe, str) or recipe not in known:
                raise unknown_name("recipe", recipe, known)
            layers += [RECIPES.get(recipe, {}), self.recipes.get(recipe, {})]
        for layer in layers:
            settings = settings.updated(layer)
        return make_experiment(model, settings, changes, inductive=inductive, strict=strict)


def paper_experiment(dataset: str, model: str, *, inductive: bool = False) -> Experiment:
    """The built-in settings, whatever params.yaml says."""
    return Params().experiment(dataset, model, {}, inductive=inductive)


def paper_params() -> Params:
    """What an installed gat-bench uses where there is no params.yaml: the experiments that the paper ran."""
    return Params(
        experiments={
            f"{data}-{model}": Request(data, model, theirs.n) for (data, model), theirs in MEASURED.items()
        }
    )


def seed_range(first: int, count: int) -> range:
    first = whole(0, 2**31 - 1 - MAX_SEEDS).check("the first seed", first)
    return range(first, first + _SEEDS.check("seeds", count))


def read_params(path: Path) -> Params:
    with _at(str(path)):
        top = check_settings(_mapping(read_yaml(path) or {}), _TOP)
        paths, datasets, readings = {}, {}, {}
        for name, entry in _entries(top, "datasets", {**RULES, "path": _TEXT, **_READING}):
            with _at(f"datasets.{name}"):
                readings[name] = Reading(**{key: entry.pop(key) for key in _READING if key in entry})
                where, datasets[name] = entry.pop("path", None), entry
                if name not in DATASET_NAMES and where is None:
                    raise InputError(
                        f"needs a path, or one of the built-in names: {', '.join(DATASET_NAMES)}."
                    )
                if name not in DATASET_NAMES:
                    paths[name] = path.parent / Path(where).expanduser()
                elif where not in (None, f"data/raw/{name}"):
                    raise InputError(
                        f"the built-in {name} is in data/raw/{name}: give your own files another name."
                    )
        with _at("crosscheck"):
            crosscheck = check_settings(top.get("crosscheck", {}), {"seeds": _SEEDS})
        params = Params(
            backend=top.get("backend", "auto"),
            margin=top.get("margin"),
            crosscheck_seeds=crosscheck.get("seeds", Params.crosscheck_seeds),
            paths=paths,
            readings=readings,
            comparisons={
                check_name(name): _mapping(entry) for name, entry in top.get("comparisons", {}).items()
            },
            datasets=datasets,
            models=dict(_entries(top, "models", RULES)),
            recipes=dict(_entries(top, "recipes", RULES)),
            experiments={
                name: _request(name, entry) for name, entry in _entries(top, "experiments", _EXPERIMENT)
            },
            studies={name: make_study(name, entry) for name, entry in _entries(top, "studies", _STUDY)},
        )
        _check_together(params)
        return params


def _request(name: str, entry: dict[str, Any]) -> Request:
    if "dataset" not in entry:
        raise InputError(f"experiments.{name} needs a dataset.")
    own = {key: entry.pop(key) for key in ("dataset", "model", "seeds") if key in entry}
    return Request(**own, changes=entry)


def make_study(name: str, entry: dict[str, Any]) -> Study:
    with _at(f"studies.{name}"):
        entry = check_settings(entry, _STUDY)
        if "dataset" not in entry or not (entry.get("variants") or entry.get("grid")):
            raise InputError("needs a dataset, and variants or a grid.")
        variants = {str(variant): changes for variant, changes in entry.pop("variants", {}).items()}
        for variant, changes in variants.items():
            with _at(f"variants.{variant}"):
                if variant in (BASE, ""):
                    raise InputError(f"a variant needs a name, and {BASE!r} is taken.")
                check_settings(_mapping(changes), VARIANT_RULES)
        for key, values in entry.get("grid", {}).items():
            with _at("grid"):
                if not isinstance(values, list) or not values:
                    raise InputError(f"{key} must be a list of values, not {values!r}.")
                for value in values:
                    check_settings({key: value}, VARIANT_RULES)
        datasets = entry.pop("dataset")
        own = {key: entry.pop(key) for key in ("title", "model", "seeds", "splits", "grid") if key in entry}
        if own.get("splits") and any(
            "split" in part for part in (entry, own.get("grid", {}), *variants.values())
        ):
            raise InputError("split has no effect here: splits chooses them.")
        return Study(name, datasets, **own, variants=variants, changes=entry)


def check_study(params: Params, study: Study) -> None:
    """Refuse what can be refused without loading a graph."""
    for cell in study.cells():
        with _at(cell.variant):
            params.experiment(cell.dataset, cell.model, cell.changes, inductive=True, strict=cell.strict)
    for key in (key for key, values in study.grid.items() if len(values) > 1):
        outcomes = defaultdict(set)  # the experiments along this key, for each choice of the other keys
        for dataset, _, model, changes, _ in (cell for cell in study.cells() if not cell.strict):
            others = repr({"dataset": dataset, "model": model, **changes, key: None})
            outcomes[others].add(params.experiment(dataset, model, changes, inductive=True, strict=False))
        if all(len(experiments) == 1 for experiments in outcomes.values()):
            raise InputError(f"{key} has no effect anywhere in the grid.")


def _check_together(params: Params) -> None:
    def check_dataset(name: str) -> None:
        if name not in (known := params.datasets.keys() | set(DATASET_NAMES)):
            raise unknown_name("data set", name, known)

    for name in params.models:
        with _at("models"):
            check_model(name)
    for name, changes in params.datasets.items():
        with _at(f"datasets.{name}"):
            preset = params.starting_settings(name)
            make_experiment(
                "gat", preset, changes, inductive=name in params.paths or dataset_named(name).inductive
            )
    for name, request in params.experiments.items():
        with _at(f"experiments.{name}"):
            check_dataset(request.dataset)
            params.experiment(request.dataset, request.model, request.changes, inductive=True)
    for name, study in params.studies.items():
        with _at(f"studies.{name}"):
            for dataset in study.datasets:
                check_dataset(dataset)
            check_study(params, study)


def check_name(name: Any) -> str:
    """Names become file names and arguments of DVC's commands."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,79}", name, re.ASCII):
        raise InputError(f"{name!r} cannot be a name: use letters, digits, - and _, and quote a number.")
    return name


def _entries(
    top: dict[str, Any], section: str, rules: Mapping[str, Rule]
) -> list[tuple[str, dict[str, Any]]]:
    entries = []
    for name, entry in top.get(section, {}).items():
        with _at(f"{section}.{name}"):
            entries.append(
                (
                    str(name) if section == "models" else check_name(name),
                    check_settings(_mapping(entry), rules),
                )
            )
    return entries


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"expected lines of `key: value`, not {value!r}.")
    return value


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _is_names(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and {type(v) for v in value} == {str})


_TEXT = Rule("text", lambda value: isinstance(value, str))
_SECTION = Rule(
    "lines of `key: value`", lambda value: isinstance(value, dict | None), lambda value: value or {}
)
_SEEDS = whole(1, MAX_SEEDS)
_TOP = {
    "backend": one_of(*BACKENDS),
    "margin": or_null(POSITIVE),
    **dict.fromkeys(
        ("crosscheck", "datasets", "models", "recipes", "experiments", "studies", "comparisons"), _SECTION
    ),
}
_READING = {
    "columns": Rule(
        _SECTION.wanted,
        _SECTION.accepts,
        lambda value: check_settings(value or {}, dict.fromkeys(ROLES, _TEXT)),
    ),
    "ignore": Rule(
        "a name or a list of names",
        lambda v: v == [] or _is_names(v),
        lambda v: (v,) if isinstance(v, str) else tuple(v),
    ),
    "directed": FLAG,
}
VARIANT_RULES = {**RULES, "model": Rule(_TEXT.wanted, _TEXT.accepts, check_model), "recipe": or_null(_TEXT)}
_EXPERIMENT = {**VARIANT_RULES, "dataset": _TEXT, "seeds": _SEEDS}
_STUDY = {
    **_EXPERIMENT,
    "dataset": Rule(
        "a name or a list of names",
        _is_names,
        lambda v: (v,) if isinstance(v, str) else tuple(dict.fromkeys(v)),
    ),
    "title": _TEXT,
    "splits": whole(0, 1000),
    "variants": _SECTION,
    "grid": _SECTION,
}
