"""Check that torch and DGL work together: one attention layer, forward and backward, against dense algebra.

python scripts/check_dgl.py [cuda|cpu]
"""

import sys

import torch
from torch import Tensor

from gat.backends.message_passing import has_cuda, import_dgl
from gat.exits import plain_exits
from gat.launch import gpus

NODES, HEADS, UNITS = 50, 4, 8


def with_dgl(joined: Tensor, scores: Tensor, values: Tensor) -> Tensor:
    dgl = import_dgl()
    targets, sources = joined.nonzero(as_tuple=True)
    graph = dgl.graph((sources, targets), num_nodes=NODES)
    attention = dgl.ops.edge_softmax(graph, dgl.ops.u_add_v(graph, scores, scores.square()))
    # The plain sum goes through cuSPARSE, and the rest through DGL's own kernels.
    return dgl.ops.u_mul_e_sum(graph, values, attention[..., None]) + dgl.ops.copy_u_sum(graph, values)


def dense(joined: Tensor, scores: Tensor, values: Tensor) -> Tensor:
    pairs = scores[None, :] + scores.square()[:, None]  # (target, source, head)
    attention = pairs.masked_fill(~joined[..., None], -torch.inf).softmax(1)
    return torch.einsum("tsh,shu->thu", attention + joined[..., None], values)


def check(device: str) -> None:
    torch.manual_seed(0)
    joined = (torch.rand(NODES, NODES) < 0.2) | torch.eye(NODES, dtype=torch.bool)
    inputs = torch.randn(NODES, HEADS), torch.randn(NODES, HEADS, UNITS)
    results = []
    for layer, where in ((with_dgl, device), (dense, "cpu")):
        leaves = [each.to(where, copy=True).requires_grad_() for each in inputs]
        output = layer(joined.to(where), *leaves)
        results.append([output, *torch.autograd.grad(output.sin().sum(), leaves)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4, check_device=False)


with plain_exits():
    device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
    versions = f"torch {torch.__version__} and DGL {import_dgl().__version__}"
    if device == "cuda" and not gpus.survey().usable:
        cause = gpus.survey().obstacle or "No GPU is visible."
        sys.exit(f"{versions} are installed, but not checked. {cause} With a GPU, run: python {sys.argv[0]}")
    if device == "cuda" and not has_cuda():
        sys.exit(f"Of {versions}, DGL cannot use the GPU. `make setup-cuda` installs a build that can.")
    check(device)
    print(f"{versions} give the right output and gradients on {device}.")
