"""The best validation score against the trials spent. A line that still climbs at its end wants more."""

import math
from collections.abc import Sequence
from pathlib import Path

from gat import drawing
from gat.comparison.standings import Standing
from gat.comparison.tables import model_titles, unit_of

_COLUMNS = 3
_DASHES = ("-", "--", "-.", ":")  # so that lines which coincide, or are printed in grey, can be told apart


@drawing.house_style()
def draw_budget(models: Sequence[str], standings: Sequence[Standing], stem: Path) -> None:
    from matplotlib.ticker import MaxNLocator

    datasets, names = list(dict.fromkeys(each.dataset for each in standings)), model_titles(models)
    rows = math.ceil(len(datasets) / _COLUMNS)
    width = 3.6 if len(datasets) > 1 else 5.5
    figure, grid = drawing.panels(min(len(datasets), _COLUMNS), rows, 0.5 + 2.9 * rows, width)
    for axes in grid.flat[len(datasets) :]:
        axes.set_visible(False)
    for axes, dataset in zip(grid.flat, datasets, strict=False):
        own = [each for each in standings if each.dataset == dataset]
        unit, splits = unit_of(own[0]), len(own[0].splits)
        for index, each in enumerate(own):
            scores = [score * unit.scale for score in each.best_so_far()]
            style = {
                "color": drawing.COLOURS[index % len(drawing.COLOURS)],
                "linestyle": _DASHES[index % len(_DASHES)],
            }
            axes.step(range(1, len(scores) + 1), scores, where="post", marker="o", ms=2.5, **style)
        axes.set_title(own[0].title + (f", mean of {splits} splits" if splits > 1 else ""))
        axes.set(xlabel="Trials spent", ylabel=f"Best validation {unit.name}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    labels = [names[model] for model in models]
    per_row = max(1, int(figure.get_figwidth() / (0.55 + 0.07 * max(map(len, labels)))))
    figure.legend(grid.flat[0].lines, labels, loc="outside lower center", ncols=per_row, frameon=False)
    drawing.save(figure, stem)
