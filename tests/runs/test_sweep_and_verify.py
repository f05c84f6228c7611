import statistics
from dataclasses import replace
from pathlib import Path

import pytest

from gat.runs.verify import DIFFERENT, IDENTICAL, WITHIN_NOISE, judge
from gat.store.rows import Row, read_rows, write_rows
from tests.helpers import gat_bench, gat_json, record

BASE = "--dataset karate --set max_epochs=10 --seeds 3 --workers 1"


def test_a_sweep_shares_seeds_with_its_base():
    found = gat_json(f"sweep {BASE} --grid lr=0.005,0.1 --out out --variant", "one: heads=[1, 1] hidden=[64]")
    by_name = {row["variant"]: row for row in found["variants"]}
    assert list(by_name) == ["base", "one", "lr=0.005", "lr=0.1"]
    assert by_name["one"]["parameters"] == 34 * 64 + 3 * 64 + 2 + 64 * 2 + 3 * 2 + 2
    assert by_name["lr=0.005"]["difference"] is None

    base, fast = (gat_bench(f"{BASE} {more} --json") for more in ("", "--set lr=0.1"))
    assert all("3 of 3 seeds are in the store" in done.stderr for done in (base, fast))
    rows = read_rows(Path("out/seeds/studies/sweep.csv"))
    means = {v: statistics.fmean(r.result.test for r, own in rows if own == v) for v in ("base", "lr=0.1")}
    assert by_name["lr=0.1"]["difference"] == pytest.approx(means["lr=0.1"] - means["base"])
    assert Path("out/studies/sweep.png").exists()


def test_verify_tells_identical_from_noise_and_from_different(home):
    Path("params.yaml").write_text("experiments: {k: {dataset: karate, seeds: 3, max_epochs: 10}}")
    gat_bench(BASE)
    gat_bench("report")
    stored = {path: path.read_bytes() for path in home.glob("store/*/*")}
    assert gat_json("verify --exact --workers 1")["verdict"] == IDENTICAL

    path = Path("reports/seeds/k.csv")
    nudged = [
        replace(r, result=replace(r.result, val_loss=r.result.val_loss + 1e-7)) for r, _ in read_rows(path)
    ]
    write_rows(path, list(map(Row, nudged)))
    assert gat_json("verify --workers 1", code=1)["verdict"] == DIFFERENT
    write_rows(path, [Row(replace(r, provenance=replace(r.provenance, hardware="another"))) for r in nudged])
    assert gat_json("verify --workers 1")["verdict"] == WITHIN_NOISE
    assert stored == {path: path.read_bytes() for path in home.glob("store/*/*")}


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        (record(test=0.84, backend="dgl"), WITHIN_NOISE),
        (record(test=0.85, backend="dgl"), DIFFERENT),
        (record(backend="dgl", error="diverged"), DIFFERENT),
        (record(dataset="karate"), DIFFERENT),
    ],
)
def test_the_limits_of_seed_noise(new, wanted):
    assert judge(record(test=0.8), new, noise=0.01)[0] == wanted
