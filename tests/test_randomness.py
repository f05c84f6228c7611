import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gat.backends.block import Block, Dropout
from gat.backends.fused import rows
from gat.backends.plain import Backend
from gat.models.model import Step
from gat.models.module import LayerModule
from gat.randomness import Purpose, key, permutation, scramble
from gat.settings import Experiment, Settings

COUNT = 200_000
UINT32 = st.integers(0, 2**32 - 1)


def kept(seed=0, layer=1, site=0, head=0, epoch=1, first=0):
    bits = scramble(key(seed, Purpose.DROPOUT, layer, site, head, epoch), first + np.arange(COUNT))
    return bits >> 8 >= Dropout(np.empty(0), 0.6).threshold


def test_the_keep_rate():
    rates = np.array([kept(seed=seed).mean() for seed in range(50)])
    error = math.sqrt(0.24 / COUNT)
    assert abs(rates.mean() - 0.4) < 4 * error / math.sqrt(50)
    assert 0.6 * error < rates.std() < 1.4 * error


@pytest.mark.parametrize("part", ["seed", "layer", "site", "head", "epoch", "first"])
def test_masks_are_independent(part):
    correlations = np.corrcoef([kept(**{part: value}) for value in range(12)])
    assert np.abs(correlations[np.triu_indices(12, 1)]).max() < 4.5 / math.sqrt(COUNT)


@given(
    st.lists(UINT32, min_size=8, max_size=8), st.lists(UINT32, min_size=1, max_size=30), st.floats(0.01, 0.99)
)
def test_numpy_numba_and_torch_draw_the_same_mask(keys, ids, rate):
    dropout, ids = Dropout(np.array([keys], np.uint32), rate), np.array(ids, np.uint32)
    counters = ids[:, None, None] * np.uint32(8) + np.arange(8, dtype=np.uint32)
    wanted = scramble(dropout.keys[..., None], counters) >> 8 >= dropout.threshold
    block = Block(ids, ids, ids, ids, ids, torch.device("cpu"))
    by_torch = Backend().drop(torch.ones(len(ids), 1, 8, 8), dropout, block, "source_ids")[:, 0].numpy()
    by_numba = rows.drop(np.ones((len(ids), 64), np.float32), dropout, ids, 8).reshape(-1, 8, 8)
    assert np.array_equal(by_torch, wanted * np.float32(dropout.scale))
    assert np.array_equal(by_numba, by_torch)


def test_shuffles_are_even():
    firsts = [permutation(5, 0, Purpose.SHUFFLE, epoch)[0] for epoch in range(2000)]
    assert np.abs(np.bincount(firsts) - 400).max() < 70


@pytest.mark.parametrize(
    ("init", "matrix_variance", "vector_variance"),
    [
        ("authors", 2 / (100 + 8), 2 / (8 + 1)),
        ("pygat", 1.414**2 * 2 / (100 + 8), 1.414**2 * 2 / (16 + 1)),
        ("pyg", 2 / (100 + 32), 2 / (4 + 8)),
        ("dgl", 2 * 2 / (100 + 32), 2 * 2 / (32 + 8)),
    ],
)
def test_initialisation_has_each_recipes_fans(init, matrix_variance, vector_variance):
    shape = Step(1, inputs=100, heads=4, width=8, is_output=False, activation="elu")
    layer = LayerModule(Experiment("gat", Settings(init=init)), shape, np.arange(1000), Backend())
    weights = {name: weight.numpy() for name, weight in layer.state_dict().items()}
    assert weights["W"].var() == pytest.approx(matrix_variance, rel=0.01)
    assert weights["a_src"].var() == pytest.approx(vector_variance, rel=0.03)
    assert (np.abs(weights["W"]).max() > 1.001 * math.sqrt(3 * matrix_variance)) == (init == "dgl")
    assert not any(weights[name].any() for name in ("b_src", "b_dst", "c"))
