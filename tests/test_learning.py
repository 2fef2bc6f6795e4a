"""Lessons: adapting, new classes and categories, undo, reset, forgetting and starting empty."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import blobs

import ubayes
from tinybayes import learn as learning
from tinybayes.data import board_rows
from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.model.blueprint import assemble
from tinybayes.settings import KINDS, Settings
from tinybayes.train import plain
from tinybayes.train import trainer as training

ROWS = blobs(1000, 4, 5, seed=3)
KNOWN, LESSONS, TEST = (
    ROWS.take(slice(400)),
    ROWS.take(slice(400, 700)),
    ROWS.take(slice(700, None)),
)
both_rules = pytest.mark.parametrize("kind", ["grouped", "binned"])


def train(rows, kind, **options):
    return training.train(rows, Settings(kind, **options), validate=False).model


@cache
def three_classes(kind, **options):
    """Trained on c0 to c2, which leaves room for c3 and c4."""
    return train(replace(KNOWN.take(KNOWN.labels < 3), classes=ROWS.classes[:3]), kind, **options)


@cache
def colours(kind):
    """The colour alone gives the class."""
    labels = np.arange(120) % 2
    values = np.column_stack([labels, np.random.default_rng(0).normal(size=120)]).astype("f4")
    columns = Column("colour", "categorical", ("red", "green")), Column("noise")
    return train(Dataset(columns, values, labels, ("stop", "go")), kind)


def accuracy(model, rows):
    guesses = np.array(model.classes)[model.predict(rows).best]
    return np.mean(guesses == np.array(rows.classes)[rows.labels])


def saved(device):
    device.save()
    return device.source


def of_class(rows, k, count=None):
    return rows.take(np.flatnonzero(rows.labels == k)[:count])


@both_rules
def test_a_new_class_is_taught_from_twenty_rows_and_stops_being_unknown(kind):
    model = three_classes(kind)
    taught = learning.learn(model, of_class(LESSONS, 4, 20))
    new, old = of_class(TEST, 4), TEST.take(TEST.labels < 3)
    assert taught.classes == ("c0", "c1", "c2", "c4")
    assert accuracy(taught, new) >= 0.8
    assert accuracy(taught, old) >= accuracy(model, old) - 0.03
    assert taught.predict(new).unknown.mean() < 0.25 < model.predict(new).unknown.mean()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_learns_a_class_under_thresholds_and_resets(kind):
    # Each class has a column of its own, which counts, flags and categories can all express.
    labels = np.arange(240) % 3
    values = 4 * np.eye(3)[labels] + (np.random.default_rng(0).random((240, 3)) < 0.1)
    rows = Dataset(tuple(map(Column, "xyz")), values.astype("f4"), labels, ("a", "b", "c"))
    model = train(replace(rows.take(labels < 2), classes=("a", "b")), kind, thresholds={"a": 0.6})
    taught = learning.learn(model, of_class(rows, 2, 30))
    assert accuracy(model, rows) < 0.7 and accuracy(taught, rows) > 0.9
    device = ubayes.load(taught.data)
    assert list(map(device.predict, board_rows(rows))) == taught.predict(rows).best.tolist()
    device.reset()
    assert saved(device) == model.data


def test_a_lesson_on_a_fitted_density_counts_once_and_reaches_the_bins_around():
    model, row = three_classes("gaussian"), of_class(LESSONS, 0, 1)
    added = plain.read_counts(learning.learn(model, row))[0] - plain.read_counts(model)[0]
    assert added.sum() == pytest.approx(len(model.inputs))
    assert np.count_nonzero(added) == np.count_nonzero(added[:, 0]) > 2 * len(model.inputs)


def test_lessons_sorted_by_class_do_not_wear_away_the_other_classes():
    start = train(KNOWN.take(slice(25)), "grouped")
    in_order = learning.learn(start, LESSONS.take(np.argsort(LESSONS.labels, kind="stable")))
    assert accuracy(in_order, TEST) >= accuracy(start, TEST) - 0.02
    assert accuracy(learning.learn(start, LESSONS), TEST) > accuracy(start, TEST)


@pytest.mark.parametrize("kind", ["grouped", "auto"])
def test_lessons_adapt_a_model_trained_on_ten_thousand_rows(kind):
    rows = blobs(10400, 3, 2, seed=1)
    gap = rows.values[rows.labels == 1].mean(axis=0) - rows.values[rows.labels == 0].mean(axis=0)
    moved = replace(rows, values=rows.values + 0.55 * gap).take(slice(10000, None))
    model, later = train(rows.take(slice(10000)), kind), moved.take(slice(200, None))
    adapted = learning.learn(model, moved.take(slice(200)))
    assert 1 - accuracy(adapted, later) < (1 - accuracy(model, later)) / 2


def test_forgetting_follows_classes_that_swap():
    old = LESSONS.take(LESSONS.labels < 2)
    swapped = replace(old, labels=1 - old.labels)
    stubborn, forgetful = (
        learning.learn(three_classes("binned", forget=forget), swapped.take(slice(90)))
        for forget in (0, 20)
    )
    assert accuracy(stubborn, swapped) < 0.5
    assert accuracy(forgetful, swapped) > 0.9


def test_only_the_named_class_gains_counts_and_indices_hold():
    rows = replace(KNOWN.take(KNOWN.labels < 2), classes=("b", "c"))
    model = train(rows, "binned")
    device = ubayes.load(model.data)
    before = plain.read_counts(model)[1]
    assert device.learn(rows.values[0].tolist(), "c") == 1
    assert device.learn(rows.values[1].tolist(), "a") == 2
    after = Model(saved(device))
    assert after.classes == ("b", "c", "a") == tuple(ubayes.load(after.data).classes)
    assert plain.read_counts(after)[1].tolist() == [before[0], before[1] + 1, 1]


@both_rules
@pytest.mark.parametrize("forget", [0, 3])
def test_undo_restores_every_byte(kind, forget):
    device = ubayes.load(three_classes(kind, forget=forget).data)
    random = np.random.default_rng(0)
    for row in LESSONS.values[:40].tolist():
        label, before = f"c{random.integers(5)}", saved(device)
        table = bytes(device.table)
        device.learn(row, label, int(random.choice([1, 50])))
        after = saved(device)
        device.undo()
        assert (saved(device), device.table) == (before, table)
        with pytest.raises(ValueError, match="no lesson to undo"):
            device.undo()
        device.learn(row, label)
        assert after != before


@both_rules
def test_reset_returns_to_the_trained_model_and_learns_as_it_would(kind):
    model, rows = three_classes(kind), LESSONS.take(slice(30))
    learned = learning.learn(model, rows)
    device = ubayes.load(learned.data)
    device.reset()
    assert saved(device) == model.data == learning.base_of(learned).data
    for row, k in zip(rows.values.tolist(), rows.labels, strict=True):
        device.learn(row, rows.classes[k])
    assert saved(device) == learned.data


def test_plain_counts_unlearn_any_row_and_grouped_models_say_that_they_cannot():
    model, rows = three_classes("binned"), LESSONS.take(LESSONS.labels < 3).take(slice(30))
    back = learning.learn(learning.learn(model, rows), rows, unlearn=True)
    assert (back.predict(TEST).scores == model.predict(TEST).scores).all()
    with pytest.raises(TinybayesError, match="row 1: only a plain kind"):
        learning.learn(three_classes("grouped"), rows, unlearn=True)


@both_rules
def test_a_refused_lesson_changes_nothing_and_leaves_the_last_one_undoable(kind):
    device = ubayes.load(colours(kind).data)
    device.learn(["blue", 0], "wait")
    undone = saved(device)
    device.learn(["pink", 0], 7)
    before = saved(device)
    assert device.classes == ["stop", "go", "wait", "7"]
    for lesson, cause in [
        ((["red", 0], "fifth"), "no room for class fifth"),
        ((["teal", 0], "go"), "no room for category teal of colour"),
        ((["red"], "go"), "row has 1 values"),
        ((["red", "loud"], "go"), "not a number"),
        ((["red", 0], ""), "a name takes"),
        ((["red", 0], "a\0b"), "a name takes"),
        ((["red", 0], "x" * 201), "a name takes"),
        ((["red", 0], float("nan")), "a name takes"),
        ((["red", 0], "go", 0), "weight"),
        ((["red", 0], "go", 1.5), "weight"),
        ((None, "go"), "no complete window"),
    ]:
        with pytest.raises(ValueError, match=cause):
            device.learn(*lesson)
        assert saved(device) == before
    with pytest.raises(ValueError, match="unlearn"):
        device.unlearn(["red", 0], "wait")
    device.undo()
    assert saved(device) == undone


@both_rules
def test_a_new_category_comes_to_decide_the_class(kind):
    device = ubayes.load(colours(kind).data)
    for noise in np.linspace(-1, 1, 25).tolist():
        for colour, label in (("blue", "go"), ("pink", "stop")):
            device.learn([colour, noise], label)
    device = ubayes.load(saved(device))
    answers = [device.predict([colour, 0]) for colour in ("red", "green", "blue", "pink")]
    assert answers == [0, 1, 1, 0]


@both_rules
def test_an_unlabelled_row_is_learned_only_if_sure_and_familiar(kind):
    model = three_classes(kind)
    rows = replace(TEST, values=np.vstack([TEST.values[:60], np.full((1, 4), 1e6, "f4")]))
    predictions = model.predict(rows)
    sure = (predictions.confidence >= 95) & ~predictions.unknown
    device = ubayes.load(model.data)
    for row, best, learned in zip(rows.values.tolist(), predictions.best, sure, strict=True):
        assert device.learn(row) == (best if learned else None)
        if learned:
            device.undo()
    assert 0 < sure.sum() < len(sure)
    assert saved(device) == model.data


SAME_BYTES = """
import binascii, ubayes
model = ubayes.load("model.bayes")
for i, (row, label) in enumerate(%r):
    model.learn(row, label)
    if i %% %d == 0:
        model.undo()
        model.learn(row, label)
model.save()
print(binascii.hexlify(open("model.bayes", "rb").read()).decode())
"""


@both_rules
def test_pc_and_board_hold_the_same_bytes_after_the_same_lessons(bed, kind):
    model = three_classes(kind, budget=700, forget=4 * (kind == "binned"))
    # New classes come in among the old, and then one class has a long run.
    mixed, run = (40, 7) if bed.name == "pico" else (120, 27)
    order = np.r_[:mixed, np.flatnonzero(LESSONS.labels == 0)[:run], 0, 0, 0]
    rows = LESSONS.take(order)
    rows.labels[-3:] = (rows.labels[0] + 1) % 3  # One row is corrected until it is pinned.
    lessons = list(zip(rows.values.tolist(), [rows.classes[k] for k in rows.labels], strict=True))
    undo_every = 13 if bed.name == "pico" else 1  # Each undo imports a module, which is slow there.
    on_board = bytes.fromhex(bed.run(SAME_BYTES % (lessons, undo_every), model.data))
    assert on_board == learning.learn(model, rows).data


MANY_LESSONS = """
import array, binascii, gc, ubayes
model = ubayes.load("model.bayes")
lessons = [(array.array("f", row), label) for row, label in %r]
def allocated(passes):
    gc.collect()
    before = gc.mem_alloc()
    for _ in range(passes):
        for row, label in lessons:
            model.learn(row, label, 1000)
    return gc.mem_alloc() - before
allocated(1)
print(allocated(500), model.lessons)
model.save()
print(binascii.hexlify(open("model.bayes", "rb").read()).decode())
"""


@both_rules
def test_many_heavy_lessons_neither_overflow_nor_allocate(unix, kind):
    model, rows = train(KNOWN, kind), LESSONS.take(slice(200))
    lessons = list(zip(rows.values.tolist(), [rows.classes[k] for k in rows.labels], strict=True))
    allocated, count, data = unix.run(MANY_LESSONS % lessons, model.data).split()
    assert (allocated, count) == ("0", "100200")
    assert accuracy(Model(bytes.fromhex(data)), TEST) >= accuracy(model, TEST) - 0.03


@pytest.mark.parametrize(
    ("tag", "damage"),
    [
        ("RULE", lambda data: data[:-1]),
        ("RULE", lambda data: b"\x7f" + data[1:]),
        ("seqn", lambda data: data[:8]),
        ("hist", lambda data: data[:-4]),
        ("STEP", lambda data: data[:-1]),
        ("STEP", lambda data: data[:-1] + b"\0"),
        ("STEP", lambda data: bytes(4) + data[4:]),
        ("debt", lambda data: data[:-1] + b"\xff"),
        ("taug", lambda data: data + b"\1"),
        ("fine", lambda data: data[:-1]),
    ],
)
def test_inconsistent_learning_state_is_refused_before_it_is_used(tag, damage):
    model = learning.learn(three_classes("grouped"), of_class(LESSONS, 4, 2))
    data = assemble(model.sections | {tag: damage(model.sections[tag])})
    with pytest.raises(ubayes.ModelError, match="inconsistent"):
        ubayes.load(data).start_learning()


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("false", "true"), ("FALSE", "TRUE")])
def test_bools_and_bytes_mean_the_names_that_the_data_had(unix, no, yes):
    labels = np.arange(20) % 2
    columns = (Column("door", "categorical", (no, yes)),)
    model = train(Dataset(columns, labels[:, None].astype("f4"), labels, (no, yes)), "categorical")
    script = f"""
import ubayes
model = ubayes.load("model.bayes")
for value in (False, True, b"{yes}"):
    print(model.predict([value]), model.learn([value], value))
model.learn([b"ajar"], bytearray(b"maybe"))
print(*(model.classes + model.categories[0]))
"""
    lines = unix.run(script, model.data).splitlines()
    assert lines == ["0 0", "1 1", "1 1", f"{no} {yes} maybe {no} {yes} ajar"]


@both_rules
@pytest.mark.parametrize(("given", "meant"), [(None, 0), (1e2, 100)])
def test_settings_take_none_and_floats(kind, given, meant):
    def taught(setting):
        device = ubayes.load(three_classes(kind).data)
        device.forget = device.autosave = setting
        for row in LESSONS.values[:5].tolist():
            device.learn(row, "new")
        assert not device.save_if_due()
        return saved(device)

    assert taught(given) == taught(meant)


def test_the_list_of_classes_stays_current_across_a_reset():
    device = ubayes.load(three_classes("binned").data)
    names, row = device.classes, LESSONS.values[0].tolist()
    device.learn(row, "first")
    device.reset()
    assert names[device.learn(row, "second")] == "second"


def test_the_counts_of_every_spare_class_need_their_room_only_once(unix):
    script = """
import gc, ubayes
model = ubayes.load("model.bayes")
counts = model.start_learning().rule.counts
gc.collect()
gc.disable()
before = gc.mem_alloc()
for label in ("first", "second"):
    model.learn([0] * 40, label)
print((gc.mem_alloc() - before) / (4 * len(counts)))
"""
    model = train(blobs(300, 40, 8), "gaussian", budget=32768)
    assert float(unix.run(script, model.data)) < 0.2


@both_rules
def test_names_past_the_limit_of_any_model_are_learned_as_missing(kind):
    numbers = np.arange(1016) % 254
    town = Column("town", "categorical", tuple(f"t{i}" for i in range(254)))
    rows = Dataset((town,), numbers[:, None].astype("f4"), numbers % 2, ("a", "b"))
    device = ubayes.load(train(rows, kind).data)
    for name in ("first", "second", "third"):
        device.learn([name], "a")
    assert device.lessons == 3 and "second" not in device.categories[0]
