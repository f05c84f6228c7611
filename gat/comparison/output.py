"""What a comparison prints, and the files that it writes."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gat.comparison import tables
from gat.comparison.picture import draw_budget
from gat.comparison.standings import Standing, mean_ranks
from gat.config.comparison import Comparison
from gat.files import write_csv
from gat.report.table import Bold
from gat.store.rows import Row, write_rows


def as_json(comparison: Comparison, standings: Sequence[Standing]) -> dict[str, Any]:
    return {
        "comparison": comparison.name,
        "space": {key: values.written for key, values in comparison.space.items()},
        "rows": [each.numbers() for each in standings],
        "mean_ranks": mean_ranks(standings),
    }


def as_text(comparison: Comparison, standings: Sequence[Standing]) -> str:
    """A terminal has no bold, so a star stands for it."""
    summary = tables.summary_table(comparison, standings)
    rows = [
        {name: f"{cell} *" if isinstance(cell, Bold) else cell for name, cell in row.items()}
        for row in summary.rows
    ]
    starred = replace(
        summary, rows=rows, notes=[note.replace("Bold marks", "* marks") for note in summary.notes]
    )
    return f"{starred.text()}\n\n{tables.detail_table(comparison, standings).text()}"


def write_files(comparison: Comparison, standings: Sequence[Standing], folder: Path) -> Path:
    """Returns the page that shows the rest."""
    stem = folder / comparison.name
    sections = [
        tables.detail_table(comparison, standings).markdown(2),
        "## Was the budget enough?",
        "A line that still climbs at its right end belongs to a model that more trials would help.",
        f"![The best validation score against the trials spent]({stem.name}.png)",
        tables.chosen_table(comparison, standings).markdown(2),
        tables.space_table(comparison, standings).markdown(2),
    ]
    tables.summary_table(comparison, standings).write(stem, "\n\n".join(sections))
    draw_budget(comparison.models, standings, stem)
    trials = [{**row, "settings": json.dumps(row["settings"])} for row in tables.trial_rows(standings)]
    write_csv(stem.with_suffix(".trials.csv"), list(trials[0]), (row.values() for row in trials))
    write_rows(stem.with_suffix(".seeds.csv"), [Row(record) for each in standings for record in each.tested])
    return stem.with_suffix(".md")
