"""PPI split by genes: no held-out gene's labels reach the loss or the choice of weights."""

from dataclasses import replace

import numpy as np
import pytest

from gat.config.entries import make_study
from gat.config.execution import Execution
from gat.config.params import Params
from gat.data.graph import TEST, TRAIN, UNUSED, VAL, check_graph, check_trainable
from gat.data.public.ppi import gene_numbers
from gat.runs.plan import plan_entry
from tests.helpers import training

pytestmark = pytest.mark.slow


def test_no_gene_is_in_two_parts_and_no_two_splits_test_the_same(real):
    ppi, unseen, seen = map(real, ("ppi", "ppi-unseen-genes", "ppi-seen-genes"))
    gene, tested = gene_numbers(ppi), []
    assert gene.max() + 1 == len(np.unique(np.hstack([ppi.features, ppi.labels]), axis=0)) == 4034
    for graph in (unseen, seen):
        check_graph(graph), check_trainable(graph)
        assert all(
            np.array_equal(ppi.arrays()[name], graph.arrays()[name])
            for name in ("edges", "features", "labels")
        )
        assert ((graph.splits == ppi.split) | (graph.splits == UNUSED)).all()
    for split, control in zip(unseen.splits, seen.splits, strict=True):
        train, val, test = (set(gene[split == part]) for part in (TRAIN, VAL, TEST))
        assert len(train | val | test) == len(train) + len(val) + len(test)
        assert np.array_equal(split == TRAIN, control == TRAIN)
        assert set(gene[control != UNUSED]) == train
        tested += test
    assert len(tested) == len(set(tested)) > 5 * 250


def test_held_out_genes_pass_messages_but_their_labels_change_nothing_before_the_test(real):
    graph = real("ppi-unseen-genes")
    held_out = (graph.split != TRAIN) & (graph.split != VAL)

    def trained(**changed):
        small = {"hidden": [2, 2], "heads": [1, 1, 1], "max_epochs": 2}
        return training(replace(graph, **changed), "torch", "const-gat", **small).run()[0]

    plain = trained()
    relabelled = trained(labels=np.where(held_out[:, None], 1 - graph.labels, graph.labels))
    assert (relabelled.curves, relabelled.best_epoch) == (plain.curves, plain.best_epoch)
    assert relabelled.test != plain.test
    muted = trained(features=np.where(held_out[:, None], np.float32(0), graph.features))
    assert muted.curves["train_loss"] != plain.curves["train_loss"]


def test_a_study_can_use_all_five_splits(real):
    study = make_study("s", {"dataset": "ppi-unseen-genes", "splits": 5, "seeds": 1, "grid": {"lr": [0.1]}})
    plan = plan_entry(Params(), study, real, Execution(device="cpu"))
    assert sorted(job.identity.experiment.settings.split for name, job in plan if name == "base") == [
        0,
        1,
        2,
        3,
        4,
    ]
