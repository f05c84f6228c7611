from dataclasses import replace
from pathlib import Path

import pytest

from gat.errors import InputError
from gat.report import classes
from gat.training.classes import ClassResults

# Two seeds, each on 8 cats and 2 dogs. No newt is tested.
PETS = ClassResults("accuracy", 0.8, ["cat", "$dog_", "newt"], False, 2, [[0, 0, 15], [0, 2, 1], [1, 0, 4]])
MANY = ClassResults(
    "accuracy",
    0.1,
    [f"class {k}" for k in range(30)],
    False,
    1,
    [row for k in range(30) for row in ([k, k, k + 1], [k, (k + 1) % 30, 3])],
)
LABELS = ClassResults("micro_f1", None, ["a", "b"], True, 1, [[-1, 1, 2], [0, -1, 1], [0, 0, 3], [1, 1, 2]])


def cells(found):
    return [list(row.values()) for row in classes.class_table(found).rows]


def test_each_class_by_hand():
    assert cells(PETS) == [
        ["cat", "8", "78.95", "93.75", "85.71"],
        ["$dog_", "2", "never predicted", "0.00", "0.00"],
        ["newt", "0", "0.00", "not tested", "0.00"],
    ]
    assert cells(LABELS) == [["a", "4", "100.00", "75.00", "85.71"], ["b", "2", "50.00", "100.00", "66.67"]]


def test_of_many_classes_the_table_shows_the_worst_and_keeps_all():
    table = classes.class_table(MANY)
    assert [row["Class"] for row in table.rows] == MANY.names[:20]
    assert (len(table.data), table.notes) == (30, ["These are the 20 with the lowest F1, of 30."])


def test_of_many_classes_those_without_a_test_node_are_only_counted():
    table = classes.class_table(replace(MANY, seeds=1, confusion=[[3, 4, 2]]))
    assert [row["Class"] for row in table.rows] == [MANY.names[3]]
    assert table.notes == ["Left out for having no test node: 29."]


def test_the_picture_loses_no_node_where_classes_share_a_row():
    counts, rows, _ = classes._by_class(MANY)
    assert rows == [*MANY.names[11:], "11 others"]
    assert counts.sum() == sum(nodes for *_, nodes in MANY.confusion)
    assert classes._by_label(LABELS)[0].tolist() == [[3, 1, 0], [2, 0, 2]]


@pytest.mark.parametrize("found", [PETS, LABELS], ids=["classes", "labels"])
def test_the_picture_is_drawn(found):
    classes.confusion_picture(found, "matrix", "$ title").write(Path())
    assert Path("matrix.png").read_bytes().startswith(b"\x89PNG")


def test_seeds_without_a_matrix_give_no_rows():
    assert not cells(replace(PETS, seeds=0, confusion=[]))


@pytest.mark.parametrize(
    ("scores", "warns"), [([0.8] * 3, True), ([0.6, 0.9], True), ([0.81], False), ([], False)]
)
def test_the_warning_comes_when_the_mean_is_no_better_than_guessing(scores, warns):
    assert bool(classes.majority_warning(PETS, scores)) == warns


def test_the_results_are_read_as_they_were_written():
    path = Path("classes.json")
    assert ClassResults.read(path) is None
    PETS.write(path)
    assert ClassResults.read(path) == PETS
    path.write_text('{"metric": "accuracy"}')
    with pytest.raises(InputError, match=r"classes\.json is not as gat-bench writes it"):
        ClassResults.read(path)
