import struct
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import blobs, random_model

import ubayes
from tinybayes import learn as learning
from tinybayes.dataset import Column, Dataset
from tinybayes.metrics import auroc
from tinybayes.model import Model
from tinybayes.model.blueprint import assemble
from tinybayes.settings import Settings
from tinybayes.train import kept
from tinybayes.train.trainer import train
from tinybayes_board.flash.bundle import without_learning

ROWS = blobs(3000, 8, 5, seed=1)
OLD, NEW = ROWS.take(ROWS.labels < 4), ROWS.take(ROWS.labels == 4)
UNSEEN = OLD.take(slice(600, None))


@cache
def trained(kind="grouped", false_alarms=0.01):
    known = replace(OLD.take(slice(600)), classes=ROWS.classes[:4])
    return train(known, Settings(kind=kind, false_alarms=false_alarms), validate=False).model


def flagged(device, row):
    device.predict(list(row))
    return device.unknown()


@pytest.mark.parametrize("kind", ["grouped", "gaussian", "binned"])
def test_a_class_left_out_is_flagged(kind):
    model = trained(kind)
    assert auroc(model.predict(ROWS).anomaly, ROWS.labels == 4) > 0.95
    assert model.predict(NEW).unknown.mean() > 0.5


@pytest.mark.parametrize("kind", ["grouped", "gaussian"])
@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_the_false_alarm_rate_holds_on_unseen_rows(kind, rate):
    assert rate / 5 < trained(kind, rate).predict(UNSEEN).unknown.mean() < rate * 1.7


@pytest.mark.parametrize("seed", range(4))
def test_eight_rows_per_class_do_not_mean_many_false_alarms(seed):
    rows = blobs(1000, 8, 4, seed)
    few = np.concatenate([np.flatnonzero(rows.labels == k)[:8] for k in range(4)])
    model = train(rows.take(few), Settings(kind="gaussian"), validate=False).model
    assert model.predict(rows).unknown.mean() < 0.05


@pytest.mark.parametrize("kind", ["grouped", "gaussian", "binned"])
def test_blank_and_far_rows_are_flagged_even_with_no_false_alarms(kind):
    model = trained(kind, 0)
    assert not model.predict(UNSEEN).unknown.any()
    values = UNSEEN.values[:4].copy()
    values[0] = np.nan
    values[1:, model.inputs[-1].column] = 1e6, -1e6, np.inf
    assert model.predict(replace(UNSEEN.take(slice(4)), values=values)).unknown.all()
    assert all(flagged(model.device, row) for row in values.tolist())


def test_an_empty_text_is_flagged():
    texts = np.array(["win a free prize", "see you at lunch"] * 5 + ["", "  ", None], object)
    values, labels = np.full((13, 1), np.nan, "f4"), np.arange(13) % 2
    rows = Dataset((Column("text", "text"),), values, labels, ("spam", "ham"), texts={0: texts})
    model = train(rows.take(slice(10)), Settings(), validate=False).model
    expected = [False] * 10 + [True] * 3
    assert model.predict(rows).unknown.tolist() == expected
    assert [flagged(model.device, [text]) for text in texts] == expected


def test_a_model_with_no_inputs_vouches_for_no_row():
    blueprint, rows = random_model(0, False, 8, 3, 2)
    blueprint.inputs, blueprint.values, blueprint.plain_tables = [], blueprint.values[:0], 0
    kept.add(blueprint, rows, Settings())
    model = Model(blueprint.to_bytes())
    assert model.predict(rows).unknown.all()
    assert flagged(model.device, [1, 2])


@pytest.mark.parametrize("budget", [256, 1024, 4096])
@pytest.mark.parametrize("classes", [2, 10, 26])
def test_it_fits_in_the_few_bytes_that_it_reserves(budget, classes):
    blueprint, rows = random_model(0, True, 4, classes, 8)
    reserved = kept.reserved_bytes(rows, Settings(budget=budget))
    settings = Settings(budget=blueprint.model_bytes + reserved)
    kept.add(blueprint, replace(rows, labels=np.arange(60) % classes), settings)
    assert len(blueprint.sections["ANOM"]) <= reserved <= max(0.07 * budget, 20 + 3 * classes)


def test_an_input_that_tells_no_classes_apart_is_watched_too():
    model = trained("gaussian")
    for j in range(8):
        values = UNSEEN.values[:50].copy()
        values[:, j] = OLD.values[:, j].max() + np.ptp(OLD.values[:, j]) / 2
        moved = replace(UNSEEN.take(slice(50)), values=values)
        assert np.median(model.predict(moved).anomaly) > np.median(model.predict(UNSEEN).anomaly)


def test_a_board_that_only_predicts_holds_no_training_row():
    stripped = Model(without_learning(trained().data))
    training = {row.tobytes() for row in stripped.predict(OLD).points}
    assert not stripped.section("ROWS")
    assert not training & {row.tobytes() for row in np.vstack(stripped.kept.scored)}


SCORE_ROWS = """
import gc, ubayes
from array import array
model = ubayes.load("model.bayes")
allocated = getattr(gc, "mem_alloc", int)
before = score = flag = model.anomaly()  # Without learning, the first call loads the rows.
with open("rows", "rb") as file:
    while row := file.read(4 * model.width):
        model.predict(array("f", row))
        before = allocated()
        score = model.anomaly()
        flag = model.unknown()
        print(allocated() - before, score, int(flag))
"""


def assert_board_scores_as_pc(bed, model, rows):
    output = bed.run(SCORE_ROWS, model.data, {"rows": rows.values.tobytes()}, learn=False)
    expected = model.predict(rows)
    assert 0.1 < expected.unknown.mean() < 0.95
    found = np.array(output.split(), int).reshape(-1, 3).T.tolist()
    assert found == [[0] * len(rows), expected.anomaly.tolist(), expected.unknown.tolist()]


@pytest.mark.parametrize(("seed", "room"), [(3, 90), (4, 40), (5, 4000)])
def test_the_board_scores_as_the_pc_does_without_allocating(bed, seed, room):
    blueprint, rows = random_model(seed, seed % 2, (4, 8, 16)[seed % 3], 5, 7, kinds="gec")
    rows = replace(rows, labels=np.arange(60) % 5)
    logs = Model(blueprint.to_bytes()).predict(rows).log_probabilities
    settings = Settings(budget=blueprint.model_bytes + room, false_alarms=0.4)
    kept.add(blueprint, rows, settings, (rows, logs))
    every = slice(None, None, 4 if bed.name == "pico" else 1)
    assert_board_scores_as_pc(bed, Model(blueprint.to_bytes()), rows.take(every))


def test_many_rows_at_once_score_as_a_few_do():
    whole = trained().predict(ROWS).anomaly
    assert whole[:100].tolist() == trained().predict(ROWS.take(slice(100))).anomaly.tolist()


@pytest.mark.parametrize("kind", ["grouped", "gaussian"])
def test_a_taught_class_stops_being_flagged(kind):
    model = learning.learn(trained(kind), NEW.take(slice(20)))
    assert model.predict(NEW).unknown.mean() < 0.1
    assert model.predict(UNSEEN).unknown.mean() < 0.05
    stripped = Model(without_learning(model.data))
    assert (stripped.predict(ROWS).unknown == model.predict(ROWS).unknown).all()


def test_a_taught_class_may_lie_far_out_of_range():
    device = ubayes.load(trained().data)
    far = (NEW.values[:20] + 1000).tolist()
    for row in far:
        device.learn(row, "shake")
    assert not flagged(device, far[0])
    assert flagged(device, [-1000] * 8)
    assert flagged(device, [None] * 8)


def test_undo_and_reset_restore_it():
    device = ubayes.load(trained().data)

    def scores():
        return [(device.predict(row), device.anomaly()) for row in NEW.values[:9].tolist()]

    base = scores()
    device.learn(NEW.values[0].tolist(), device.classes[base[0][0]])
    assert scores() != base
    device.undo()
    assert scores() == base
    for row in NEW.values[:5].tolist():
        device.learn(row, "new")
    device.reset()
    assert scores() == base


def test_long_learning_keeps_it_alert():
    model = learning.learn(trained(), UNSEEN.take(slice(600)))
    assert model.predict(OLD).unknown.mean() < 0.02
    assert model.predict(NEW).unknown.mean() > 0.5


def test_a_merged_model_knows_what_each_board_was_taught():
    base = trained("gaussian")
    other = replace(NEW, values=-NEW.values, classes=(*ROWS.classes[:4], "other"))
    merged = learning.merge([learning.learn(base, rows.take(slice(20))) for rows in (NEW, other)])
    for rows in (NEW, other):
        assert base.predict(rows).unknown.mean() > 0.5
        assert merged.predict(rows).unknown.mean() < 0.15


@pytest.mark.parametrize(
    "damage",
    [
        lambda section: section[:-1],
        lambda section: struct.pack("<H", 60000) + section[2:],
        lambda section: section[:13] + b"\0" + section[14:],
    ],
)
def test_an_inconsistent_section_is_refused(damage):
    sections = trained().sections
    with pytest.raises(ubayes.ModelError, match="ANOM"):
        ubayes.load(assemble(sections | {"ANOM": damage(sections["ANOM"])}))
