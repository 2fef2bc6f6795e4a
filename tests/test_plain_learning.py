"""Counts: the same however the rows arrive, the same on every board, and never overflowing."""

import json
from dataclasses import replace

import numpy as np
import pytest
from beds import ALL_BUT_PICO
from plain_samples import mixed, on_device, saved, table, train
from samples import blobs

import ubayes
from tinybayes import learn as learning
from tinybayes.data import board_rows
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.model.blueprint import assemble
from tinybayes.settings import PLAIN_KINDS
from tinybayes.train import plain
from ubayes.learn import logs
from ubayes.learn.counts import LIMIT, Rule

# Between them: every rule, and 16, 8 and 4 bits.
SHAPES = [
    {"kind": "gaussian", "budget": 8000},
    {"kind": "multinomial", "budget": 1000, "telling": 3},
    {"kind": "complement", "budget": 200, "remove": ("punctuation", "stop-words")},
    {"kind": "bernoulli", "budget": 400, "priors": "uniform"},
]


def state(model):
    return [model.section(tag) for tag in ("CNTS", "BIAS")] + [bytes(model.device.table)]


def teach(device, rows, weight=1):
    for row, k in zip(board_rows(rows), rows.labels, strict=True):
        device.learn(row, rows.classes[k], weight)
    return saved(device)


def test_the_shapes_cover_every_width_of_value():
    assert {train(mixed(60), **settings).device.bits for settings in SHAPES} == {4, 8, 16}


def test_integer_logarithms_are_close_and_never_fall():
    numbers = np.unique(np.geomspace(1, 2**30 - 1, 5000).astype(int))
    found = list(map(logs.log2, numbers.tolist()))
    assert (np.array(found) - 64) / 2**14 == pytest.approx(np.log2(numbers), abs=1e-4)
    assert (np.diff(found) >= 0).all()


@pytest.mark.parametrize("settings", SHAPES)
def test_one_fit_chunks_and_lessons_give_the_same_counts(settings):
    rows = mixed(60)
    model = train(rows, **settings)
    whole = plain.like(model, [rows])
    chunks = plain.like(model, [rows.take(slice(at, at + 7)) for at in range(0, 60, 7)])
    lessons = teach(on_device(learning.base_of(whole)), rows)
    assert whole.data == chunks.data and state(whole) == state(lessons)
    if settings["kind"] != "gaussian":
        assert state(whole)[1:] == state(model)[1:]
        assert (plain.read_counts(whole)[0] == plain.read_counts(model)[0]).all()


@pytest.mark.parametrize("kind", PLAIN_KINDS)
def test_shards_merge_exactly(kind):
    rows = mixed(90)
    model = train(rows.take(slice(30)), kind=kind, budget=600)
    # Heavy enough that the whole counts more coarsely than its shards.
    rows = replace(rows, weights=np.full(90, 64.0))
    shards = [plain.like(model, [rows.take(slice(i, None, 3))]) for i in range(3)]
    assert len({shard.device.id for shard in shards}) == 1
    categories = [list(column.categories) for column in model.columns]
    merged = plain.merge_counts(learning.base_of(shards[0]), shards, model.classes, categories)
    assert merged["cnts"] == plain.like(model, [rows]).section("CNTS")


def test_like_matches_names_and_takes_new_ones_while_there_is_room():
    model = train(table(list("ab"), colour=["red", "green"]), kind="categorical")
    result = plain.like(model, [table(list("cbb"), colour=["blue", "red", "red"])])
    counts, rows = plain.read_counts(result)
    assert result.classes == ("a", "b", "c") and rows.tolist() == [0, 2, 1]
    assert result.columns[0].categories == ("red", "green", "blue")
    assert counts[:3].tolist() == [[0, 2, 0], [0, 0, 0], [0, 0, 1]]
    with pytest.raises(TinybayesError, match="no room for another class"):
        plain.like(model, [table(list("xyz"), colour=["red"] * 3)])
    with pytest.raises(TinybayesError, match="no room for another category of 'colour'"):
        plain.like(model, [table(list("aaa"), colour=list("xyz"))])


def test_a_model_of_a_sample_can_take_all_the_rows_as_its_base():
    rows = blobs(3000, 3, 3, spread=3)
    sampled = train(rows.take(slice(1500)), kind="gaussian")
    model = plain.like(sampled, [rows], as_base=True)
    assert learning.base_of(model).data == model.data
    assert plain.read_counts(model)[1].tolist() == [1000] * 3
    gap = model.predict(rows).probabilities - sampled.predict(rows).probabilities
    assert np.abs(gap).max() < 0.03


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.beds(*ALL_BUT_PICO)
def test_board_and_pc_agree_before_and_after_learning(bed, settings):
    rows = mixed(64)
    model, later = train(rows.take(slice(60)), forget=4, **settings), rows.take(slice(60, None))
    later = replace(
        later,
        classes=tuple(
            "new" if k == later.labels[0] else name for k, name in enumerate(rows.classes)
        ),
    )
    lessons = [
        [row, later.classes[k]] for row, k in zip(board_rows(later), later.labels, strict=True)
    ]
    script = f"""
import ubayes
nan = float("nan")
model = ubayes.load("model.bayes")
lessons = {lessons!r}
def show():
    print([[model.predict(row), model.status[1] & 65535] + list(model.scores[: len(model.classes)])
           for row, _ in lessons])
show()
for row, label in lessons:
    model.learn(row, label)
show()
model.save()
with open("model.bayes", "rb") as file:
    file.seek(-4, 2)
    print(int.from_bytes(file.read(), "little"))
"""
    *scores, checksum = map(json.loads, bed.run(script, model.data).splitlines())
    learned = learning.learn(model, later)
    for found, expected in zip(scores, (model.predict(later), learned.predict(later)), strict=True):
        columns = [expected.best, expected.encoded.missing, expected.scores]
        assert found == np.column_stack(columns).tolist()
    assert checksum == int.from_bytes(learned.data[-4:], "little")


@pytest.mark.parametrize("settings", SHAPES)
def test_tables_are_a_function_of_the_counts(settings):
    rows = mixed(640)
    device = on_device(train(rows.take(slice(600)), **settings))
    learned = teach(device, rows.take(slice(600, None)))
    afresh = on_device(learned)
    afresh.start_learning().rule.rebuild()
    assert (afresh.table, afresh.bias) == (device.table, device.bias)


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.parametrize("forget", [0, 1])
def test_undo_is_exact(settings, forget):
    model = train(mixed(60), forget=forget, **settings)
    device = on_device(model)
    for label in ("c1", "new"):
        device.learn([1, None, 3, "mauve", "never seen before"], label, 3)
        assert device.table != model.device.table
        device.predict([0, 0, 0, "red", "something else"])
        device.undo()
        assert (device.table, device.bias) == (model.device.table, model.device.bias)
        assert device.learner.rule.counts == Rule(model.device).counts


@pytest.mark.parametrize("settings", SHAPES[1:])
def test_unlearning_a_training_row_is_training_without_it(settings):
    rows = mixed(60)
    model = train(rows, **settings)
    without = learning.learn(model, rows.take(slice(10)), unlearn=True)
    assert state(without)[1:] == state(plain.like(model, [rows.take(slice(10, None))]))[1:]


def test_unlearning_what_was_never_learned_changes_nothing():
    model = train(table(list("ab"), size=list("ss"), colour=["red", "green"]), kind="categorical")
    device = on_device(model)
    with pytest.raises(ValueError, match="has not learned"):
        device.unlearn(["s", "green"], "a")
    assert device.learner.rule.counts == Rule(model.device).counts


def test_any_training_row_can_be_taken_out_of_a_density():
    rows = blobs(30, 2, 2)
    model = learning.learn(train(rows, kind="gaussian"), rows.take(slice(10)), unlearn=True)
    assert plain.read_counts(model)[1].sum() == 20


def test_a_class_taught_to_a_gaussian_model_is_recognized():
    rows = blobs(600, 4, 4, seed=3)
    old = rows.take(rows.labels < 3)
    model = train(replace(old, classes=rows.classes[:3]), kind="gaussian")
    taught = learning.learn(model, rows.take(np.flatnonzero(rows.labels == 3)[:20]))
    assert (taught.predict(rows).best == rows.labels).mean() > 0.93


def test_counts_never_overflow():
    rows = table(list("ab") * 2, x=[200, 10] * 2, y=[10, 200] * 2)
    device = on_device(train(rows, kind="multinomial"))
    for _ in range(2000):
        device.learn([200, 10], "a", 1024)
        device.learn([10, 200], "b", 1024)
    rule = device.learner.rule
    assert rule.shift == 0 and LIMIT // 4 < max(rule.totals) < LIMIT
    assert saved(device).predict(rows).best.tolist() == [0, 1, 0, 1]


def test_an_empty_model_learns_from_nothing():
    rows = blobs(60, 2, 2, seed=1)
    edges = dict.fromkeys(("x0", "x1"), tuple(range(-8, 9, 2)))
    empty = train(replace(rows.take(slice(0)), classes=()), kind="binned", edges=edges)
    learned = teach(on_device(empty), rows)
    assert [learned.classes[k] for k in learned.predict(rows).best] == [
        rows.classes[k] for k in rows.labels
    ]


def test_inconsistent_sections_are_refused_or_harmless():
    model = train(mixed(30), kind="multinomial", budget=150, telling=2)
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        tag = random.choice(["CNTS", "BAGS"])
        damaged = bytearray(model.sections[tag])
        damaged[random.integers(min(len(damaged), 140))] = random.choice([0, 1, 4, 64, 255])
        damaged = damaged[: len(damaged) - (random.random() < 0.1)]
        try:
            # On CPython, a stray index raises IndexError.
            device = ubayes.load(assemble(model.sections | {tag: bytes(damaged)}))
            device.learn([1, 2, 3, "red", "some words"], "new")
            device.undo()
            Model(device.source)
        except ValueError:
            refused += 1
    assert 50 < refused < 300
