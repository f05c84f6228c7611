"""The report's figures: a PNG to read and a PDF for a paper."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gat.config.study import BASE, Study
from gat.drawing import BLUE, COLOURS, GREY, ORANGE, house_style, panels, save
from gat.report.effects import HIGHER, LOWER, SAME, Effect, too_few
from gat.report.series import MODIFIED, NOT_CONVERGED, Series
from gat.report.stats import LEVEL
from gat.report.studies import base_title

COLUMNS = 3
MOST_VARIANTS = 60  # in one figure
_NEAR = 5  # standard deviations, within which two series can share an axis


@house_style()
def seed_distributions(everything: Sequence[Series], stem: Path) -> None:
    """Every run as a dot, over the paper's mean ± std."""
    groups = _sharing_an_axis([series for series in everything if series.scores])
    # A panel has room for four labels. With more, the panels widen and fewer share a row.
    stretch = max([1, *(len(group) / 4 for group in groups)])
    columns = max(1, int(COLUMNS / stretch))
    rows = max(1, math.ceil(len(groups) / columns))
    figure, grid = panels(min(len(groups), columns), rows, height=0.4 + 2.6 * rows, width=3.0 * stretch)
    for axes, group in zip(grid.flat, groups, strict=False):
        for place, series in enumerate(group):
            _draw_runs(axes, place, series)
        names = [_tick_label(series, 40 // len(group)) for series in group]
        axes.set_xticks(range(len(group)), names, fontsize=9 if len(group) < 4 else 7)
        axes.set(title=group[0].data_title, ylabel=f"test {group[0].unit.name}")
    for axes in grid.flat[len(groups) :]:
        axes.set_visible(False)
    _one_legend(figure)
    save(figure, stem)


def _tick_label(series: Series, width: int) -> str:
    caveat = f"\n{series.verdict}" if series.verdict in (MODIFIED, NOT_CONVERGED) else ""
    return f"{textwrap.fill(series.title, max(width, 9))}\nn = {len(series.scores)}{caveat}"


def _sharing_an_axis(chosen: Sequence[Series]) -> list[list[Series]]:
    """Each data set's series. Those that lie far apart would squash each other, and come in later panels."""

    def spread(series: Series) -> float:
        return max(float(np.std(series.scores)), (series.reported and series.reported.std) or 0)

    def near(one: Series, other: Series) -> bool:
        if one.table and one.table.collapses:  # a collapse shows only beside the runs that learnt
            return True
        gap = abs(np.mean(one.scores) - np.mean(other.scores))
        return bool(gap <= _NEAR * min(spread(one), spread(other)))

    groups: dict[tuple[int, str], list[Series]] = {}
    for series in chosen:
        rank = 0
        while (rank, series.dataset) in groups and not near(groups[rank, series.dataset][0], series):
            rank += 1
        groups.setdefault((rank, series.dataset), []).append(series)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _draw_runs(axes: Any, place: int, series: Series) -> None:
    scale, ends = series.unit.scale, (place - 0.42, place + 0.42)
    scores = np.array(series.scores) * scale
    if theirs := series.reported:
        if theirs.std:
            low, high = (theirs.mean - theirs.std) * scale, min(theirs.mean + theirs.std, 1) * scale
            axes.fill_between(ends, low, high, color=ORANGE, alpha=0.2, lw=0, label="the paper's ± std")
        style, label = ("--", f" ({theirs.label})") if theirs.label else ("-", "")
        axes.hlines(theirs.mean * scale, *ends, color=ORANGE, ls=style, label=f"the paper's mean{label}")
    across = place + np.linspace(-0.36, 0.36, len(scores) + 2)[1:-1]
    axes.scatter(
        across, scores, s=9 if len(scores) > 30 else 18, color=BLUE, alpha=0.6, lw=0, label="one run"
    )
    axes.hlines(scores.mean(), *ends, color=BLUE, label="our mean")


@house_style()
def learning_curves(everything: Sequence[Series], stem: Path) -> None:
    """A row of panels for each data set. The last panel gives the n behind each epoch's mean."""
    chosen = [series for series in everything if series.curves]
    datasets, titles = (
        list(dict.fromkeys(getattr(s, name) for s in chosen)) for name in ("dataset", "title")
    )
    rows = max(len(datasets), 1)
    figure, grid = panels(4 if chosen else 0, rows, height=0.6 + 2.0 * rows, width=2.3)
    for series in chosen:
        row, curves = grid[datasets.index(series.dataset)], series.curves
        colour = COLOURS[titles.index(series.title) % len(COLOURS)]
        quantities = [
            ("train_loss", "training loss", 1, math.inf),
            ("val_loss", "validation loss", 1, math.inf),
            ("val_score", f"validation {series.unit.name}", series.unit.scale, series.unit.scale),
        ]
        for axes, (column, name, scale, ceiling) in zip(row, quantities, strict=False):
            mean = np.array(curves[column]) * scale
            axes.plot(curves["epoch"], mean, color=colour, lw=1.1, label=series.title)
            if f"{column}_std" in curves:
                std = np.array(curves[f"{column}_std"]) * scale
                # One stray seed can widen a band past any value that a run could have.
                low, high = np.clip([mean - std, mean + std], 0, ceiling)
                axes.fill_between(curves["epoch"], low, high, color=colour, alpha=0.25, lw=0)
            axes.set(title=name)
        # Imported seeds may have a score but no curve, so this n can be less than the table's.
        width = 0.9 + 1.1 * (len(titles) - 1 - titles.index(series.title))  # equal counts all stay in view
        row[3].step(curves["epoch"], curves["seeds"], color=colour, lw=min(width, 6), where="post")
        row[3].set(title="seeds in the mean")
        row[0].set_ylabel(series.data_title, fontsize=11)
    for axes in grid[:, -1]:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.locator_params(axis="y", integer=True, nbins=5)
    for axes in grid[-1]:
        axes.set(xlabel="epoch")
    banded = ["val_score_std" in series.curves for series in chosen]
    spread = ", and bands are ± 1 std" if any(banded) else ". Their spread was not stored"
    if any(banded) and not all(banded):
        spread += ", where it was stored"
    _one_legend(figure, f"Lines are means over the seeds still training{spread}")
    save(figure, stem)


@house_style()
def forest(study: Study, effects: Sequence[Effect], stem: Path) -> None:
    """Each variant's paired difference from the base."""
    names = [name for name in study.named_changes() if name != BASE]
    variants = {name: place for place, name in enumerate(names[:MOST_VARIANTS])}
    bases = [base for base in effects if base.variant == BASE and base.scores]
    rows = max(1, math.ceil(len(bases) / COLUMNS))
    height = 0.5 + rows * (1.1 + 0.26 * len(variants))
    figure, grid = panels(min(len(bases), COLUMNS), rows, height, width=7 if len(bases) == 1 else 3.2)
    for number, (axes, base) in enumerate(zip(grid.flat, bases, strict=False)):
        axes.axvline(0, color="black", lw=0.8)
        for effect in (e for e in effects if e.dataset == base.dataset and e.variant in variants):
            _draw_effect(axes, variants[effect.variant], effect)
        axes.set_yticks(range(len(variants)), [""] * len(variants) if number % COLUMNS else variants)
        axes.set(title=base.data_title, xlabel=base.unit.gap_name, ylim=(len(variants) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="y", alpha=0.25)
    for axes in grid.flat[len(bases) :]:
        axes.set_visible(False)
    which = (
        "Each variant"
        if len(names) == len(variants)
        else f"The first {len(variants)} of {len(names):,} variants"
    )
    _one_legend(figure, f"{which} minus the base, {base_title(study)}: paired means with 95% intervals")
    save(figure, stem)


def _draw_effect(axes: Any, place: int, effect: Effect) -> None:
    if effect.verdict == SAME:
        axes.plot(0, place, "o", ms=4, color=GREY, mfc="white", label="the base itself")
    elif effect.pairs is None:
        axes.text(
            0.5,
            place,
            "no result",
            transform=axes.get_yaxis_transform(),
            color=GREY,
            ha="center",
            va="center",
            backgroundcolor="white",
        )
    elif not effect.pairs.enough:
        mean = effect.pairs.difference.mean * effect.unit.scale
        axes.plot(mean, place, "x", ms=5, color=GREY, label=too_few(effect.by_split))
    else:
        (mean, low, high, _), scale = effect.pairs.difference, effect.unit.scale
        clear = effect.verdict in (LOWER, HIGHER)
        colour, label = (BLUE, f"clear (Holm-corrected p < {LEVEL})") if clear else (GREY, effect.verdict)
        axes.plot(mean * scale, place, "o", ms=4, color=colour, label=label)
        if low is not None and high is not None:
            axes.hlines(place, low * scale, high * scale, color=colour)


def _one_legend(figure: Any, title: str | None = None) -> None:
    handles = {}
    for axes in figure.axes:
        handles.update(
            {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        )
    if handles:
        figure.set_figwidth(max(figure.get_figwidth(), 7))  # one panel is narrower than the legend
        columns = min(len(handles), 5 if figure.get_figwidth() > 8 else 4)
        figure.legend(
            handles.values(),
            handles,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            title=title and textwrap.fill(title, 90),
        )
