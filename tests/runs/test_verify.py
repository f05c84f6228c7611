"""True rows pass wherever they were trained, and rows or tables that were touched up fail."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params
from gat.data.graph import TEST
from gat.data.resplit import with_split
from gat.report.searches import read_searches
from gat.runs.verify import DIFFERENT, IDENTICAL, WITHIN_NOISE, Group, judge, verify, verify_sample
from gat.store.rows import Row, read_rows, write_rows
from tests.helpers import ROOT, in_process, record


def published(name, seeds):
    return [row.record for row in read_rows(ROOT / "reports" / "seeds" / f"{name}.csv")[:seeds]]


def verdicts(records):
    checks = verify(graph_loader(Params()), records, Execution(device="cpu", workers=1), None)
    return [check.verdict for check in checks]


def verified(options="", code=0):
    return json.loads(in_process(f"verify {options} --workers 1 --json", code=code).stdout)


def touched(old, **changes):
    """As if from another machine, where no rerun has to give the same bits."""
    return replace(
        old, result=replace(old.result, **changes), provenance=replace(old.provenance, hardware="another")
    )


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        (record(), IDENTICAL),
        (record(test=0.803, backend="dgl"), WITHIN_NOISE),
        (record(test=0.804, backend="dgl"), None),
        (record(backend="dgl", best_epoch=6), None),
        (record(backend="dgl", error="diverged"), DIFFERENT),
        (record(dataset="karate"), DIFFERENT),
    ],
)
def test_what_a_plain_rerun_can_tell(real, new, wanted):
    assert (judge(record(), new, real("cora")) or [None])[0] == wanted


def sampled(groups, count, minutes):
    return verify_sample(groups, count, minutes, list)


def test_the_sample_has_every_group_before_any_second_run_and_the_users_model_first():
    def runs(model, **more):
        return [record(seed, model=model, **more) for seed in range(5)]

    groups = {
        Group("c", "", "gat", is_trial=True): runs("gat", changes={"lr": 0.1}),
        Group("c", "", "gat"): runs("gat"),
        Group("c", "", "gcn"): runs("gcn"),
        Group("s", "deep", "mlp"): runs("mlp", seconds=1.0),
        Group("c", "", "mine:Layer"): runs("mine:Layer"),
    }
    found = [each.identity.model for each in sampled(groups, 2, math.inf)]
    assert found == ["mine:Layer", "gat", "mlp", "gcn", "gat"] * 2
    assert len(sampled(groups, 9, math.inf)) == 25
    assert sampled(groups, 2, 0) == []


def test_a_run_that_claims_to_take_days_is_skipped_unless_it_is_the_users():
    groups = {
        Group("c", "", model): [record(seed, model=model, seconds=1e9) for seed in range(2)]
        for model in ("gat", "mine:Layer")
    }
    assert [each.identity.model for each in sampled(groups, 2, 1e5)] == ["mine:Layer"]


@pytest.mark.parametrize("runs_per_row", [1, 5])
def test_the_sample_fills_its_minutes_and_no_more_whether_or_not_rows_need_twins(monkeypatch, runs_per_row):
    spent = []
    monkeypatch.setattr("gat.runs.verify.time", SimpleNamespace(monotonic=lambda: sum(spent)))

    def retrain(batch):
        spent.extend(runs_per_row * each.result.seconds for each in batch)
        return batch

    verify_sample({Group("c", "", "gat"): [record(seed, seconds=10.0) for seed in range(50)]}, 50, 5, retrain)
    assert 240 < sum(spent) <= 300


@pytest.mark.slow
def test_one_node_of_the_runs_own_split_is_within_the_limits(real):
    graph = real("chameleon-filtered")
    nodes = [len(with_split(graph, split).nodes_in(TEST)) for split in range(10)]
    assert min(nodes) < nodes[0]
    run = {"dataset": graph.name, "changes": {"split": nodes.index(min(nodes))}}
    new = record(test=0.8 + 1 / min(nodes), val=0.8, backend="dgl", **run)
    assert judge(record(**run), new, graph)[0] == WITHIN_NOISE


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cora-gat", "cora-gcn64", "crosscheck/cora"])
def test_published_rows_pass_on_this_machine(name):
    # The cross-check's rows are of the dgl backend, so the default one stands in for other hardware.
    records = [replace(r, identity=replace(r.identity, backend="numba")) for r in published(name, 2)]
    assert DIFFERENT not in verdicts([touched(each) for each in records])


@pytest.mark.slow
def test_a_row_that_was_touched_up_fails():
    (true,) = published("cora-gat", 1)
    result = true.result
    forged = [
        touched(true, test=result.test + 0.01),
        touched(true, val=result.val + 0.02),
        touched(true, best_epoch=30),
        touched(true, seed=1),
    ]
    assert verdicts(forged) == [DIFFERENT] * 4


@pytest.mark.slow
def test_published_trials_pass_and_a_flattered_one_fails():
    search = read_searches(ROOT / "reports/comparisons/cora")[0]
    true = [touched(trial.record) for trial in search.trials[:3]]
    flattered = touched(search.trials[3].record, val=search.trials[3].record.result.val + 0.05)
    assert [each == DIFFERENT for each in verdicts([*true, flattered])] == [False] * 3 + [True]


@pytest.mark.slow
def test_the_command_tells_identical_from_rounding_and_from_different(home):
    Path("params.yaml").write_text("experiments: {k: {dataset: karate, seeds: 3, max_epochs: 10}}")
    in_process("--dataset karate --set max_epochs=10 --seeds 3 --workers 1")
    in_process("report")
    stored = {path: path.read_bytes() for path in home.glob("store/*/*")}
    assert verified("--exact")["verdict"] == IDENTICAL

    table = Path("reports/own.md")
    true = table.read_text()
    table.write_text(re.sub(r"(\d) ± ", r"\g<1>1 ± ", true))
    assert verified("--minutes 0", code=1)["altered_tables"] == ["own.md"]
    table.write_text(true)

    path = Path("reports/seeds/k.csv")
    nudged = [
        replace(r, result=replace(r.result, val_loss=r.result.val_loss + 1e-7)) for r, _ in read_rows(path)
    ]
    write_rows(path, list(map(Row, nudged)))
    assert verified(code=1)["verdict"] == DIFFERENT
    write_rows(path, [Row(touched(each)) for each in nudged])
    in_process("report")
    assert verified()["verdict"] == WITHIN_NOISE
    assert stored == {path: path.read_bytes() for path in home.glob("store/*/*")}
