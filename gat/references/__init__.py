"""Other people's numbers, one file for each paper. None of them comes from this code."""

from gat.references import velickovic
from gat.references.reference import PaperTable

PAPERS = {"velickovic": velickovic.PAPER}
TABLES = {table.name: table for paper in PAPERS.values() for table in paper.tables}

# What the GAT paper's authors ran themselves, by data set and model.
MEASURED = {
    cell: theirs for table in velickovic.TABLES for cell, theirs in table.scores.items() if not theirs.label
}


def table_of(dataset: str, recipe: str | None = None) -> PaperTable | None:
    """The recipe's own table, or else the one that needs no recipe, if it has this data set."""
    by_recipe = {table.recipe: table for table in TABLES.values() if dataset in table.datasets}
    return by_recipe.get(recipe) or by_recipe.get(None)
