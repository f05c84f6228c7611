"""The baselines that are not neural networks, and their settings. gat/baselines fits them."""

from dataclasses import dataclass

from gat.models.model import Argument, Model
from gat.rules import POSITIVE, RATE, number, one_of, whole
from gat.settings import RULES


@dataclass(frozen=True, kw_only=True)
class Baseline(Model):
    is_network = False
    has_sparse_features = False  # the neighbours' means fill them in
    subsampling: tuple[str, ...] = ()  # the arguments that make its fit random, if they are below 1

    @property
    def unused(self) -> dict[str, str]:
        used = (*self.uses, "split", "metric", "edge_weights", "args.*")
        return {name: f"{self.name} has no such setting" for name in RULES if name not in used}


_FEATURES = ("hops", "edge_features", "feature_scaling")
_SHARE = number("above 0 and at most 1", lambda value: 0 < value <= 1)

NEAREST = Baseline(
    name="nearest",
    title="Nearest training node",
    uses=_FEATURES,
    code="gat.baselines.nearest",
    backends=("numpy",),
    arguments={"distance": Argument("cosine", one_of("cosine", "euclidean"))},
)
TREES = Baseline(
    name="trees",
    title="Boosted trees",
    uses=(*_FEATURES, "class_weights"),
    code="gat.baselines.trees",
    backends=("lightgbm",),
    subsampling=("colsample_bytree", "subsample"),
    arguments={  # under the names of LightGBM's scikit-learn interface
        "n_estimators": Argument(1000, whole(1, 100_000)),
        "early_stopping_rounds": Argument(50, whole(1)),
        "learning_rate": Argument(0.05, POSITIVE),
        "num_leaves": Argument(31, whole(2, 131_072)),
        "min_child_samples": Argument(5, whole(1)),
        "colsample_bytree": Argument(0.3, _SHARE),
        "subsample": Argument(1.0, _SHARE),
        "reg_lambda": Argument(0.0, RULES["weight_decay"]),
    },
)
LABEL_PROPAGATION = Baseline(
    name="label-propagation",
    title="Label propagation",
    code="gat.baselines.propagation",
    backends=("numpy",),
    arguments={"alpha": Argument(0.9, RATE), "steps": Argument(50, whole(1, 10_000))},
)


def user_classifier(name: str) -> Baseline:
    return Baseline(
        name=name,
        title=name,
        uses=(*_FEATURES, "kind"),
        code="gat.user_models.classifier",
        backends=("sklearn",),
        arguments=None,
    )
