"""The sparse operations that the layers call, three times over: torch, dgl and numba."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gat.backends.plain import Backend

DGL_CUDA_ADVICE = (
    "The dgl backend also needs a CUDA build of DGL, which PyPI does not have. `make setup-cuda` installs "
    "one with a torch that fits it. --backend torch needs no DGL."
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
