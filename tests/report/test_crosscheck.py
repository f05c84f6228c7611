"""GAT's seeds on the dgl backend and on a GPU, beside the same seeds of Table 2."""

import pytest

from tests.report.rows import around, experiment, publish, report, seeds


def test_dgls_seeds_are_paired_with_those_of_the_same_experiment():
    publish("wider", seeds([0.5] * 5, changes={"hidden": [16]}))
    publish("fewer", seeds([0.83]))
    publish("cora-gat", seeds([0.83, 0.82, 0.81, 0.7]))
    publish("crosscheck/cora", seeds([0.83, 0.825, 0.81], backend="dgl"))
    page = report(**dict.fromkeys(("wider", "fewer", "cora_gat"), experiment("cora"))).pages["crosscheck"]
    wanted = {"n": 3, "dgl_mean": 2.465 / 3, "default_mean": 0.82, "same": 2, "largest_gap": 0.005}
    assert page.table.data[0] == pytest.approx({"dataset": "cora", **wanted})
    assert not page.more


@pytest.mark.parametrize(("on_cpu", "shared"), [(6, 6), (8, 6), (5, 5)])
def test_a_gpus_seeds_stand_beside_the_cpus_whichever_has_more(on_cpu, shared):
    scores = around(0.83, count=6)
    gpu = seeds([scores[0] - 0.002, *scores[1:]], device="cuda", backend="torch", seconds=0.5)
    publish("cora-gat", [*seeds([*scores, 0.1, 0.1][:on_cpu]), *gpu])
    publish("pubmed-gat", seeds(around(0.79), "pubmed", "cuda", backend="torch"))
    built = report(cora_gat=experiment("cora", seeds=6), pubmed_gat=experiment("pubmed"))
    ((row,),) = (table.rows for table in built.pages["crosscheck"].more)
    assert (row["Data"], row["On the GPU"][:5], row["n"], row["Seconds"]) == ("Cora", "82.97", "6", "3.0")
    assert (row["Same score and kept epoch"], row["Largest gap"]) == (f"{shared - 1} of {shared}", "0.20")
    assert row["Against the paper"] == "reproduced"
