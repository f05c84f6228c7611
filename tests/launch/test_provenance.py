"""tests/project/test_install.py checks the commit of installed and unpacked copies."""

import torch

from gat.launch.provenance import provenance
from tests.helpers import record


def test_the_precision_is_read_from_torch():
    before = torch.get_float32_matmul_precision()
    try:
        torch.set_float32_matmul_precision("high")
        assert "float32=high" in provenance("abc", record().identity, "cpu", 1).versions.split()
    finally:
        torch.set_float32_matmul_precision(before)
