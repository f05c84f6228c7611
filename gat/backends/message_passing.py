"""The `dgl` backend: everything that involves the graph, as DGL's message passing."""

import os
from typing import Any

import torch
from torch import Tensor

from gat.backends.block import Block
from gat.backends.plain import Backend
from gat.errors import InputError

DGL_CUDA_ADVICE = (
    "The dgl backend also needs a CUDA build of DGL, which PyPI does not have. `make setup-cuda` installs "
    "one with a torch that fits it. --backend torch needs no DGL."
)


def import_dgl() -> Any:
    os.environ.setdefault("DGLBACKEND", "pytorch")
    try:
        import dgl
    except (ImportError, OSError) as error:
        raise InputError(
            f"This needs DGL, which cannot be imported ({error}). DGL 1.1.3 has wheels for Python 3.11 on "
            "Linux and on Apple silicon: install gat-bench there, or use the numba or torch backend."
        ) from error
    return dgl


def has_cuda() -> bool:
    dgl = import_dgl()
    try:
        dgl.graph(([0], [0])).to("cuda")
    except (dgl.DGLError, AssertionError, RuntimeError):  # from DGL, or from a torch without CUDA
        return False
    return True


class DglBackend(Backend):
    def prepare(self, device: torch.device) -> None:
        super().prepare(device)
        import_dgl()
        if device.type == "cuda" and not has_cuda():
            raise InputError(DGL_CUDA_ADVICE)

    def add_ends(self, block: Block, at_source: Tensor, at_target: Tensor) -> Tensor:
        return import_dgl().ops.u_add_v(_as_dgl_block(block), at_source, at_target)

    def softmax(self, block: Block, scores: Tensor) -> Tensor:
        return import_dgl().ops.edge_softmax(_as_dgl_block(block), scores)

    def aggregate(self, block: Block, weights: Tensor, values: Tensor) -> Tensor:
        graph, function = _as_dgl_block(block), import_dgl().function
        with graph.local_scope():
            graph.srcdata["z"] = values
            graph.edata["alpha"] = weights[..., None]
            graph.update_all(function.u_mul_e("z", "alpha", "message"), function.sum("message", "out"))
            return graph.dstdata["out"]


def _as_dgl_block(block: Block) -> Any:
    def build() -> Any:
        ends = (block.tensor("sources"), block.tensor("targets"))
        return import_dgl().create_block(ends, block.num_sources, block.num_targets)

    return block.cached("dgl block", build)
