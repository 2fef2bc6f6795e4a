"""Combining boards that started from one model."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from test_learning import LESSONS, TEST, accuracy, colours, of_class, saved, three_classes

import ubayes
from tinybayes import learn as learning
from tinybayes.cli import tinybayes
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.train import plain

COUNTED = ("seqn", "clas", "bias", "tabl", "cnts")


def counted(model):
    return [model.sections[tag] for tag in COUNTED]


def taught(model, lessons):
    device = ubayes.load(model.data)
    for row, label in lessons:
        device.learn(row, label)
    return Model(saved(device))


def test_merged_counts_equal_one_board_that_saw_every_row():
    base = three_classes("binned")
    # The two boards meet the new classes in opposite orders.
    first, second = (LESSONS.take(np.argsort(sign * LESSONS.labels[:60])) for sign in (1, -1))
    boards = [learning.learn(base, rows) for rows in (first, second)]
    assert boards[0].classes != boards[1].classes
    assert counted(learning.merge([*boards, base])) == counted(learning.learn(boards[0], second))


def test_a_start_that_had_learned_is_counted_once():
    parts = [LESSONS.take(slice(at, at + 20)) for at in (0, 20, 40)]
    start = learning.learn(three_classes("binned"), parts[0])
    boards = [learning.learn(start, rows) for rows in parts[1:]]
    assert counted(learning.merge(boards, start)) == counted(learning.learn(boards[0], parts[2]))
    with pytest.raises(TinybayesError, match="model 1 .* lacks lessons"):
        learning.merge([start, boards[0]], boards[1])


def test_shards_of_the_same_rows_are_refused():
    pattern = three_classes("binned")
    parts = slice(40), slice(90), slice(90, 130)
    short, long, other = (plain.like(pattern, [LESSONS.take(part)]) for part in parts)
    assert learning.lessons(learning.merge([long, other])) == 130
    for later in (long, learning.learn(short, LESSONS.take(slice(200, 205)))):
        with pytest.raises(TinybayesError, match="models 1 and 2 share lessons"):
            learning.merge([short, later])


def test_grouped_boards_bring_their_new_classes_together():
    boards = [learning.learn(three_classes("grouped"), of_class(LESSONS, k, 25)) for k in (4, 3)]
    merged = learning.merge(boards)
    assert merged.classes == ("c0", "c1", "c2", "c4", "c3")
    assert learning.lessons(merged) == 50
    assert (
        accuracy(merged, TEST)
        >= accuracy(learning.learn(boards[0], of_class(LESSONS, 3, 25)), TEST) - 0.03
    )
    assert accuracy(merged, TEST) > max(accuracy(board, TEST) for board in boards) + 0.1


@pytest.mark.parametrize("kind", ["grouped", "binned"])
def test_categories_are_matched_by_name(kind):
    noise = np.linspace(-1, 1, 25).tolist()
    boards = [
        taught(colours(kind), [([colour, value], label) for value in noise])
        for colour, label in (("blue", "go"), ("pink", "stop"))
    ]
    device = ubayes.load(learning.merge(boards).data)
    assert device.categories[0] == ["red", "green", "blue", "pink"]
    assert [device.predict([colour, 0]) for colour in device.categories[0]] == [0, 1, 1, 0]


def test_too_many_new_classes_are_refused():
    base, rows = three_classes("binned"), LESSONS.take(slice(1))
    boards = [learning.learn(base, replace(rows, classes=(name,) * 5)) for name in "xyz"]
    with pytest.raises(TinybayesError, match="6 classes in all, and room for only 5"):
        learning.merge(boards)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda: colours("binned"), "its columns differ"),
        (lambda: three_classes("grouped"), "its kind is grouped"),
        (lambda: three_classes("binned", bins=3), "trained separately"),
    ],
)
def test_unrelated_models_are_refused_with_the_cause(other, cause):
    with pytest.raises(TinybayesError, match=f"model 2 .*{cause}"):
        learning.merge([three_classes("binned"), other()])


def test_the_command_merges_files_and_spares_its_inputs(tmp_path):
    a, b, out = (str(tmp_path / f"{name}.bayes") for name in ("a", "b", "out"))
    for path, k in ((a, 3), (b, 4)):
        learning.learn(three_classes("binned"), of_class(LESSONS, k, 5)).save(path)
    runs = [(a, b, "-o", out), (a, a, "-o", out), (a, "-o", out), (a, b, "-o", a)]
    codes = [CliRunner().invoke(tinybayes, ["merge", *run]).exit_code for run in runs]
    assert codes == [0, 1, 1, 1]
    assert [learning.lessons(Model.read(path)) for path in (a, out)] == [5, 10]
