"""Luo et al., "Classic GNNs are Strong Baselines", 2024."""

from gat.references.reference import PaperTable, Reported

_SOURCE = (
    "Luo et al.'s (2024) figures are from the README of their code, LUOyk1999/tunedGNN at 23f9604, which "
    "the recipe follows. They released no code for their search, and their results file records test scores "
    "only, so these settings may have been chosen on test scores. Const-GAT is ours, with their GAT's "
    "settings."
)


def _cells(dataset: str, n: int, **in_percent: tuple[float, float]) -> dict[tuple[str, str], Reported]:
    return {
        (dataset, model): Reported(round(mean / 100, 4), round(std / 100, 4), n)
        for model, (mean, std) in in_percent.items()
    }


CITATION_GRAPHS = PaperTable(
    name="luo",
    title="Luo et al.'s networks on the citation graphs",
    source=_SOURCE,
    recipe="luo",
    scores={
        **_cells("cora", 5, gcn=(85.10, 0.67), sage=(83.88, 0.65), gat=(84.46, 0.55)),
        **_cells("citeseer", 5, gcn=(73.14, 0.67), sage=(72.26, 0.55), gat=(72.22, 0.84)),
        **_cells("pubmed", 5, gcn=(81.12, 0.52), sage=(79.72, 0.50), gat=(80.28, 0.64)),
    },
    notes=[
        "Their scores are on one random split, and not on Planetoid's, which the GAT paper uses. The study "
        "luo-planetoid puts the same settings on that one."
    ],
)

PLATONOVS_GRAPHS = PaperTable(
    name="luo-platonov",
    title="Luo et al.'s networks on Platonov et al.'s graphs",
    source=_SOURCE,
    recipe="luo",
    random_splits=True,
    scores={
        **_cells("squirrel-filtered", 10, gcn=(45.01, 1.63), sage=(40.78, 1.47), gat=(41.73, 2.07)),
        **_cells("chameleon-filtered", 10, gcn=(46.29, 3.40), sage=(44.81, 4.74), gat=(44.13, 4.17)),
        **_cells("minesweeper", 3, gcn=(97.86, 0.24), sage=(97.77, 0.62), gat=(97.73, 0.73)),
    },
)
