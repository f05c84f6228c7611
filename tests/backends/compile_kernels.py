"""Compile for a GPU that is not there: python -m tests.backends.compile_kernels 90

Real epochs launch the kernels, so that Triton specialises them for real arguments. Nothing runs.
"""

import functools
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from gat.backends.gpu.backend import TritonBackend
from gat.settings import Experiment, Settings
from gat.training.batches import Batches
from gat.training.loop import Training
from tests.helpers import random_graph

target = GPUTarget("cuda", int(sys.argv[1]), 32)
triton.runtime.driver.set_active(
    SimpleNamespace(get_current_target=lambda: target, get_current_device=int, get_current_stream=int)
)
compile_only = triton.JITFunction.run
triton.JITFunction.run = functools.wraps(compile_only)(
    lambda self, *args, **kwargs: compile_only(self, *args, **{**kwargs, "warmup": True})
)

for graph, settings, seeds in [
    (random_graph(features=80, density=0.1, classes=7), Settings(), range(100 if target.arch == 90 else 1)),
    (random_graph(graphs=4, multilabel=True, classes=121), Settings((256,), (4, 6), dropout=0.0), [0]),
]:
    batches = Batches(graph, Experiment("gat", settings), torch.device("cpu"))
    Training(batches, seeds, TritonBackend()).update_and_validate()
