"""Write the reports' files, part by part. Each part reads reports/seeds/ and reports/curves/ only."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from gat.config.params import Params
from gat.config.study import Study
from gat.files import write_text
from gat.report import figures, tables
from gat.report.effects import Effect, effects_of, findings, study_table
from gat.report.series import Series, read_series
from gat.report.table import Table, escape_markdown
from gat.report.wording import listed, ran_on, title_of
from gat.runs.plan import study_rows_path
from gat.store.record import Record
from gat.store.rows import read_rows


class Report:
    def __init__(self, params: Params, folder: Path) -> None:
        self.params, self.folder = params, folder
        self.series = read_series(params, folder)

    def write_all(self) -> list[Table]:
        """Returns the tables of experiments."""
        for study in self.params.studies.values():
            self.write_study(study)
        self.write_crosscheck()
        written = [self.write_paper_table(2), self.write_paper_table(3), self.write_own()]
        self.write_overview()
        return [table for table in written if table.rows]

    def write_paper_table(self, number: int) -> Table:
        name, (table, chosen) = f"table{number}", self._paper_table(number)
        figures.seed_distributions(chosen, self.folder / "figures" / f"{name}-seeds")
        figures.learning_curves(chosen, self.folder, self.folder / "figures" / f"{name}-curves")
        table.write(self.folder / name, _pictures(name, chosen) + tables.quoted_rows(number).markdown(2))
        metrics = {
            row["experiment"]: {
                key: round(row[key], 6) for key in ("mean", "std", "n") if row[key] is not None
            }
            for row in table.data
        }
        write_text(self.folder / "metrics" / f"{name}.json", json.dumps(metrics, indent=2) + "\n")
        return table

    def write_crosscheck(self) -> Table:
        table = tables.crosscheck(self.series, self.params, self.folder)
        table.write(self.folder / "crosscheck")
        return table

    def write_own(self) -> Table:
        table = tables.own_experiments(self.series)
        table.write(self.folder / "own")
        return table

    def write_study(self, study: Study) -> Table:
        effects = self._effects(study)
        table, stem = study_table(study, effects, self.params), self.folder / "studies" / study.name
        figures.forest(study, effects, stem)
        table.write(stem, f"![Paired differences from the base]({study.name}.png)")
        return table

    def write_overview(self) -> None:
        parts = [
            '# Do the numbers of "Graph Attention Networks" hold?',
            escape_markdown(headline(self.series)),
        ]
        for number in (2, 3):
            name, (table, chosen) = f"table{number}", self._paper_table(number)
            parts += [
                table.markdown(2),
                self._if_written(f"{name}.md", _pictures(name, chosen) + _formats(name)),
            ]
        if (own := tables.own_experiments(self.series)).rows:
            parts.append(own.markdown(2))
        parts.append(tables.crosscheck(self.series, self.params, self.folder).markdown(2))
        for study in self.params.studies.values():
            stem = f"studies/{study.name}"
            parts.append(f"## {escape_markdown(study.title or study.name)}")
            parts += map(escape_markdown, findings(study, self._effects(study)) or ["Not run."])
            parts.append(
                self._if_written(
                    f"{stem}.md", f"![Paired differences from the base]({stem}.png)\n\n{_formats(stem)}"
                )
            )
        parts.append(self._if_written("attention/README.md", _INSIDE))
        parts.append(_TRACING)
        write_text(self.folder / "README.md", "\n\n".join(filter(None, parts)) + "\n")

    def _paper_table(self, number: int) -> tuple[Table, list[Series]]:
        make, belongs = (
            (tables.table2, tables.in_table2) if number == 2 else (tables.table3, tables.in_table3)
        )
        return make(self.series, self.params.margin), list(filter(belongs, self.series))

    def _effects(self, study: Study) -> list[Effect]:
        return effects_of(study, read_rows(study_rows_path(self.folder, study.name)))

    def _if_written(self, file: str, text: str) -> str:
        return text if (self.folder / file).exists() else ""


def headline(everything: Sequence[Series]) -> str:
    measured = [series for series in everything if series.reported]
    verdicts = [series.verdict or ("too few seeds" if series.records else "not run") for series in measured]
    sentences = []
    for verdict, count in Counter(verdicts).most_common():
        chosen = [series for series, own in zip(measured, verdicts, strict=True) if own == verdict]
        names = [f"{series.shown()['Model']} on {title_of(series.dataset)}" for series in chosen]
        sentences.append(f"{verdict.capitalize()}, {count} of {len(measured)}: {listed(names)}.")
    return " ".join(sentences) or "params.yaml names none of the paper's experiments."


def attention_page(record: Record, evenness: Sequence[float]) -> str:
    """The text beside the pictures that `explain` draws. `evenness` is each layer's relative entropy."""
    title = f"# Inside {title_of(record.identity.model)} on {title_of(record.identity.dataset)}"
    if record.result.test is None:
        return f"{title}\n\nSeed {record.result.seed} failed: {record.result.error}.\n"
    shares = listed([f"{share:.2%} in layer {number}" for number, share in enumerate(evenness, start=1)])
    parts = [
        title,
        " ".join(
            [
                f"Seed {record.result.seed}, which scores {record.result.test:.1%} on the test nodes.",
                *ran_on([record]),
            ]
        ),
        "![t-SNE of the first layer's output](tsne.png)",
        "Each dot is a node, and each edge is as thick as the attention along it.",
        "![Entropy of the attention](entropy.png)",
        f"The mean entropy of a node's attention, as a share of uniform attention's, is {shares}. "
        "At 100% a layer would simply average its neighbours.",
        "![One node's attention](neighbourhood.png)",
    ]
    return "\n\n".join(parts) + "\n"


def _pictures(name: str, chosen: Sequence[Series]) -> str:
    if not any(series.scores for series in chosen):
        return ""
    return (
        f"![Each seed against the paper](figures/{name}-seeds.png)\n\n"
        f"![Learning curves](figures/{name}-curves.png)\n\n"
    )


def _formats(stem: str) -> str:
    return f"The full table: [Markdown]({stem}.md), [LaTeX]({stem}.tex), [CSV]({stem}.csv)."


_INSIDE = """## Inside a trained model

![The first layer's features](attention/tsne.png)

[More pictures of the attention, and what they show](attention/README.md)."""

_TRACING = """## Where the numbers come from

This page is generated from the rows in [seeds/](seeds/). Each row is one run, with its settings, commit, data
fingerprint, library versions and hardware. `gat-bench verify` trains some of them again."""
