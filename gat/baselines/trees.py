"""LightGBM's boosted trees on a node's features, its neighbours' means and its degree."""

import numpy as np
from scipy import sparse

from gat.baselines.baseline import Estimator, Labelled, State
from gat.data.graph import Features
from gat.errors import InputError

try:
    import lightgbm
except OSError as error:
    raise InputError(
        f"trees needs LightGBM, which cannot load its OpenMP library ({error}). Install it with "
        "`apt install libgomp1`, `dnf install libgomp` or, on macOS, `brew install libomp`."
    ) from error


class Trees(Estimator):
    def fit(self, train: Labelled, val: Labelled, seed: int) -> State:
        """One booster, or where a node has many labels, one for each. Each is kept as LightGBM's text."""
        classes = (
            1 if self.graph.multilabel or len(self.graph.class_names) == 2 else len(self.graph.class_names)
        )
        options = {
            **self.arguments,
            **{"objective": "binary" if classes == 1 else "multiclass", "num_class": classes},
            **{"subsample_freq": 1, "seed": seed, "num_threads": self.threads, "verbosity": -1},
            # Otherwise LightGBM times two ways to build its histograms, which round differently.
            **{"deterministic": True, "force_col_wise": True},
        }
        training = lightgbm.Dataset(self._rows(train.nodes), params=options)
        validation = training.create_valid(self._rows(val.nodes), params=options)
        state = {}
        columns = (part.labels.reshape(len(part.nodes), -1).T for part in (train, val))
        for number, (of_train, of_val) in enumerate(zip(*columns, strict=True)):
            for data, labels in ((training, of_train), (validation, of_val)):
                data.set_label(labels)
                if self.experiment.settings.class_weights == "balanced":
                    sizes = np.bincount(of_train, minlength=labels.max() + 1)
                    data.set_weight(len(of_train) / np.maximum(sizes, 1)[labels] / np.count_nonzero(sizes))
            booster = lightgbm.train(options, training, valid_sets=[validation], keep_training_booster=True)
            state[f"booster{number}"] = np.frombuffer(booster.model_to_string().encode(), np.uint8)
        return state

    def logits(self, state: State, nodes: np.ndarray) -> np.ndarray:
        rows = self._rows(nodes)
        texts = (state[f"booster{number}"].tobytes().decode() for number in range(len(state)))
        boosters = (lightgbm.Booster(model_str=text) for text in texts)
        logits = np.column_stack(
            [each.predict(rows, raw_score=True, num_threads=self.threads) for each in boosters]
        )
        two_classes = not self.graph.multilabel and len(self.graph.class_names) == 2
        return np.column_stack([np.zeros(len(nodes)), logits]) if two_classes else logits

    def _rows(self, nodes: np.ndarray) -> Features:
        rows = self.features[nodes]
        return sparse.csr_matrix(rows) if sparse.issparse(rows) else rows  # LightGBM takes no sparse arrays


ESTIMATOR = Trees
