"""Made-up seeds whose right numbers are known, published as the reports expect them."""

from dataclasses import replace
from pathlib import Path

from gat.config.params import Params
from gat.data.public import DATASET_NAMES, dataset_named
from gat.report.build import Report
from gat.store.rows import Row, write_rows
from tests.helpers import record

REPORTS = Path("reports")


def seeds(scores, dataset="cora", device="cpu", **options):
    fingerprint = dataset in DATASET_NAMES and dataset_named(dataset).fingerprint
    made = [record(seed, score, dataset, **options) for seed, score in enumerate(scores)]
    identity = made[0].identity
    identity = replace(identity, device=device, fingerprint=fingerprint or identity.fingerprint)
    return [replace(each, identity=identity) for each in made]


def shchurs_splits(scores, dataset, model, **changes):
    """Seed 0 on one split after another."""
    return [
        seeds([score], dataset, model=model, changes={"recipe": "shchur", "split": split, **changes})[0]
        for split, score in enumerate(scores, start=1)
    ]


def around(mean, step=0.001, count=5):
    """Evenly spaced scores. Five have a standard deviation of 1.58 steps."""
    return [mean + step * (k - (count - 1) / 2) for k in range(count)]


def publish(name, records):
    write_rows(REPORTS / "seeds" / f"{name}.csv", [Row(each) for each in records])


def study_rows(variants):
    return [Row(each, variant) for variant, records in variants.items() for each in records]


def publish_study(name, variants):
    write_rows(REPORTS / "seeds" / "studies" / f"{name}.csv", study_rows(variants))


def publish_curve(name, scores_by_epoch):
    (REPORTS / "curves").mkdir(parents=True, exist_ok=True)
    lines = [f"{epoch},5,1,1,1,{score}\n" for epoch, score in scores_by_epoch.items()]
    header = "epoch,seeds,train_loss,train_score,val_loss,val_score\n"
    (REPORTS / "curves" / f"{name}.csv").write_text(header + "".join(lines))


def report(params=None, **requests):
    """Draws no figure. `cora_gat=` names the experiment cora-gat."""
    experiments = {name.replace("_", "-"): request for name, request in requests.items()}
    return Report(replace(params or Params(), experiments=experiments), REPORTS, draft=REPORTS)
