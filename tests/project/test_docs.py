"""The README, the docs and the notebook say what the code does."""

import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import nbclient
import nbformat
import pytest

from gat.config.execution import Execution
from gat.config.params import read_params
from gat.project import Project
from gat.report.audit import audit
from gat.report.build import Report
from gat.report.wording import anchor
from gat.settings import Settings
from tests.helpers import HANG_SECONDS, MIRROR, ROOT, gat_bench, mirror_file

README = (ROOT / "README.md").read_text()


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def table_rows(text):
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:2] == "| "
    ]


@pytest.mark.slow
def test_the_reports_and_the_readmes_findings_follow_from_the_rows():
    report = Report(Project(ROOT))
    before, findings, after = " ".join(README.split()).partition(" ".join(report.findings().split()))
    assert findings, f"The README's findings should read:\n{report.findings()}"
    assert "*" not in findings  # which marks what the rows lack, or do not bear out
    prose = re.sub(r"```.*?```|`.*?`|!?\[.*?\]\(.*?\)", "", before + after)
    assert re.findall(r"\d+\.\d+|\d+ ?%", prose) == []
    assert audit(report) == {}
    (figure,), tests = report.pages["claims"].pictures, report.table("claims").data
    assert [bar.mean for bar in figure.data[0]] == [test["difference"] for test in tests]  # none is left out


@pytest.mark.slow
def test_the_readmes_quick_examples_run():
    for folder in ("examples", "layers"):
        shutil.copytree(ROOT / folder, folder)
    block = blocks(README.partition("## Try it")[2], "sh")[0]  # the next block trains for minutes
    commands = [
        shlex.split(line, comments=True) for line in block.splitlines() if line.startswith("gat-bench")
    ]
    assert len(commands) >= 3
    for command in commands:
        assert gat_bench("", *command[1:], env={"GAT_BENCH_WORKERS": "1"}).stdout


@pytest.mark.slow
def test_the_python_examples_run():
    names = {}
    exec("".join(blocks((ROOT / "docs" / "python.md").read_text(), "python")), names)
    assert len(names["results"].models) == 3


def test_the_study_in_the_docs_is_valid():
    (block,) = blocks((ROOT / "docs" / "ablations.md").read_text(), "yaml")
    Path("params.yaml").write_text(block)
    assert len(read_params(Path("params.yaml")).studies["heads"].named_changes()) == 5


def test_every_setting_is_documented_with_its_default():
    rows = table_rows(manual := "".join(path.read_text() for path in (ROOT / "docs").glob("*.md")))
    for name, default in Settings().as_dict().items():
        assert [f"`{name}`", f"`{json.dumps(default).strip(chr(34))}`"] in [row[:2] for row in rows]
    for each in fields(Execution):
        assert f"`GAT_BENCH_{each.name.upper()}`" in manual, each.name


@pytest.mark.parametrize("folder", [".", "docs", "reports", "reports/studies", "reports/attention"])
def test_links_lead_somewhere(folder):
    pages = list((ROOT / folder).glob("*.md"))
    assert pages
    for page in pages:
        for target, place in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / (target or page.name)
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if place else [""]
            assert place in map(anchor, headings), f"{page.name}: {target}#{place}"


@pytest.mark.slow
def test_the_tutorial_runs():
    if MIRROR:
        mirror_file("linqs/cora.zip")
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=HANG_SECONDS).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert "13,264 directed edges" in text
    assert "All 8 heads agree" in text
    assert float(re.search(r"epoch  200 .* accuracy (\S+)\n", text)[1]) > 0.75
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5


def test_the_readme_counts_the_means_below_luo_et_als():
    import pandas as pd

    tables = pd.concat(pd.read_csv(ROOT / f"reports/{name}.csv") for name in ("luo", "luo-platonov"))
    gaps = tables[tables.verdict != "modified"].difference.dropna()  # on their splits alone
    said = re.search(r"(\d+) of our (\d+) means", README).groups()
    assert [*map(int, said)] == [(gaps < 0).sum(), len(gaps)]


def test_the_table_on_luo_et_al_follows_from_the_rows():
    import pandas as pd

    files = ("reports/seeds/studies/luo.csv", "benchmarks/luo_in_pyg.csv")
    ours, pyg = (pd.read_csv(ROOT / file).groupby(["dataset", "model"]).test for file in files)
    expected = [
        [f"{100 * side.mean()[cell]:.2f} ± {100 * side.std()[cell]:.2f}" for side in (ours, pyg)]
        for cell in pyg.groups
    ]
    section = (ROOT / "docs/settings.md").read_text().partition("### Luo et al.'s networks")[2]
    assert [row[1:3] for row in table_rows(section.partition("\n#")[0])[1:]] == expected
