"""The report's figures: a PNG to read and a PDF for a paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gat.config.study import BASE, Study
from gat.drawing import BLUE, GREY, ORANGE, house_style, panels, save
from gat.paper import CITATION_GRAPHS
from gat.report.effects import LEVEL, Effect
from gat.report.series import Series
from gat.report.wording import Unit, title_of
from gat.runs.plan import curves_path


@house_style()
def seed_distributions(everything: Sequence[Series], stem: Path) -> None:
    """Every seed as a dot, over the paper's mean ± std."""
    chosen = [series for series in everything if series.scores and series.reported]
    datasets = list(dict.fromkeys(series.dataset for series in chosen))
    # PPI's two models lie too far apart to share an axis.
    groups = (
        [[s] for s in chosen]
        if datasets == ["ppi"]
        else [[s for s in chosen if s.dataset == d] for d in datasets]
    )
    figure, (row,) = panels(len(groups), height=3.2)
    for axes, group in zip(row, groups, strict=False):
        unit = Unit.of(group[0].dataset)
        for place, series in enumerate(group):
            assert series.reported
            scores, (mean, std) = (
                np.array(series.scores) * unit.scale,
                np.array(series.reported[:2]) * unit.scale,
            )
            axes.fill_between(
                [place - 0.42, place + 0.42],
                mean - std,
                mean + std,
                color=ORANGE,
                alpha=0.2,
                lw=0,
                label="the paper's ± std",
            )
            axes.hlines(mean, place - 0.42, place + 0.42, color=ORANGE, label="the paper's mean")
            axes.scatter(
                place + np.linspace(-0.3, 0.3, len(scores)),
                scores,
                s=9,
                color=BLUE,
                alpha=0.6,
                lw=0,
                label="one seed",
            )
            axes.hlines(scores.mean(), place - 0.42, place + 0.42, color=BLUE, label="our mean")
        names = [
            f"{s.shown()['Model']}{', modified' if s.modifications else ''}\nn = {len(s.scores)}"
            for s in group
        ]
        axes.set_xticks(range(len(group)), names)
        axes.set(title=title_of(group[0].dataset), ylabel=_score_name(group[0].dataset, "test"))
    _one_legend(figure, row[0])
    save(figure, stem)


@house_style()
def learning_curves(everything: Sequence[Series], reports: Path, stem: Path) -> None:
    import pandas as pd

    chosen = []
    for series in (s for s in everything if s.scores and s.reported and s.model != "gcn64"):
        path = curves_path(reports, series.name)
        if path.exists() and not (curves := pd.read_csv(path)).empty:
            chosen.append((series, curves))
    figure, (top, bottom) = panels(len(chosen), rows=2, height=4.6)
    for losses, scores, (series, curves) in zip(top, bottom, chosen, strict=False):
        scale = Unit.of(series.dataset).scale
        for part, colour, label in (
            ("train", GREY, "training, as seen by the updates"),
            ("val", BLUE, "validation"),
        ):
            losses.plot(curves["epoch"], curves[f"{part}_loss"], color=colour, label=label)
            scores.plot(curves["epoch"], curves[f"{part}_score"] * scale, color=colour)
        name = f"{title_of(series.model)} on {title_of(series.dataset)}"
        # Imported seeds have a score but no curve, so this n can be less than the table's.
        losses.set(title=f"{name}, mean of n = {curves['seeds'].max()}", ylabel="loss")
        scores.set(xlabel="epoch", ylabel=_score_name(series.dataset))
    _one_legend(figure, top[0])
    save(figure, stem)


@house_style()
def forest(study: Study, effects: Sequence[Effect], stem: Path) -> None:
    variants = [name for name in study.named_changes() if name != BASE]
    shown = [dataset for dataset in study.datasets if any(e.scores for e in effects if e.dataset == dataset)]
    figure, (row,) = panels(
        len(shown), height=1.5 + 0.26 * len(variants), width=6.5 if len(shown) == 1 else 3.3
    )
    for axes, dataset in zip(row, shown, strict=False):
        scale = Unit.of(dataset).scale
        axes.axvline(0, color="black", lw=0.8)
        for effect in (e for e in effects if e.dataset == dataset and e.variant != BASE):
            place, colour = variants.index(effect.variant), BLUE if effect.significant else GREY
            if effect.difference:
                mean, low, high = np.array(effect.difference[:3]) * scale
                axes.errorbar(
                    mean, place, xerr=[[mean - low], [high - mean]], fmt="o", ms=4, capsize=2, color=colour
                )
            elif effect.same_as_base:
                axes.plot(0, place, "o", ms=4, color=GREY, mfc="white")
        axes.set_yticks(range(len(variants)), variants if axes is row[0] else [""] * len(variants))
        axes.set(
            title=title_of(dataset),
            xlabel=f"{_score_name(dataset, 'test')}, minus the base's",
            ylim=(len(variants) - 0.5, -0.5),
        )
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="y", alpha=0.25)
    hollow = " Hollow: the base itself." if any(effect.same_as_base for effect in effects) else ""
    figure.supxlabel(
        f"Paired means with 95% intervals. Blue: Holm-corrected p < {LEVEL}.{hollow}", fontsize=8
    )
    save(figure, stem)


def _score_name(dataset: str, part: str = "") -> str:
    name = "micro-F1" if dataset == "ppi" else "accuracy in %" if dataset in CITATION_GRAPHS else "score in %"
    return f"{part} {name}".strip()


def _one_legend(figure: Any, axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if unique := dict(zip(labels, handles, strict=True)):
        figure.set_figwidth(max(figure.get_figwidth(), 6.6))  # one panel is narrower than the legend
        figure.legend(unique.values(), unique, loc="outside lower center", ncols=len(unique), frameon=False)
