"""The sentences that every kind of table has: what its contrasts found, and what is odd about its runs."""

from collections.abc import Sequence

from gat.analysis import stats
from gat.analysis.runs import FALL, converged, late_gain, score, setting
from gat.report.sample import Contrast, Sample
from gat.report.wording import counted, listed, places

_MOST_NAMED = 12  # in one sentence, since a grid may have thousands of variants

_CAVEATS = {
    "capped": "Capped: the cap on epochs, not patience, stopped {}. Unless noted, their validation "
    "score had gone flat, on average.",
    "collapsed": "Collapsed: {} scored far below what the model is known to reach. They are in the means.",
    "failed": "Failed: no mean includes {}.",
    "edited": "Edited: code that is not a checked version of gat-bench trained {}.",
    "fell": f"Fell: training broke down in {{}}. Its loss rose, and patience ran out with the validation "
    f"score over {FALL} below its best, on a scale of 0 to 1. The best weights are tested.",
}


def verdict_sentence(contrast: Contrast) -> str:
    """One plain sentence on one model against another."""
    (mean, low, high, _), rival, unit = contrast.difference, contrast.theirs.title, contrast.ours.unit
    pairs = counted(contrast.n, contrast.ours.unit_name) + " of one split" * (not contrast.ours.by_split)
    if contrast.ours.paired.fixed and contrast.theirs.paired.fixed:
        pairs = "one split"
    opening = f"On {contrast.ours.data_title} ({pairs}), {contrast.ours.title}"
    if contrast.verdict in (stats.AHEAD, stats.BEHIND):
        near, far = sorted(abs(mean if end is None else end) for end in (low, high))
        size = f"{unit.score(near)} to " * (near != far) + unit.gap(far)
        side = "ahead of" if contrast.verdict == stats.AHEAD else "behind"
        return (
            f"{opening} is {side} {rival} by {size}{', which is within the margin' * contrast.within_margin}."
        )
    if low is None or high is None or not contrast.has_verdict:
        side = "below" if mean < 0 else "above"
        return f"{opening} scores {unit.gap(mean)} {side} {rival}: {contrast.verdict}."
    return (
        f"{opening} is at most {unit.gap(high)} better than {rival}, and at most {unit.score(-low)} worse: "
        f"{contrast.verdict}."
    )


def rule(tie_margin: float, family: str) -> str:
    """The rule for verdicts in words. `family` names the differences that were judged together."""
    return (
        f"The 95% intervals of paired differences hold together for {family} (Bonferroni). One that excludes "
        f"zero is ahead or behind. Any other is the same if it lies within ± {tie_margin:g} on a scale of 0 "
        f"to 1, and otherwise not settled. A verdict needs {stats.MIN_PAIRS} pairs."
    )


def caveat_notes(samples: Sequence[Sample]) -> list[str]:
    notes = []
    for name, sentence in _CAVEATS.items():
        parts = [
            f"{len(runs)} of {counted(len(each.records), 'run')} of {each.long_title}{_detail(name, each)}"
            for each in samples
            if (runs := each.caveats[name])
        ]
        notes += [sentence.format(listed(parts, _MOST_NAMED))] if parts else []
    if outdated := [each.long_title for each in samples if each.outdated]:
        notes.append(f"Trained before the last edit to params.yaml: {listed(outdated, _MOST_NAMED)}.")
    for each, pool in ((sample, pool) for sample in samples for pool in sample.set_aside):
        scores = [score(record) for record in pool if not record.result.error]
        notes.append(
            f"Set aside: {counted(len(pool), 'run')} of {each.long_title} with {places(pool)} "
            f"({each.unit.spread(scores) or 'all failed'}). Devices, backends, code and settings are never "
            "pooled, so the table takes those with the most seeds."
        )
    if once := listed([*dict.fromkeys(each.title for each in samples if each.fitted_once)], _MOST_NAMED):
        notes.append(f"Without randomness, and so fitted once on each split: {once}.")
    records = [record for each in samples if not each.fitted_once for record in each.records]
    seeds = {record.result.seed for record in records}
    if len(seeds) == 1 and len({setting(record, "split") for record in records}) > 1:
        notes.append(
            f"Every split was trained with seed {seeds.pop()}, so a model's runs on one graph start from the "
            "same weights. They show what the split does, and not what other initial weights would."
        )
    return notes


def _detail(caveat: str, sample: Sample) -> str:
    runs, unit = sample.caveats[caveat], sample.unit
    if caveat == "failed":
        return f" (seed {runs[0].result.seed}: {runs[0].result.error})"
    if caveat == "collapsed":  # a stopping rule that gave up is the first suspect
        rest = unit.spread([score(record) for record in sample.finished if record not in runs])
        last = max(record.result.epochs for record in runs)
        return f" (none trained past epoch {last:,}" + (f"; the others score {rest})" if rest else ")")
    if caveat == "capped" and not converged(runs):
        gain = late_gain(runs)
        return (
            f" (still improving, by {unit.gap(gain)} in the last fifth)"
            if gain
            else " (not known to be flat)"
        )
    return ""
