"""What a row keeps of a seed's curve, and the sample of seed format 3."""

from dataclasses import replace
from pathlib import Path

from gat.store.entries import Store
from gat.store.rows import Row, read_rows, write_rows
from tests.helpers import ROOT, record

SAMPLES = ROOT / "tests" / "samples"


def test_a_row_keeps_the_late_gain_and_the_fall_without_the_curve():
    scores = [0.1, 0.5, 0.6, 0.6, 0.7, 0.6, 0.6, 0.65, 0.8, 0.3]
    write_rows(Path("rows.csv"), [Row(record(curves={"val_score": scores}))])
    ((found, _),) = read_rows(Path("rows.csv"))
    assert (found.result.late_gain, found.result.fall, found.result.curves) == (0.1, 0.5, {})
    Store.at_home().put(found)
    assert Store.at_home().get(found.identity.key) == {0: found}


def test_a_seed_and_its_row_in_version_3():
    ((published, _),), ((older, _),) = (read_rows(SAMPLES / each / "rows.csv") for each in ("v3", "v2"))
    stored = Store(SAMPLES / "v3" / "store").get(older.identity.key)[0]
    assert replace(stored.result, curves={}, confusion=[], seconds=0) == replace(published.result, seconds=0)
    assert (published.result.test, published.result.best_epoch) == (
        older.result.test,
        older.result.best_epoch,
    )
    assert (published.result.late_gain, published.result.fall, older.result.fall) == (0.0, 0.125, None)
