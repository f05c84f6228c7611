"""Write the reports' files, part by part, from the rows and curves in their folder."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gat import references
from gat.config.params import Params
from gat.config.study import Study
from gat.files import write_text
from gat.references.reference import PaperTable, Reaches
from gat.references.velickovic import CLAIMS
from gat.report import figures, studies, tables, tuned
from gat.report.claims import Evidence
from gat.report.classes import class_table, draw_confusion
from gat.report.crosscheck import crosscheck
from gat.report.effects import Effect, effects_of
from gat.report.series import Series, planned, read_series
from gat.report.table import Table, escape_markdown
from gat.report.wording import listed
from gat.runs.plan import study_rows_path
from gat.store.rows import read_rows


class Report:
    def __init__(self, params: Params, folder: Path, *, draft: Path | None = None) -> None:
        """With `draft`, the texts are written there and no figure is drawn, so `folder` is only read."""
        self.params, self.folder, self.out, self.draws = params, folder, draft or folder, not draft

    @cached_property
    def experiments(self) -> list[Series]:
        return [read_series(self.params, self.folder, name) for name in self.params.experiments]

    @cached_property
    def effects(self) -> dict[str, list[Effect]]:
        return {name: self._effects(study) for name, study in self.params.studies.items()}

    @cached_property
    def variants(self) -> list[Series]:
        return [
            series
            for name, study in self.params.studies.items()
            for series in studies.series_of(study, self.effects[name], self.params.margin)
        ]

    def texts(self) -> dict[str, str]:
        """What `write_all` would write, figures aside, by path within the folder."""
        with TemporaryDirectory() as draft:
            Report(self.params, self.folder, draft=Path(draft)).write_all()
            files = sorted(path for path in Path(draft).rglob("*") if path.is_file())
            return {path.relative_to(draft).as_posix(): path.read_bytes().decode() for path in files}

    def write_all(self) -> list[Table]:
        """Returns the tables of experiments."""
        for study in self.params.studies.values():
            self.write_study(study)
        self.write_crosscheck()
        written = [
            *(self.write_paper_table(theirs.name) for theirs in self._paper_tables()),
            self.write_own(),
        ]
        self.write_overview()
        return [table for table in written if table.rows]

    def write_paper_table(self, name: str) -> Table:
        theirs = references.TABLES[name]
        chosen = self._rows_of(theirs)
        table = self._paper_table(theirs)
        if self.draws:
            figures.seed_distributions(chosen, self.out / "figures" / f"{name}-seeds")
            # A recipe's table usually comes from a study, which keeps no curves.
            if not theirs.recipe or any(series.curves for series in chosen):
                figures.learning_curves(chosen, self.out / "figures" / f"{name}-curves")
        quoted = tables.quoted_rows(theirs).markdown(2) if theirs.quoted else ""
        table.write(self.out / name, _paragraphs(_pictures(name, chosen), quoted))
        metrics = {
            row["experiment"]: {
                key: round(row[key], 6) for key in ("mean", "std", "n") if row[key] is not None
            }
            for row in table.data
        }
        write_text(self.out / "metrics" / f"{name}.json", json.dumps(metrics, indent=2) + "\n")
        return table

    def write_crosscheck(self) -> Table:
        table = crosscheck(self.experiments, self.params, self.folder)
        table.write(self.out / "crosscheck")
        return table

    def write_own(self) -> Table:
        table = tables.own_experiments(self.experiments)
        details = [self._classes(series) for series in self.experiments if not series.table]
        table.write(self.out / "own", _paragraphs(*details))
        return table

    def _classes(self, series: Series) -> str:
        """The score of each class, and the confusion matrix."""
        if not (series.classes and series.classes.seeds):
            return ""
        if self.draws:
            draw_confusion(series.classes, self.out / "classes" / series.name, series.long_title)
        table = class_table(series.classes, f"{series.long_title}. ")
        return _paragraphs(table.markdown(2), f"![The confusion matrix](classes/{series.name}.png)")

    def write_study(self, study: Study) -> Table:
        effects, stem = self._effects(study), self.out / "studies" / study.name
        table = studies.study_table(study, effects, self.params)
        if self.draws:
            figures.forest(study, effects, stem)
        table.write(stem, _forest(study.name, effects))
        return table

    def write_recipe_tables(self) -> None:
        """Those that have rows. They have no stage of their own, since any study may feed them."""
        for theirs in self._paper_tables():
            if theirs.recipe:
                self.write_paper_table(theirs.name)

    def write_overview(self) -> None:
        evidence = Evidence(self.params, self.folder, [*self.experiments, *self.variants], self._is_written)
        openings = [evidence.opening(c) for c in CLAIMS if isinstance(c, Reaches) and c.text_recipe]
        parts = [
            _TITLE,
            *map(escape_markdown, openings),
            self._faults(),
            evidence.table(CLAIMS).grid(),
            _TERMS,
        ]
        for theirs in references.TABLES.values():
            chosen, name = self._rows_of(theirs), theirs.name
            if theirs not in self._paper_tables():
                parts += [f"## {theirs.title}", _NO_ROWS.format(recipe=theirs.recipe)]
                continue
            parts.append(self._paper_table(theirs).markdown(2))
            parts.append(self._if_written(f"{name}.md", _pictures(name, chosen), _formats(name)))
        if (own := tables.own_experiments(self.experiments)).rows:
            parts += [own.markdown(2), self._if_written("own.md", _formats("own"))]
        for name, study in self.params.studies.items():
            stem, effects = f"studies/{name}", self.effects[name]
            parts.append(f"## {escape_markdown(study.title or name)}")
            parts += map(escape_markdown, studies.findings(study, effects, self.params))
            parts.append(self._if_written(f"{stem}.md", _forest(stem, effects), _formats(stem)))
        parts += [
            self._comparisons(),
            crosscheck(self.experiments, self.params, self.folder).markdown(2),
            self._if_written("attention/README.md", _INSIDE),
            _TRACING,
        ]
        write_text(self.out / "README.md", _paragraphs(*parts) + "\n")

    def _paper_tables(self) -> list[PaperTable]:
        """A table that needs a recipe is written only once it has rows."""
        return [
            theirs
            for theirs in references.TABLES.values()
            if not theirs.recipe or any(series.records for series in self._rows_of(theirs))
        ]

    def _paper_table(self, theirs: PaperTable) -> Table:
        return tables.paper_table(theirs, self._rows_of(theirs), self.params.margin, self.experiments)

    def _rows_of(self, theirs: PaperTable) -> list[Series]:
        # Without a recipe to ask for a table, every variant of every ablation would be in it.
        candidates = [*self.experiments, *(self.variants if theirs.recipe else [])]
        rows: list[Series] = []
        for series in (series for series in candidates if series.table is theirs):
            # Studies can share a base, and its runs are one row.
            if not (series.study and series.records and any(series.same_runs(row) for row in rows)):
                rows.append(series)
        return rows

    def _effects(self, study: Study) -> list[Effect]:
        return effects_of(study, read_rows(study_rows_path(self.folder, study.name)))

    def _faults(self) -> str:
        """An entry that cannot be read is missing from the page, which must not pass unnoticed."""
        faults = [f"{place} ({cause.rstrip('.')})" for place, cause in self.params.faults.items()]
        return (
            escape_markdown(f"This page does without these entries of params.yaml: {listed(faults)}.")
            if faults
            else ""
        )

    def _comparisons(self) -> str:
        written = sorted(page.stem for page in (self.folder / "comparisons").glob("*.md"))
        parts = []
        for name in dict.fromkeys([*self.params.comparisons, *written]):
            stem = f"comparisons/{name}"
            if name not in written:
                parts.append(f"The comparison “{escape_markdown(name)}” has not been run.")
                continue
            for rivals in tuned.rivals_of(tables.BASELINE, self.folder / f"{stem}.csv").values():
                parts.append(escape_markdown(tuned.finding(tables.BASELINE, rivals)))
            parts.append(_formats(stem, f"All of the comparison “{escape_markdown(name)}”"))
        return _paragraphs(_COMPARISONS, *parts) if parts else ""

    def _if_written(self, file: str, *parts: str) -> str:
        return _paragraphs(*parts) if self._is_written(file) else ""

    def _is_written(self, file: str) -> bool:
        return (self.out / file).exists() or (self.folder / file).exists()


def experiments_shown(params: Params, part: str) -> list[str]:
    """The experiments in a paper's table, such as "table2", or in "own". Reads no rows."""
    tables_of = {name: planned(params, name).table for name in params.experiments}
    return [name for name, table in tables_of.items() if (table.name if table else "own") == part]


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _pictures(name: str, chosen: Sequence[Series]) -> str:
    return _paragraphs(
        f"![Each run against the paper](figures/{name}-seeds.png)" if any(s.scores for s in chosen) else "",
        f"![Learning curves](figures/{name}-curves.png)" if any(s.curves for s in chosen) else "",
    )


def _forest(stem: str, effects: Sequence[Effect]) -> str:
    compared = any(effect.pairs for effect in effects)
    return f"![Paired differences from the base]({stem}.png)" if compared else ""


def _formats(stem: str, what: str = "The full table") -> str:
    return f"{what}: [Markdown]({stem}.md), [LaTeX]({stem}.tex), [CSV]({stem}.csv)."


_TITLE = '# Do the numbers and claims of "Graph Attention Networks" hold?'

_TERMS = """GAT is the paper's graph attention network, and Const-GAT is the same with equal attention to
every neighbour. GCN is a graph convolutional network, GCN-64 is one with 64 hidden units, and the MLP ignores
the graph. Cora, Citeseer and Pubmed are graphs of papers and their citations. PPI is a set of protein graphs,
whose score, micro-F1, runs from 0 to 1. A *skip connection* hands a node's own input straight past a layer.

A *seed* is one training run with its own random draws, and a *split* is one choice of training, validation
and test nodes. Two models are compared pair by pair, on the same seeds or splits, and n counts seeds unless
it says splits. A *point* is one percentage point of test score. A *study* changes one experiment, its *base*,
in several ways, each a *variant*. A *recipe* is someone else's way to train, as a named group of settings.
*Patience* ends a run after a number of epochs without progress on the validation nodes.

A difference is *clear* if chance is unlikely to explain it, given how many were tested together: a claim's
data sets above, and a whole study below. A difference near that threshold may be clear in only one."""

_NO_ROWS = "This has not been run. It needs an experiment or a study with `recipe: {recipe}`."

_COMPARISONS = """## Models tuned alike

Each comparison gives every model the same number of *trials*, each one choice of settings, and keeps the one
with the best validation score."""

_INSIDE = """## Inside a trained model

![The first layer's features](attention/tsne.png)

[More pictures of the attention, and what they show](attention/README.md)."""

_TRACING = """## Where the numbers come from

This page is generated from the rows in [seeds/](seeds/). Each row is one run, with its settings, commit, data
fingerprint, library versions and hardware. `gat-bench verify` trains some of them again."""
