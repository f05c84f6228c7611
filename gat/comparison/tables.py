"""A comparison as tables and sentences."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from gat.comparison.announcement import budget_in_words, space_in_words, splits_in_words
from gat.comparison.standings import REFERENCE, Gap, Standing, mean_ranks
from gat.config.comparison import Comparison
from gat.config.study import describe
from gat.report import stats
from gat.report.table import Bold, Table
from gat.report.wording import Unit, counted, listed, p_value, ran_on, title_of


def summary_table(comparison: Comparison, standings: Sequence[Standing]) -> Table:
    """For a paper: models as rows, and data sets as columns."""
    firsts = list({each.dataset: each for each in standings}.values())
    names, ranks = model_titles(comparison.models), mean_ranks(standings)
    one_metric = len({unit_of(each).name for each in firsts}) == 1
    rows = {model: {"Model": names[model]} for model in comparison.models}
    taken = Counter(["Model", "Mean rank", *(each.title for each in firsts)])
    for each in standings:
        # A user's graph may be called anything, even what another column is.
        column = each.title if taken[each.title] == 1 else f"“{each.dataset}”"
        column += "" if one_metric else f" ({unit_of(each).name})"
        cell = unit_of(each).spread(list(each.scores.values())) or "failed"
        rows[each.model][column] = Bold(cell) if each.among_best else cell
    for model, row in rows.items() if len(firsts) > 1 else ():
        row["Mean rank"] = f"{ranks[model]:.2f}"

    counts: dict[str, list[str]] = {}
    for each in firsts:
        seeds = counted(comparison.seeds, "seed")
        count = f"{len(each.splits)} splits, each the mean of {seeds}" if each.unit == "split" else seeds
        counts.setdefault(count, []).append(each.title)
    over = "; ".join(
        f"{count} ({listed(data)})" if len(counts) > 1 else count for count, data in counts.items()
    )
    method = (
        f"Test {unit_of(firsts[0]).name if one_metric else 'scores'}, mean ± std over {over}. "
        f"Each model had {counted(comparison.trials, 'trial')} on each split, "
        "which chose among them by validation alone. "
        "Bold marks the best mean and those that cannot be told from it "
        f"(paired t-test, Holm-corrected for each data set, p at least {stats.LEVEL})."
    )
    data = [{**row, "chosen": json.dumps(row["chosen"])} for row in map(Standing.numbers, standings)]
    title = comparison.title or "Models compared after equal tuning"
    return Table(title, list(rows.values()), data, [method, *_gaps_in_the_scores(standings, names)])


def detail_table(comparison: Comparison, standings: Sequence[Standing]) -> Table:
    names = model_titles(comparison.models)
    rows = [_details(each, names[each.model]) for each in standings]
    if all(each.is_best for each in standings if each.model == REFERENCE):
        rows = [{**row, _FROM_REFERENCE: ""} for row in rows]
    method = (
        "Differences are paired, with a 95% interval; p is Holm-corrected for each data set, and the "
        "intervals are not. Validation is the winning trial's, and so is flattering. Parameters and "
        "seconds are means over the winners' runs."
    )
    records = [record for each in standings for record in [*each.tried, *each.tested]]
    notes = [*_findings(standings, names), *_failed_trials(standings, names), method, *ran_on(records)]
    return Table("Each model against the best", rows, notes=notes).without_empty("p", _FROM_REFERENCE)


_FROM_REFERENCE = f"Minus {title_of(REFERENCE)}"


def _details(standing: Standing, name: str) -> dict[str, str]:
    unit, numbers = unit_of(standing), standing.numbers()

    def interval(gap: Gap | None) -> str:
        return unit.interval(gap.difference) if gap else ""

    return {
        "Data": standing.title,
        "Model": name,
        "Test": unit.spread(list(standing.scores.values())) or "failed",
        "n": counted(numbers["n"], standing.unit),
        "Minus the best": "best" if standing.is_best else interval(standing.from_best),
        "p": p_value(standing.from_best.p_holm) if standing.from_best else "",
        _FROM_REFERENCE: interval(standing.from_reference),
        "Validation": "" if numbers["val"] is None else unit.score(numbers["val"]),
        "Parameters": f"{numbers['parameters']:,}" if standing.scores else "",
        "Seconds": f"{numbers['seconds']:,.2f}" if standing.scores else "",
    }


def _findings(standings: Sequence[Standing], names: dict[str, str]) -> list[str]:
    sentences = []
    for best in (each for each in standings if each.is_best):
        others = [each for each in standings if each.dataset == best.dataset and each.from_best]
        if not others:
            continue
        close = [names[each.model] for each in others if each.among_best]
        rest = f"{listed(close)} cannot be told from it" if close else "every other model is behind it"
        sentences.append(f"On {best.title}, {names[best.model]} has the best mean, and {rest}.")
        if close and (count := len(best.scores)) < stats.MIN_SEEDS:
            sentences[-1] += f" With {counted(count, best.unit)}, only a large difference can show."
    return sentences


def _failed_trials(standings: Sequence[Standing], names: dict[str, str]) -> list[str]:
    parts = []
    for each in standings:
        reasons = Counter(_kind(record.result.error) for record in each.tried if record.result.error)
        if reasons:
            why = ", ".join(reason for reason, _ in reasons.most_common())
            where = f"{names[each.model]} on {each.title}"
            parts.append(f"{reasons.total()} of {len(each.tried)} for {where} ({why})")
    return [f"Trials that failed, and so lost: {'; '.join(parts)}."] if parts else []


def _kind(error: str) -> str:
    kind = error.partition(":")[0]
    # On a CPU, torch says so with a plain RuntimeError.
    return "out of memory" if kind == "MemoryError" or "can't allocate memory" in error else kind


def _gaps_in_the_scores(standings: Sequence[Standing], names: dict[str, str]) -> list[str]:
    sentences = []
    for each in standings:
        where = f"{names[each.model]} on {each.title}"
        if lost := sum(split.winner is None for split in each.splits):
            sentences.append(f"Every trial of {where} failed on {counted(lost, 'split')}.")
        if failed := each.numbers()["failed"]:
            sentences.append(f"The mean of {where} leaves out {counted(failed, 'failed run')}.")
    return sentences


def chosen_table(comparison: Comparison, standings: Sequence[Standing]) -> Table:
    names, rows = model_titles(comparison.models), []
    searched = [*comparison.space, *(["hidden"] if {"width", "depth"} & comparison.space.keys() else [])]
    for each in standings:
        for split in each.splits:
            settings = {} if split.winner is None else split.search.trials[split.winner].settings
            rows.append(
                {
                    "Data": each.title,
                    "Model": names[each.model],
                    "Split": str(split.search.split),
                    "Trial": "all failed" if split.winner is None else str(split.winner + 1),
                    "Settings": describe({key: settings[key] for key in searched if key in settings}),
                }
            )
    return Table("What each split chose", rows)


def space_table(comparison: Comparison, standings: Sequence[Standing]) -> Table:
    rows = [{"Key": key, "Values": words} for key, words in space_in_words(comparison).items()]
    splits = {each.title: [split.search.split for split in each.splits] for each in standings}
    used = " ".join(f"{name} used {splits_in_words(numbers)}." for name, numbers in splits.items())
    return Table("The search space", rows, notes=[budget_in_words(comparison), used])


def trial_rows(standings: Sequence[Standing]) -> list[dict[str, Any]]:
    """Without test scores, which only winners show."""
    return [
        {
            "dataset": each.dataset,
            "model": each.model,
            "split": split.search.split,
            "trial": index + 1,
            "won": index == split.winner,
            **{name: getattr(record.result, name) for name in _TRIAL_FIELDS},
            "settings": trial.settings,
        }
        for each in standings
        for split in each.splits
        for index, (trial, record) in enumerate(zip(split.search.trials, split.tried, strict=True))
    ]


_TRIAL_FIELDS = ("val", "val_loss", "epochs", "seconds", "parameters", "error")


def unit_of(standing: Standing) -> Unit:
    return Unit.of(standing.dataset, standing.metric, standing.splits[0].tried)


def model_titles(models: Sequence[str]) -> dict[str, str]:
    """A user's class goes by its own name, unless another model has that too."""
    short = {model: title_of(model).rpartition(":")[2] for model in models}
    counts = Counter(short.values())
    return {model: name if counts[name] == 1 else title_of(model) for model, name in short.items()}
