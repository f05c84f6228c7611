from pathlib import Path

from tests.helpers import gat_bench


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_init_overwrites_nothing_and_says_how_to_get_dvc():
    for name in ("README.md", ".gitignore"):
        Path(name).write_text("mine")
    before = contents()
    assert "pip install dvc" in gat_bench("init", env={"PATH": ""}).stdout
    after = contents()
    assert before.items() < after.items()
    assert {Path(name) for name in ("BENCHMARK.md", "params.yaml", "dvc.yaml", "my_layer.py")} < after.keys()

    advice = gat_bench("init", code=2).stderr.partition("as in: gat-bench ")[2]
    assert contents() == after
    gat_bench(advice)
    assert Path("my-benchmark/README.md").read_bytes() == after[Path("BENCHMARK.md")]
