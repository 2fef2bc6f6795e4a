"""Files that a release wrote must open, whole, in every later one."""

import json
from pathlib import Path

import numpy as np
import pytest
from beds import ALL_BUT_PICO

from tinybayes import data
from tinybayes import learn as learning
from tinybayes.errors import TinybayesError
from tinybayes.model import Model, history
from tinybayes.model.blueprint import assemble
from tinybayes.train import plain

FOLDER = Path(__file__).parent / "data" / "format-1"
ROOM = Path(__file__).parents[1] / "examples" / "data" / "room.csv"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))

ANSWER_THEN_LEARN = """
import json, ubayes
model = ubayes.load("model.bayes")
stream = hasattr(model, "push")
answers = []
for row in ROWS:
    k = model.push(row) if stream else model.predict(row)
    if k is not None:
        answers.append([model.classes[k], model.confidence(), model.anomaly()])
model.learn(None if stream else ROWS[0], "c0")
model.save()
print(json.dumps([answers, ubayes.load("model.bayes").lessons]))
"""


@pytest.mark.parametrize("kind", EXPECTED)
@pytest.mark.beds(*ALL_BUT_PICO)
def test_a_stored_model_answers_as_it_did_and_goes_on_learning(bed, kind):
    model, expected = Model.read(FOLDER / f"{kind}.bayes"), EXPECTED[kind]
    assert learning.lessons(model) == expected["lessons"]
    output = bed.run(f"ROWS = {expected['rows']}\n{ANSWER_THEN_LEARN}", model.data)
    answers, lessons = json.loads(output)
    assert lessons == expected["lessons"] + 1
    for (*answer, anomaly), (*before, unknown) in zip(answers, expected["answers"], strict=True):
        assert answer == before
        # Distances are rounded differently now, which can tip a row that is at the limit.
        assert anomaly > 90 if unknown else anomaly < 110


def room_rows(model):
    ((_, rows),) = data.read_for(model, [ROOM], data.Options(), True)
    return rows


def test_merging_stored_models_keeps_the_old_classes_accurate():
    taught = [Model.read(FOLDER / f"room-{name}.bayes") for name in ("shower", "empty")]

    def accuracy(model):
        rows = room_rows(model)
        answers = np.array(model.classes)[model.predict(rows).best]
        return np.mean(answers == np.array(rows.classes)[rows.labels])

    assert accuracy(learning.merge(taught)) > min(map(accuracy, taught)) - 0.02


def test_a_stored_model_is_not_merged_with_what_it_went_on_to_be():
    stored = Model.read(FOLDER / "room-empty.bayes")
    with pytest.raises(TinybayesError, match="models 1 and 2 share lessons"):
        learning.merge([stored, learning.learn(stored, room_rows(stored).take(slice(9)))])


def test_a_stored_shard_within_another_is_refused_unless_they_are_said_to_be_separate():
    early = Model.read(FOLDER / "room-shard.bayes")
    late = learning.learn(early, room_rows(early).take(slice(9)))
    # As a later pull in format 1 would be upgraded, with nothing to link it to the first.
    mark = history.of_origin(history.FORMAT_1, b"later")
    late = Model(assemble(late.sections | {"hist": mark}, late.device.id))
    with pytest.raises(TinybayesError, match="of format 1 and may share lessons"):
        learning.merge([early, late])
    merged = learning.merge([early, late], separate=True)
    assert learning.lessons(merged) == 2 * learning.lessons(early) + 9


def test_a_stored_shard_merges_with_a_new_one_of_its_pattern():
    pattern, stored = (Model.read(FOLDER / f"room-{name}.bayes") for name in ("pattern", "shard"))
    new = plain.like(pattern, [room_rows(pattern)])
    merged = learning.merge([stored, new])
    counts = [plain.read_counts(model)[0] for model in (stored, new, merged)]
    assert np.array_equal(counts[0] + counts[1], counts[2])
