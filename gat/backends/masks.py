"""Dropout masks from `randomness.scramble`, in few torch operations: on a GPU, each costs a launch."""

import numpy as np
import torch
from torch import Tensor

from gat.backends.block import Block, Dropout, to_device
from gat.randomness import DECISION_BITS, MULTIPLIERS, SPREAD, premix

MAX_CACHED = 2**22  # values in the masks of a MaskCache. Larger masks are worth their launches


def mask(dropout: Dropout, block: Block, ids: str, rows: int, width: int) -> Tensor:
    """(rows, S, H or 1, width) of 0 and `dropout.scale`, for the first rows among the block's `ids`."""
    name, cache = (ids, rows, width), dropout.cache
    counters = block.cached(("counters", *name), lambda: _counters(block.tensor(ids)[:rows], width))
    if not (cache and block.every_epoch and cache.keys.size * rows * width <= MAX_CACHED):
        return _draw(dropout.keys, counters, dropout)
    if (block, *name) not in cache.masks:
        cache.masks[block, *name] = _draw(cache.keys[:, None], counters, dropout)
    return cache.masks[block, *name][dropout.position]


def _counters(ids: Tensor, width: int) -> Tensor:
    """(rows, 1, 1, width), spread and premixed."""
    columns = torch.arange(width, dtype=torch.int32, device=ids.device)
    spread = (ids[:, None, None, None] * width + columns) * _signed(SPREAD)
    return spread ^ _shift_right(spread, 16)


def _draw(keys: np.ndarray, counters: Tensor, dropout: Dropout) -> Tensor:
    bits = (counters ^ to_device(premix(keys), counters.device)[..., None]).mul_(_signed(MULTIPLIERS[0]))
    bits.bitwise_xor_(_shift_right(bits, 15)).mul_(_signed(MULTIPLIERS[1]))
    # With the top bit flipped, signed numbers are in the order of the unsigned ones.
    kept = bits.bitwise_xor_(-(2**31)) >= (dropout.threshold << (32 - DECISION_BITS)) - 2**31
    return kept * dropout.scale


def _signed(value: int) -> int:
    return int(np.uint32(value).view(np.int32))


def _shift_right(bits: Tensor, shift: int) -> Tensor:
    """Shift zeros in, as for unsigned numbers."""
    return (bits >> shift).bitwise_and_((1 << (32 - shift)) - 1)
