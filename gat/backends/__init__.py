"""The sparse operations that the layers call, three times over: torch, dgl and numba."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gat.backends.plain import Backend

DGL_CUDA_ADVICE = (
    "The dgl backend also needs a CUDA build of DGL, which PyPI does not have: install the one for your "
    "CUDA version from https://www.dgl.ai/pages/start.html, or use --backend torch."
)


def get_backend(name: str) -> "Backend":
    """Import only the backend that is asked for: each has dependencies that the others do not."""
    if name == "numba":
        from gat.backends.fused.backend import NumbaBackend

        return NumbaBackend()
    if name == "dgl":
        from gat.backends.message_passing import DglBackend

        return DglBackend()
    from gat.backends.plain import Backend

    return Backend()
