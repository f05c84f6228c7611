from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gat.config.execution import Execution
from gat.config.params import Params, read_params
from gat.config.recipes import RECIPES
from gat.config.yaml_text import parse_assignments
from gat.data.public import DATASET_NAMES, dataset_named
from gat.errors import InputError
from gat.models import MODEL_NAMES, model_named
from gat.settings import RULES, Settings
from tests.helpers import ROOT, gat_bench


def read(text):
    Path("params.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_params(Path("params.yaml"))


def test_params_yaml_equals_the_presets():
    params = read_params(ROOT / "params.yaml")
    for section, built_in in (
        (params.datasets, {name: dataset_named(name).settings for name in DATASET_NAMES}),
        (params.models, {name: model_named(name).settings for name in MODEL_NAMES}),
        (params.recipes, RECIPES),
    ):
        for name in section:
            assert Settings().updated(section[name]) == Settings().updated(built_in[name]), name
    assert {name: set(changes) for name, changes in params.recipes.items()} == {
        n: set(c) for n, c in RECIPES.items()
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets: {cora: {dropuot: 0.5}}", "datasets.cora: Unknown key 'dropuot'. Did you mean 'dropout'"),
        ("datasets: {cora: {dropout: 1.0}}", "dropout must be a number from 0 to below 1, not 1.0"),
        ("datasets: {cora: {lr: .nan}}", "lr must be a number above 0"),
        ("datasets: {cora: {lr: '0,01'}}", "not '0,01'"),
        ("datasets: {cora: {patience: true}}", "patience must be a whole number"),
        ("datasets: {cora: {keep_on: los}}", "keep_on: Unknown value 'los'. Did you mean 'loss'"),
        ("datasets: {cora: {heads: [8]}}", "heads needs 2 entries"),
        ("datasets: {cora: {skip: [3]}}", "skip names layer 3"),
        ("datasets: {cora: {batch_graphs: 4}}", "batch_graphs has no effect"),
        ("datasets: {cora: {path: mine}}", "give your own files another name"),
        ("datasets: {mine: {}}", "needs a path"),
        ("datasets: {cora: 3}", "expected lines of `key: value`"),
        ("experimnts: {}", "Did you mean 'experiments'"),
        ("experiments: {a: {dataset: corra}}", "Did you mean 'cora'"),
        ("experiments: {a: {dataset: cora, model: gcn}}", "Did you mean 'gcn64'"),
        ("experiments: {a: {dataset: cora, seeds: 0}}", "seeds must be"),
        ("experiments: {a: {dataset: cora, model: mlp, heads: [2, 2]}}", "mlp has no attention"),
        ("experiments: {a: {dataset: cora, recipe: dgl}}", "Unknown recipe"),
        ("experiments: {'a; b': {dataset: cora}}", "cannot be a name"),
        ("studies: {s: {dataset: cora}}", "variants or a grid"),
        ("studies: {s: {dataset: cora, variants: {base: {lr: 1}}}}", "is taken"),
        ("studies: {s: {dataset: cora, grid: {lr: 0.1}}}", "must be a list"),
        (
            "studies: {s: {dataset: cora, model: mlp, grid: {self_loops: [true, false]}}}",
            "no effect anywhere",
        ),
        ("backend: dgl\nbackend: numba", "line 2 is not valid YAML"),
        ("datasets:\n\tcora: {}", "line 2 is not valid YAML"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=r"^params\.yaml: ") as failure:
        read(text)
    assert message in str(failure.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_numbers_read_as_dvc_reads_them(encoding):
    params = read("datasets:\r\n  cora: {weight_decay: 1e-3}  # ±\r\n".encode(encoding))
    assert params.experiment("cora", "gat", {}, inductive=False).settings.weight_decay == 0.001


def test_a_grid_may_switch_a_key_off_in_places():
    study = read(
        "studies: {s: {dataset: cora, grid: {dropout: [0, 0.6], per_head_masks: [true, false]}}}"
    ).studies["s"]
    assert list(study.named_changes())[:2] == ["base", "dropout=0 per_head_masks=true"]
    assert len(list(study.cells())) == 5


def test_settings_apply_in_order():
    params = read("datasets: {pubmed: {hidden: [4], max_epochs: 7}}")
    settings = params.experiment(
        "pubmed", "gat", {"recipe": "dgl-example", "lr": 0.5}, inductive=False
    ).settings
    assert (settings.hidden, settings.heads, settings.max_epochs, settings.lr) == ((4,), (8, 1), 200, 0.5)


def test_equal_experiments_have_one_spelling():
    spelled = parse_assignments(["lr=5e-3", "input_dropout=0.6", "weight_decay=0"])
    assert Params().experiment("cora", "gat", spelled, inductive=False).settings.differences() == {
        "weight_decay": 0.0
    }


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)


@given(st.dictionaries(st.sampled_from([*RULES, "recipe"]), VALUES, min_size=1, max_size=2))
def test_any_value_is_taken_or_refused_by_name(changes):
    try:
        settings = Params().experiment("cora", "gat", changes, inductive=False).settings
    except InputError as error:
        assert any(name in str(error) for name in changes)
    else:
        assert Settings().updated(settings.differences()) == settings


def test_flags_win_over_the_environment(monkeypatch):
    monkeypatch.setenv("GAT_BENCH_WORKERS", "3")
    monkeypatch.setenv("GAT_BENCH_TIME_LIMIT", "15")
    execution = Execution.from_environment(workers=5, threads=None)
    assert (execution.workers, execution.time_limit, execution.threads) == (5, 15, 1)
    monkeypatch.setenv("GAT_BENCH_LAUNCHER", "slrum")
    with pytest.raises(InputError, match=r"GAT_BENCH_LAUNCHER.*Did you mean 'slurm'"):
        Execution.from_environment()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dataset corra", "Did you mean 'cora'"),
        ("--dataset karate --set learning_rate=1", "Unknown key"),
        ("--dataset karate --set lr", "KEY=VALUE"),
        ("--dataset karate --set heads=[8,", "Write a list as"),
        ("--dataset karate --seeds 0", "seeds must be"),
        ("--dataset karate --first-seed -1", "first seed must be"),
        ("--dataset karate --workers 0", "workers must be"),
        ("--dataset karate --backend numba --device cuda", "CPUs only"),
        ("--dataset karate info", "Options go after"),
        ("sweep --dataset karate", "--variant or --grid"),
    ],
)
def test_bad_usage_exits_2_before_training(home, arguments, message):
    done = gat_bench(arguments, code=2)
    assert message in done.stderr
    assert not done.stdout
    assert not (home / "store").exists()
