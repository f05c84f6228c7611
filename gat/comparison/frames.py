"""A comparison as DataFrames, for `gat.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gat.comparison.output import write_files
from gat.comparison.plan import plan_searches
from gat.comparison.search import run_searches
from gat.comparison.standings import Standing, mean_ranks, standings_of
from gat.comparison.tables import trial_rows
from gat.config.comparison import make_comparison
from gat.config.execution import Execution
from gat.config.params import Params
from gat.data.graph import Graph
from gat.store.rows import as_dict

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Compared:
    rows: "pd.DataFrame"  # one for each data set and model, with the fields of `compare --json`
    table: "pd.DataFrame"  # mean test scores with models as rows and data sets as columns, and `mean_rank`
    trials: "pd.DataFrame"  # every trial's settings and validation score
    seeds: "pd.DataFrame"  # the winners' runs, with `split` and the columns of reports/seeds/*.csv

    @classmethod
    def of(cls, standings: Sequence[Standing]) -> "Compared":
        import pandas as pd

        rows, ranks = pd.DataFrame([each.numbers() for each in standings]), mean_ranks(standings)
        table = rows.pivot(index="model", columns="dataset", values="mean")
        table = table.reindex(index=list(ranks), columns=rows["dataset"].unique())
        table.insert(len(table.columns), "mean_rank", list(ranks.values()), allow_duplicates=True)
        seeds = [
            {"split": split.search.split, **as_dict(record), "dataset": each.dataset}
            for each in standings
            for split in each.splits
            for record in split.tested
        ]
        return cls(rows, table, pd.DataFrame(trial_rows(standings)), pd.DataFrame(seeds))


def compare_graphs(
    graphs: Sequence[Graph],
    entry: Mapping[str, Any],
    execution: Execution,
    backend: str,
    out: str | Path | None,
) -> Compared:
    """`entry` is as under `comparisons` in params.yaml, without its data sets."""
    comparison = make_comparison("compare", {**entry, "dataset": [graph.name for graph in graphs]})
    searches = plan_searches(Params(), comparison, graphs, execution, backend)
    standings = standings_of(run_searches(comparison, searches, execution))
    if out:
        write_files(comparison, standings, Path(out))
    return Compared.of(standings)
