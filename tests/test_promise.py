"""Correct lessons in any order, and a few wrong ones, cost a default model at most 2 points."""

import re
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from boards import preloaded
from click.testing import CliRunner
from samples import blobs
from test_learning import KNOWN, LESSONS, TEST, accuracy, of_class, saved, three_classes, train

import ubayes
from benchmarks import learning as benchmark
from benchmarks.teaching import Course, rows_in, teach
from tinybayes import data
from tinybayes import learn as learning
from tinybayes.cli import tinybayes
from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes_board.client.client import Client
from tinybayes_board.errors import BoardError
from ubayes.learn.taught import NEW_CONDITIONS, PINS, RECORDS

CASES = Path(__file__).parent / "data" / "lessons"
ROOM = Path(__file__).parents[1] / "examples" / "data" / "room.csv"
both_rules = pytest.mark.parametrize("kind", ["grouped", "binned"])


@cache
def room():
    rows = data.read_training(ROOM).dataset
    return train(rows, "auto"), rows, rows


def split(rows, kind="auto"):
    known, test = rows.take(slice(len(rows) // 2)), rows.take(slice(len(rows) // 2, None))
    return train(known, kind), known, test


def noisy_categories():
    """Like loan records: the columns tell little, and one class is the rarer."""
    random = np.random.default_rng(0)
    values = random.integers(4, size=(1400, 8))
    labels = (values[:, :3].sum(axis=1) + random.normal(0, 2, 1400) > 6).astype(int)
    columns = tuple(Column(f"q{j}", "categorical", tuple("abcd")) for j in range(8))
    return split(Dataset(columns, values.astype("f4"), labels, ("good", "bad")))


@cache
def messages():
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefghij"), 5)) for _ in range(6000)])
    labels = (random.random(2400) < 0.15).astype(int)
    ranks = np.minimum(random.zipf(1.3, (2400, 12)), 2999)
    ranks[:, :4] += 3000 * (labels[:, None] ^ (random.random((2400, 4)) < 0.1))
    texts = {0: np.array([" ".join(row) for row in words[ranks]], object)}
    values = np.full((2400, 1), np.nan, "f4")
    return split(Dataset((Column("text", "text"),), values, labels, ("ham", "spam"), texts=texts))


SETS = {
    "room": room,
    "noisy categories": noisy_categories,
    "overlapping, grouped": lambda: split(blobs(1200, 6, 4, seed=5, spread=4), "grouped"),
    "overlapping, auto": lambda: split(blobs(1200, 6, 4, seed=6, spread=4)),
    "messages": messages,
}


@pytest.mark.parametrize("name", SETS)
def test_no_course_of_lessons_costs_more_than_two_points(unix, monkeypatch, name):
    monkeypatch.setattr(benchmark, "MANY_LESSONS", 5000)
    monkeypatch.setattr(benchmark, "DRAWS", 2)
    model, known, test = SETS[name]()
    courses = benchmark.hard_courses(model, known)
    del courses["Its mistakes only"]  # It is measured, but not promised.
    taught = iter(teach(model, known, sum(courses.values(), [])))
    worst = {how: min(accuracy(next(taught), test) for _ in each) for how, each in courses.items()}
    assert [how for how in worst if worst[how] < accuracy(model, test) - 0.02] == []


def test_the_start_of_a_log_and_one_of_its_rows_leave_the_room_model_as_good(unix):
    model, rows, _ = room()
    courses = Course(np.arange(195)), Course(np.array([2500]), count=200)
    for taught in teach(model, rows, courses):
        assert accuracy(taught, rows) >= accuracy(model, rows) - 0.005


def test_a_class_far_outside_the_training_range_takes_almost_no_ordinary_rows():
    model, rows, _ = room()
    shower = rows_in(model, ROOM.with_name("shower.csv"))
    taught = learning.learn(model, shower.take(slice(0, None, 2)))
    assert accuracy(taught, shower) == 1
    assert np.count_nonzero(taught.predict(rows).best == 2) <= 2


def test_each_of_some_fresh_rows_steps_the_tables_once_however_often_it_comes():
    model, _, test = split(blobs(400, 12, 2, seed=5, spread=8), "grouped")
    device, stepped = ubayes.load(model.data), []
    for i in 4 * list(range(len(test))):
        table = bytes(device.table)
        device.learn(test.values[i].tolist(), test.classes[test.labels[i]])
        stepped += [i] * (device.table != table)
    assert 10 < len(stepped) == len(set(stepped))


def test_a_wrong_label_cannot_pin_the_rows_that_a_still_sensor_gave_in_training():
    model, rows, _ = room()
    found = model.predict(rows)
    _, firsts, copies = np.unique(found.points, axis=0, return_index=True, return_counts=True)
    common = firsts[np.argsort(copies)[-20:]]
    wrong = replace(rows.take(common), labels=1 - found.best[common], weights=None)
    taught = learning.learn(model, wrong.take(np.repeat(np.arange(20), 3)))
    assert accuracy(taught, rows) > accuracy(model, rows) - 0.005


@pytest.mark.parametrize("row", [[35.0, 60.0, 0.0], [20.7, 24.6, 405.0]])
@pytest.mark.parametrize(("lessons", "weight"), [(3, 1), (1, 3)])
def test_the_third_correction_of_a_row_holds_and_the_last_word_stands(row, lessons, weight):
    model, rows, _ = room()
    device = ubayes.load(model.data)
    first = device.predict(row)
    for _ in range(lessons):
        assert device.predict(row) == first
        device.learn(row, device.classes[1 - first], weight)
    pinned = Model(saved(device))
    assert device.predict(row) == ubayes.load(pinned.data).predict(row) == 1 - first
    assert accuracy(pinned, rows) > accuracy(model, rows) - 0.005
    merged = learning.merge([learning.learn(model, rows.take(slice(30))), pinned])
    assert ubayes.load(merged.data).predict(row) == 1 - first
    device.undo()
    assert device.predict(row) == first
    device = ubayes.load(pinned.data)
    device.learn(row, device.classes[first])
    assert device.predict(row) == first


def elsewhere(rows):
    """As a sensor that was mounted differently would give them."""
    return replace(rows, values=rows.values + np.float32([1, -1, 1, -1]) * KNOWN.values.std(axis=0))


@cache
def in_new_conditions():
    model = train(KNOWN, "grouped")
    lessons = np.concatenate([np.flatnonzero(LESSONS.labels == k)[:10] for k in range(5)])
    return model, learning.learn(model, elsewhere(LESSONS).take(lessons))


def test_ten_lessons_a_class_adapt_a_model_to_new_conditions_and_spare_the_old():
    model, taught = in_new_conditions()
    assert 1 - accuracy(taught, elsewhere(TEST)) < (1 - accuracy(model, elsewhere(TEST))) / 2
    assert accuracy(taught, TEST) > accuracy(model, TEST) - 0.05


TWO_TEXT_CLASSES = """
import ubayes
model = ubayes.load("model.bayes")
for text, label in %r:
    model.learn(text, label)
print(*[model.classes[model.predict(text)] for text in ("send the slides", "card was charged")])
"""


@pytest.mark.beds("unix", "pico")
def test_a_default_text_model_takes_both_of_its_spare_classes(bed):
    lines = [
        (CASES / name).read_text("utf-8").splitlines()[1:] for name in ("work.csv", "bank.csv")
    ]
    lessons = [line.split(",") for line in sum(lines, [])]
    model = messages()[0]
    # The counts are all taken at once, so a class can never be refused for memory.
    rule = ubayes.load(model.data).start_learning().rule
    assert len(rule.counts) == 4 * (model.device.size + 1)
    device = ubayes.load(model.data)
    for lesson in lessons:
        device.learn(*lesson)
    expected = [device.classes[device.predict(t)] for t in ("send the slides", "card was charged")]
    assert [device.classes[device.predict(text)] for text, _ in lessons] == [k for _, k in lessons]
    assert expected == ["work", "bank"]
    assert bed.run(TWO_TEXT_CLASSES % lessons, model.data).split() == expected


HEAP_IN_PIECES = """
import gc, ubayes
model = ubayes.load("model.bayes")
pieces = [None] * 1000
try:
    for i in range(len(pieces)):
        pieces[i] = bytearray(10000)
except MemoryError:
    for i in range(0, len(pieces), 2):
        pieces[i] = None
gc.collect()
print(model.learn("lunch at noon", "food"))
"""


@pytest.mark.beds("armv7emsp")
def test_a_text_model_learns_after_its_program_has_broken_up_the_heap(bed):
    assert bed.run(HEAP_IN_PIECES, messages()[0].data) == "2\n"


def test_a_predicted_index_means_its_class_or_is_refused():
    device, row = ubayes.load(three_classes("grouped").data), TEST.values[0].tolist()
    assert device.learn(row, device.predict(row)) == device.predict(row)
    assert device.classes == ["c0", "c1", "c2"]
    rows = replace(LESSONS.take(LESSONS.labels < 2), classes=("10", "20"))
    device = ubayes.load(train(rows, "binned").data)
    assert (device.learn(row, 20), device.learn(row, 30)) == (1, 2)
    with pytest.raises(ValueError, match="could be the index of class 20"):
        device.learn(row, 1)


REMOVE = """
import binascii, ubayes
model = ubayes.load("model.bayes")
model.remove("c3")
print([model.predict(row) for row in %r])
model.save()
print(binascii.hexlify(open("model.bayes", "rb").read()).decode())
"""


@both_rules
@pytest.mark.beds("portable", "unix", "xtensawin", "rv32imc", "armv7emsp")
def test_removing_a_class_is_as_if_it_had_never_been_taught(bed, kind):
    model, rows = three_classes(kind, budget=700), TEST.take(slice(40))
    both = learning.learn(learning.learn(model, of_class(LESSONS, 3, 9)), of_class(LESSONS, 4, 9))
    only = learning.learn(model, of_class(LESSONS, 4, 9))
    answers, data = bed.run(REMOVE % rows.values.tolist(), both.data).splitlines()
    removed = Model(bytes.fromhex(data))
    assert removed.classes == only.classes
    assert (removed.predict(TEST).scores == only.predict(TEST).scores).all()
    assert answers == str(only.predict(rows).best.tolist())
    assert learning.learn(removed, of_class(LESSONS, 3, 1)).classes[-2:] == ("c4", "c3")


def test_only_a_taught_class_can_be_removed():
    device = ubayes.load(three_classes("grouped").data)
    for label, cause in (("c0", "trained, not taught"), ("c9", "no class called c9")):
        with pytest.raises(ValueError, match=cause):
            device.remove(label)
    assert saved(device) == three_classes("grouped").data


@pytest.mark.beds("portable", "unix", "xtensawin", "rv32imc", "armv7emsp")
def test_kept_lessons_claim_the_same_rows_on_a_board_that_only_predicts(bed):
    rows = replace(TEST, values=np.vstack([TEST.values[:20], elsewhere(TEST).values[:20]]))
    rows = replace(rows, labels=np.zeros(40, int), weights=np.full(40, 3.0))
    model = learning.learn(in_new_conditions()[1], rows.take(slice(15, 25)))
    model = learning.learn(model, replace(rows.take(slice(3)), classes=("new",)))
    words = np.frombuffer(model.section("TAUG"), "<u4")
    assert words[NEW_CONDITIONS] and words[RECORDS + PINS] and len(model.classes) == 6
    script = f"""
import ubayes
model = ubayes.load("model.bayes")
print([(model.predict(row), list(model.scores)) for row in {rows.values.tolist()}])
"""
    found = model.predict(rows)
    expected = list(zip(found.best.tolist(), found.scores.tolist(), strict=True))
    assert bed.run(script, model.data, learn=False).strip() == str(expected)


@both_rules
def test_merging_counts_a_copy_once_and_refuses_two_pulls_of_one_board(kind):
    base = three_classes(kind, budget=700)
    early, other = (learning.learn(base, LESSONS.take(slice(at, at + 20))) for at in (0, 100))
    late = learning.learn(early, LESSONS.take(slice(20, 50)))
    assert learning.merge([early, Model(early.data)]).data == early.data
    merged = learning.merge([late, other, Model(other.data)])
    assert learning.lessons(merged) == 70
    after = learning.learn(merged, LESSONS.take(slice(200, 205)))
    later = learning.learn(after, LESSONS.take(slice(205, 220)))
    for models, start in (([early, late], None), ([merged, early], None), ([after, later], merged)):
        with pytest.raises(TinybayesError, match="models 1 and 2 share lessons"):
            learning.merge(models, start)


def run(*arguments):
    return CliRunner().invoke(tinybayes, list(map(str, arguments)))


def test_teaching_a_board_equals_teaching_a_file(tmp_path):
    path, copy = tmp_path / "colours.bayes", tmp_path / "copy.bayes"
    model = train(data.read_training(CASES / "colours.csv").dataset, "auto")
    model.save(path)
    model.save(copy)
    port = preloaded(tmp_path / "board", model)
    for name in ("teal1.csv", "teal2.csv", "pink.csv"):
        for result in (
            run("learn", path, CASES / name, "--port", port),
            run("learn", copy, CASES / name),
        ):
            assert result.exit_code == 0, result.output
    assert (tmp_path / "board" / "model.bayes").read_bytes() == copy.read_bytes()
    assert Model.read(copy).columns[1].categories[-2:] == ("teal", "pink")

    (tmp_path / "bad.csv").write_text("x,colour,label\n1,teal,b\n2,mauve,b\n", "utf-8")
    result = run("learn", path, tmp_path / "bad.csv", "--port", port)
    assert result.exit_code == 1 and "no room for category mauve" in result.output
    assert (tmp_path / "board" / "model.bayes").read_bytes() == copy.read_bytes()


def test_a_batch_that_was_refused_and_mended_resumes_and_a_class_is_removed(tmp_path):
    rows, labels = TEST.values[:5].tolist(), ["c0", "new", "newer", "typo", "c1"]
    with Client(preloaded(tmp_path, three_classes("grouped"))) as board:
        with pytest.raises(BoardError, match="row 4: no room"):
            board.learn(rows, labels)
        labels[3] = "new"
        assert (board.learn(rows, labels), board.info().lessons) == (3, 5)
        board.remove("new")
    assert Model.read(tmp_path / "model.bayes").classes[3:] == ("newer",)


def test_the_guide_to_teaching_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("TINYBAYES_SIM_DIR", str(tmp_path / "sim"))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOM.parent, "examples/data", ignore=shutil.ignore_patterns("digits"))
    page = (ROOM.parents[2] / "docs" / "guides" / "teaching.md").read_text("utf-8")
    for line in re.findall("(?m)^tinybayes (.*)", page):
        result = run(*line.split())
        assert result.exit_code == 0, f"{line}\n{result.output}"
    trained, *taught = (Model.read(f"{name}.bayes") for name in ("room", "taught", "kitchen"))
    rows, shower = (rows_in(trained, path) for path in (ROOM, ROOM.with_name("shower.csv")))
    for model in taught:
        assert accuracy(model, shower) == 1
        assert accuracy(model, rows) >= accuracy(trained, rows) - 0.002
