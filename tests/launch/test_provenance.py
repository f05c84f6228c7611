"""tests/project/test_install.py checks the commit of installed and unpacked copies."""

from dataclasses import replace

import torch
from threadpoolctl import threadpool_info

from gat.launch.provenance import provenance
from tests.helpers import record


def test_the_precision_is_read_from_torch():
    before = torch.get_float32_matmul_precision()
    try:
        torch.set_float32_matmul_precision("high")
        assert "float32=high" in provenance("abc", record().identity, "cpu", 1).versions.split()
    finally:
        torch.set_float32_matmul_precision(before)


def test_the_kernels_of_numpys_products_are_among_the_versions():
    (kernels,) = {each["architecture"] for each in threadpool_info() if each["internal_api"] == "openblas"}
    assert f"blas={kernels}" in provenance("abc", record().identity, "cpu", 1).versions.split()


def test_a_seed_that_moves_names_each_processor_once_and_rounds_like_none():
    here = record().provenance
    there = replace(here, hardware="another CPU")
    assert here.continuing(replace(here, commit="def")) == here
    there_and_back = here.continuing(there.continuing(here))
    assert there_and_back.hardware == "a CPU + another CPU"
    assert not any(map(there_and_back.rounds_like, (here, there)))
