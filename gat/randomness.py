"""Randomness as a function of (seed, what it is for, which element), not as a stream.

Pruning the graph, stacking seeds, resuming a run or changing the backend therefore cannot change a
draw. All arithmetic is 32-bit, which NumPy, numba and torch can each do exactly.
"""

from enum import IntEnum

import numpy as np

# Chris Wellons's "lowbias32" integer hash alternates xor-shifts with these two multipliers.
MULTIPLIERS = (0x7FEB352D, 0x846CA68B)
# 2^32 over the golden ratio: spreads consecutive counters over all 32 bits.
SPREAD = 0x9E3779B1
# A dropout decision compares this many top bits with a threshold.
DECISION_BITS = 24


class Purpose(IntEnum):
    WEIGHTS = 1
    DROPOUT = 2
    SHUFFLE = 3
    SPLIT = 4
    TORCH_GENERATOR = 5


def spread(counters: np.ndarray | int) -> np.ndarray:
    return np.array(counters, np.uint32, ndmin=1) * np.uint32(SPREAD)


def premix(x: np.ndarray) -> np.ndarray:
    """The hash's first step. premix(a ^ b) is premix(a) ^ premix(b), so counters can take it in advance."""
    return x ^ (x >> 16)


def scramble(keys: np.ndarray, counters: np.ndarray | int) -> np.ndarray:
    """32 bits for each pair of key and counter, broadcast together. Only the top ones are well mixed."""
    x = premix(keys ^ spread(counters)) * np.uint32(MULTIPLIERS[0])
    return (x ^ (x >> 15)) * np.uint32(MULTIPLIERS[1])


def draw(keys: np.ndarray, counters: np.ndarray | int) -> np.ndarray:
    """32 random bits. A dropout decision looks at the top ones, so it can do without this last step."""
    x = scramble(keys, counters)
    return x ^ (x >> 16)


def key(*path: np.ndarray | int) -> np.ndarray:
    """The uint32 key at the end of a path such as (seed, purpose, layer). Arrays broadcast."""
    keys = np.array([SPREAD], np.uint32)
    for step in path:
        keys = draw(keys, step)
    return keys


def uniform(keys: np.ndarray, count: int) -> np.ndarray:
    """Float64 in (0, 1), of shape (*keys.shape, count)."""
    return (draw(keys[..., None], np.arange(count)) + 0.5) / 2**32


def permutation(count: int, *path: int) -> np.ndarray:
    return np.argsort(draw(key(*path), np.arange(count)), kind="stable")
