"""Reports, from made-up seeds whose right numbers are known."""

import csv
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gat.config.params import Params, Request, make_study
from gat.errors import InputError
from gat.report import figures
from gat.report.build import Report
from gat.report.effects import effects_of, study_table
from gat.report.table import Table
from gat.store.rows import Row, read_rows, write_curves, write_rows
from gat.training.result import Epoch
from tests.helpers import ROOT, gat_bench, record

REPORTS = Path("reports")
AWKWARD = r"=1+1 | *a* _b_ <i> $5 & 50% #1 {x} ~^\ [l](u)"


def publish(name, records):
    write_rows(REPORTS / "seeds" / f"{name}.csv", [Row(each) for each in records])


def seeds(scores, **options):
    return [record(seed, score, **options) for seed, score in enumerate(scores)]


def table2(margin=None, **requests):
    params = Params(margin=margin, experiments={k.replace("_", "-"): v for k, v in requests.items()})
    return Report(params, REPORTS).write_paper_table(2)


def test_a_row_says_how_much_has_finished():
    publish("cora-gat", seeds([0.829, 0.830, 0.831]))
    publish(
        "pubmed-gat", [*seeds([0.70, 0.71], dataset="pubmed"), record(2, dataset="pubmed", error="diverged")]
    )
    table = table2(
        cora_gat=Request("cora", seeds=10),
        citeseer_gat=Request("citeseer"),
        pubmed_gat=Request("pubmed", seeds=3),
    )
    assert [(row["Ours"], row["n"], row["Paper"], row["Verdict"]) for row in table.rows] == [
        ("83.00 ± 0.10", "3 of 10 seeds", "83.0 ± 0.7", "reproduced"),
        ("", "not run", "72.5 ± 0.7", ""),
        ("70.50 ± 0.71", "2 of 3 seeds, 1 failed", "79.0 ± 0.3", "below"),
    ]
    assert "failed seeds are in no mean (2)" in table.markdown()


def test_the_margin_decides_and_the_headline_follows():
    publish("cora-gat", seeds([0.849, 0.850, 0.851]))
    for margin, headline in (
        (None, "Above, 1 of 1: GAT on Cora."),
        (0.03, "Reproduced, 1 of 1: GAT on Cora."),
    ):
        Report(Params(margin=margin, experiments={"cora-gat": Request("cora")}), REPORTS).write_overview()
        assert (REPORTS / "README.md").read_text().split("\n\n")[1] == headline


def test_other_settings_get_no_verdict():
    publish("cora-gat", seeds([0.829, 0.831], changes={"lr": 0.1}))
    table = table2(cora_gat=Request("cora"))
    assert table.rows[0]["Verdict"] == "modified"
    assert table.notes[:2] == [
        "cora-gat is modified: lr=0.1.",
        "cora-gat was trained before the last edit to params.yaml.",
    ]


def test_a_study_pairs_by_seed_corrects_p_and_picks_on_validation():
    study = make_study("s", {"dataset": "cora", "seeds": 3, "grid": {"lr": [0.1, 0.2, 0.005]}})
    variants = {
        "base": seeds([0.10, 0.50, 0.90], val=0.5),
        "lr=0.1": seeds([0.11, 0.52, 0.93], changes={"lr": 0.1}, val=0.4)[::-1],
        "lr=0.2": seeds([0.00, 0.40, 0.79], changes={"lr": 0.2}, val=0.6),
        "lr=0.005": seeds([0.10, 0.50, 0.90], val=0.5),
    }
    rows = [Row(each, variant) for variant, records in variants.items() for each in records]
    table = study_table(study, effects_of(study, rows), Params())
    assert [(row["Difference [95% interval]"], row["p"]) for row in table.rows] == [
        ("", ""),
        ("+2.00 [−0.48, +4.48]", "0.074"),
        ("−10.33 [−11.77, −8.90]", "0.002"),
        ("same as base", ""),
    ]
    assert table.notes[:2] == [
        "On Cora, lower than the base: lr=0.2 (−10.33); no clear difference: lr=0.1.",
        "Best by mean validation score: lr=0.2 on Cora.",
    ]


def test_the_split_is_the_unit_where_there_are_splits():
    study = make_study("s", {"dataset": "cora", "seeds": 2, "splits": 3, "variants": {"v": {"lr": 0.1}}})
    rows = []
    for split in (1, 2, 3):
        rows += [Row(each, "base") for each in seeds([0.4, 0.6], changes={"split": split})]
        rows += [
            Row(each, "v") for each in seeds([0.5 + split / 100] * 2, changes={"split": split, "lr": 0.1})
        ]
    variant = study_table(study, effects_of(study, rows), Params()).rows[1]
    assert (variant["n"], variant["Difference [95% interval]"]) == ("3 × 2", "+2.00 [−0.48, +4.48]")


def test_users_text_stays_text():
    table = Table("t", [{"Variant": AWKWARD}], [{"variant": AWKWARD, "difference": -0.5}])
    table.write(Path("t"))
    assert r"=1+1 \| \*a\* \_b\_ \<i\> \$5 \& 50% \#1 {x} \~^\\ [l\](u)" in Path("t.md").read_text()
    assert r"\$5 \& 50\% \#1 \{x\} \textasciitilde{}" in Path("t.tex").read_text()
    assert list(csv.reader(Path("t.csv").read_text().splitlines()))[1] == [f"'{AWKWARD}", "-0.5"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles():
    Table(AWKWARD, [{AWKWARD: f"[{AWKWARD}"}], notes=[AWKWARD]).write(Path("awkward"))
    tables = [Path("awkward.tex"), *(ROOT / "reports").rglob("*.tex")]
    body = "\\clearpage\n".join(path.read_text() for path in tables)
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("with_curves", "title"), [(2, "GAT on PPI, mean of n = 2"), (0, "")])
def test_curves_count_only_the_seeds_that_have_one(monkeypatch, with_curves, title):
    curves = {name: [0.5, 0.6] for name in Epoch._fields}
    trained = seeds([0.97] * with_curves, dataset="ppi", curves=curves)
    imported = record(5, 0.97, dataset="ppi")
    publish("ppi-gat", [*trained, imported])
    write_curves(REPORTS / "curves" / "ppi-gat.csv", [*trained, imported])
    drawn = {}
    monkeypatch.setattr(figures, "save", lambda figure, stem: drawn.update({stem.name: figure}))
    Report(Params(experiments={"ppi-gat": Request("ppi")}), REPORTS).write_paper_table(3)
    assert drawn["table3-curves"].axes[0].get_title() == title


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1), st.floats(0, 1)
)
def test_rows_come_back_as_they_were_written(tmp_path_factory, variant, score):
    path, rows = tmp_path_factory.mktemp("rows") / "rows.csv", [Row(record(3, score), variant)]
    write_rows(path, rows)
    assert read_rows(path) == rows


@pytest.mark.parametrize(("delimiter", "empty_columns"), [(";", 0), ("\t", 0), (",", 2)])
def test_rows_saved_by_a_spreadsheet(delimiter, empty_columns):
    publish("x", [record()])
    header, row = (REPORTS / "seeds" / "x.csv").read_text().replace(",", delimiter).splitlines()
    end = delimiter * empty_columns + "\r\n"
    Path("x.csv").write_text(f"{header.upper()}{end}  {end}{row}{end}", "utf-8-sig")
    assert read_rows(Path("x.csv")) == [Row(record())]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.8,", "80,", "between 0 and 1"),
        ("{}", '"{""lr"": 1}"', "key does not match"),
        (",abc", "", "cells"),
    ],
)
def test_an_edited_row_is_refused_by_line(old, new, cause):
    publish("x", [record()])
    path = REPORTS / "seeds" / "x.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=rf"x\.csv, line 2: .*{cause}"):
        read_rows(path)


def test_report_takes_what_has_finished_and_keeps_what_was_published():
    Path("params.yaml").write_text(
        "experiments: {k: {dataset: karate, seeds: 5, max_epochs: 3}, ppi-gat: {dataset: ppi, seeds: 10}}"
    )
    on_a_gpu = seeds([0.97, 0.98], dataset="ppi")
    publish("ppi-gat", [replace(each, identity=replace(each.identity, device="cuda")) for each in on_a_gpu])
    before = (REPORTS / "seeds" / "ppi-gat.csv").read_bytes()
    gat_bench("--dataset karate --seeds 2 --set max_epochs=3 --workers 1")
    shown = gat_bench("report").stdout
    assert "2 of 5 seeds" in shown
    assert "0.9750 ± 0.0071  2 of 10 seeds" in shown
    assert (REPORTS / "seeds" / "ppi-gat.csv").read_bytes() == before
    assert r"[\u2212" in gat_bench("report", env={"PYTHONIOENCODING": "iso-8859-5"}).stdout
