"""The families of models, and all that differs between them. Importing this needs no torch."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from gat.config.params import Params
from gat.data.graph import Graph
from gat.data.resplit import with_split
from gat.errors import InputError
from gat.models import Model, model_named, model_of
from gat.models.baselines import Baseline
from gat.settings import Experiment, Settings, is_user_model
from gat.user_code import import_object, users_code

if TYPE_CHECKING:
    from gat.backends.plain import Backend
    from gat.training.batches import Batches
    from gat.training.loop import Training


class Arguments(NamedTuple):
    """The settings `args.NAME` that a model takes."""

    named: list[str]
    required: list[str]
    takes_any: bool


class Family:
    """The built-in networks. The other families say where they differ."""

    portable = True  # whether a seed draws alike on every backend and device, alone or in a stack
    # Whether all of its code is gat-bench's. Other code may read what no hash covers, such as a file.
    is_built_in = True
    saves = True
    has_check = False  # whether `check` does anything, for which torch has to be imported

    @property
    def training(self) -> type[Training]:
        from gat.training.loop import Training

        return Training

    def settings(
        self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any], strict: bool
    ) -> Settings:
        inductive = graph.graph_ids is not None
        return params.experiment(graph.name, model, changes, inductive=inductive, strict=strict).settings

    def backend(self, experiment: Experiment, asked: str | None, default: str) -> str:
        return asked or default

    def source_hash(self, model: str, recorded_versions: str = "") -> str:
        """A hash of the model's code outside gat-bench."""
        if self.is_built_in:
            return ""
        from gat.user_models.source_hash import layer_source_hash

        return layer_source_hash(model, recorded_versions)

    def arguments(self, model: str) -> Arguments:
        if self.is_built_in:
            return Arguments([f"args.{name}" for name in model_named(model).arguments or ()], [], False)
        with users_code(model, "reading its signature"):
            found = inspect.signature(import_object(model)).parameters.values()
        required = [f"args.{each.name}" for each in found if each.default is each.empty]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in found)
        return Arguments([f"args.{each.name}" for each in found], required, takes_any)

    def describe(self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any]) -> Model:
        """The model, with all that its code says about the settings that reach it."""
        return model_named(model)

    def is_random(self, experiment: Experiment) -> bool:
        return True

    def check(self, batches: Batches, backend: Backend) -> str:
        """Refuse a network whose score would be wrong. Returns what the user should hear of it."""
        return ""


class UserNetworks(Family):
    portable = False
    is_built_in = False
    has_check = True

    @property
    def training(self) -> type[Training]:
        from gat.user_models.update import UserTraining

        return UserTraining

    def settings(
        self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any], strict: bool
    ) -> Settings:
        from gat.user_models.settings import user_settings

        return user_settings(params, graph, model, changes, strict)

    def describe(self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any]) -> Model:
        from gat.user_models.settings import user_class_of

        return user_class_of(params, graph, model, changes).as_model()

    def backend(self, experiment: Experiment, asked: str | None, default: str) -> str:
        from gat.user_models.source_hash import library_versions
        from gat.user_models.user_class import UserClass

        found = UserClass(experiment.model, experiment.settings.kind)
        uses_dgl = "dgl" in library_versions(found.name) if found.is_function else not found.is_pyg
        backend = "dgl" if uses_dgl else "torch"
        if asked not in (None, "auto", backend):
            raise InputError(f"{found.name} is {found.title}, so it cannot run on the {asked} backend.")
        return backend

    def check(self, batches: Batches, backend: Backend) -> str:
        from gat.user_models.check import check_class

        return check_class(batches, backend)


class Baselines(Family):
    portable = False

    def settings(
        self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any], strict: bool
    ) -> Settings:
        from gat.baselines.baseline import estimator_class

        settings = super().settings(params, graph, model, changes, strict)
        experiment = Experiment(model, settings)
        estimator_class(experiment).check(with_split(graph, settings.split))
        takes_edge_features = settings.edge_features and settings.hops and "hops" in model_of(experiment).uses
        if graph.edge_fault and takes_edge_features:
            raise InputError(f"{graph.edge_fault} To train without edge features, set edge_features=false.")
        return settings

    def backend(self, experiment: Experiment, asked: str | None, default: str) -> str:
        return model_of(experiment).backends[0]

    def is_random(self, experiment: Experiment) -> bool:
        model = model_of(experiment)
        assert isinstance(model, Baseline)
        return any(model.arguments_with(experiment.settings)[name] < 1 for name in model.subsampling)


class UserClassifiers(Baselines):
    is_built_in = False
    saves = False

    def describe(self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any]) -> Model:
        return model_named(model, "classifier")

    def settings(
        self, params: Params, graph: Graph, model: str, changes: Mapping[str, Any], strict: bool
    ) -> Settings:
        from gat.user_models.source_hash import forget_if_edited

        forget_if_edited(model)
        return super().settings(params, graph, model, {**changes, "kind": "classifier"}, strict)

    def is_random(self, experiment: Experiment) -> bool:
        from gat.user_models.classifier import seeds_differ

        return seeds_differ(experiment.model, experiment.settings.args)


def family_of(model: str) -> Family:
    """This imports a user's model."""
    if not is_user_model(model):
        return Family() if model_of(Experiment(model)).is_network else Baselines()
    found = import_object(model)
    is_classifier = hasattr(found, "fit") and hasattr(found, "predict") and not hasattr(found, "forward")
    return UserClassifiers() if is_classifier else UserNetworks()
