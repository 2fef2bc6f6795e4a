"""`Classifier`, and the ways between estimators, model files and boards."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from test_estimators import sample
from test_serial import stream_model

import tinybayes
import ubayes
from tinybayes import Classifier, TinybayesError
from tinybayes.api import state
from tinybayes.inspect.evaluation import Evaluation


def mixed(rows=200, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    frame = pd.DataFrame({
        "level": random.normal(y == 1, 0.1),
        "colour": np.where(y == 2, "red", random.choice(["green", "blue"], rows)),
        "switch": random.random(rows) < 0.5,
        "port": pd.Categorical(random.integers(3, size=rows) * 10),
        "empty": np.nan,
        "label": pd.array(random.integers(5, size=rows), "Int64"),
    })  # fmt: skip
    frame.loc[::17, "label"] = None
    return frame, np.array([10, 2, -1])[y]


@pytest.fixture(scope="module")
def fitted():
    return pickle.dumps(Classifier().fit(*mixed()))


@pytest.fixture
def model(fitted):
    return pickle.loads(fitted)


def test_passes_scikit_learns_checks():
    reason = "bins are chosen from rows, so a weight of 2 is not quite a repeated row"
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    check_estimator(
        Classifier(),
        expected_failed_checks=dict.fromkeys(checks, reason),
        on_skip=None,
    )


def test_types_mixed_columns_and_returns_the_labels_it_was_given(model):
    X, y = mixed(seed=1)
    kinds = [column.kind for column in model.to_model().columns]
    assert kinds == ["numeric", *["categorical"] * 3, "numeric", "numeric"]
    assert model.predict(X).dtype == y.dtype
    assert model.score(X, y) > 0.98
    assert model.model_bytes_ <= 4096


def test_every_form_of_a_row_gets_the_same_answer(model):
    X, _ = mixed(30, seed=1)
    X.loc[0, "colour"], X.loc[1, "colour"] = "unseen", None
    expected = model.predict_proba(X)
    for form in (X[X.columns[::-1]], X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X)):
        assert_array_equal(model.predict_proba(form), expected)
    rows = X.to_dict("records")
    assert [model.predict_one(row) for row in rows] == model.predict(X).tolist()
    shares = [list(model.predict_proba_one(list(row.values())).values()) for row in rows]
    assert_allclose(shares, expected, atol=1e-12)


def test_batches_single_rows_and_the_board_learn_alike(model, fitted):
    X, y = mixed(24, seed=1)
    X.loc[::3, "level"], y[::3] = 5, -7
    board, single = ubayes.load(model.to_model().data), pickle.loads(fitted)
    model.partial_fit(X, y)
    for row, label in zip(X.to_dict("records"), y.tolist(), strict=True):
        single.learn_one(row, label)
        board.learn(list(row.values()), label)
    board.save()
    assert model.to_model().data == pickle.loads(pickle.dumps(single)).to_model().data
    assert model.to_model().data == board.source
    assert_array_equal(model.classes_, [-7, -1, 2, 10])
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


def test_a_taught_class_can_be_removed_and_a_trained_one_cannot(model):
    X, _ = mixed(6, seed=1)
    before, odd = model.predict(X), X.assign(level=5)
    assert (model.partial_fit(odd, [7] * 6).predict(odd) == 7).mean() > 0.8
    assert_array_equal(model.remove_class(7).classes_, [-1, 2, 10])
    assert 7 not in model.predict(odd)
    assert_array_equal(model.predict(X), before)
    for label in (7, 2):
        with pytest.raises(TinybayesError, match="no class 7|train"):
            model.remove_class(label)


def test_a_stream_can_start_from_nothing(monkeypatch):
    monkeypatch.setattr(state, "WARM_UP_ROWS", 40)
    X, y = mixed(60)
    model, right = Classifier(kind="gaussian"), []
    for i, row in enumerate(X[["level", "colour"]].to_dict("records")):
        row = row if i > 4 else {"level": row["level"]}
        right.append(model.predict_one(row) == y[i])
        model.learn_one(row, y[i])
    assert np.mean(right[20:]) > 0.9
    assert ubayes.load(model.to_model().data).lessons == 20


def test_small_first_chunks_are_trained_on_together():
    X, y = sample("GaussianNB")
    order = np.argsort(y, kind="stable")
    X, y = X[order], y[order]
    chunked, buffer = Classifier(kind="binned"), np.empty((30, 5))
    for rows in np.split(np.arange(len(y)), 10):
        buffer[:] = X[rows]
        chunked.partial_fit(buffer, y[rows])
    assert chunked.to_model().data == Classifier(kind="binned").fit(X, y).to_model().data


def test_text():
    texts = [f"{start} number {i}" for i in range(20) for start in ("free prize", "lunch at noon")]
    model = Classifier(thresholds={"spam": 0.95}).fit(texts, ["spam", "ham"] * 20)
    assert model.predict(["a free prize", "lunch?"]).tolist() == ["spam", "ham"]
    assert model.predict(["free prize in song.wav"]).tolist() == ["spam"]
    for _ in range(7):  # The first two could be wrong labels, and are not counted.
        model.learn_one("jackpot", "spam")
    assert model.predict_one("jackpot jackpot") == "spam"


def test_em_takes_rows_with_no_label():
    X, y = sample("GaussianNB")
    few = [label if i < 30 else None for i, label in enumerate(y.tolist())]
    assert Classifier(kind="gaussian", em=True).fit(X, few).score(X, y) > 0.6
    with pytest.raises(TinybayesError, match="missing label"):
        Classifier(kind="gaussian").fit(X, few)


@pytest.mark.parametrize("labels", [[10, 2, -1], ["10", "2", "-1"], [True, False, True], [*"aÄb"]])
@pytest.mark.parametrize("estimator", [Classifier(kind="gaussian"), tinybayes.GaussianNB()])
def test_labels_survive_a_file(estimator, labels, tmp_path):
    X = [[0.0], [0.1], [5.0], [5.1], [9.0], [9.1]]
    estimator.fit(X, np.repeat(labels, 2)).save(tmp_path / "model.bayes")
    assert repr(tinybayes.load(tmp_path / "model.bayes").predict(X[::2]).tolist()) == repr(labels)


@pytest.mark.parametrize(
    "parameters",
    [
        {"kind": "tree"},
        {"budget": "lots"},
        {"budget": 20},
        {"alpha": -1},
        {"thresholds": {"x": 0.5}},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(TinybayesError, match=next(iter(parameters)).rstrip("s")):
        Classifier(**parameters).fit(*sample("GaussianNB", 30))


def test_bad_rows_are_refused(model):
    before = model.to_model().data
    X, y = mixed(3)
    row = X.iloc[0].to_dict()
    for attempt, cause in (
        (lambda: model.learn_one({**row, "level": "high"}, 2), "not a number"),
        (lambda: model.learn_one(row, "2"), "mix text and numbers"),
        (lambda: model.learn_one(row, 2, 0.5), "whole number"),
        (lambda: model.partial_fit(X, [7, 8, 9]), "no room"),
        (lambda: model.predict_one([1.0]), "expecting 6"),
    ):
        with pytest.raises(TinybayesError, match=cause):
            attempt()
    with pytest.warns(UserWarning, match="'level': 'high' is not a number"):
        model.predict(X.assign(level="high"))
    assert model.to_model().data == before
    assert_array_equal(model.classes_, [-1, 2, 10])


def test_works_in_a_pipeline_under_grid_search():
    X, y = sample("GaussianNB", 90)
    pipeline = make_pipeline(StandardScaler(), Classifier(kind="gaussian"))
    search = GridSearchCV(pipeline, {"classifier__budget": [300, 600]}, cv=2).fit(X, y)
    assert search.best_estimator_[-1].model_bytes_ <= search.best_params_["classifier__budget"]
    assert search.best_score_ > 0.6


def test_a_named_kind_that_often_errs_keeps_the_false_alarm_rate():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 3
    # The classes differ in size and not in shape, which is all that a multinomial model sees.
    X = random.poisson(40 * (1 + y[:, None]), (3000, 6))
    assert Classifier(kind="multinomial").fit(X[:1500], y[:1500]).unknown(X[1500:]).mean() < 0.02


def test_flash_and_the_client(model, tmp_path):
    port, (X, _) = f"sim://{tmp_path}", mixed(10, seed=2)
    tinybayes.flash(model, port)
    with tinybayes.Client(port) as board:
        replies = list(board.predict(list(row.values()) for row in X.to_dict("records")))
        shuffled = X[X.columns[::-1]].assign(note="not an input")
        for frame in (shuffled, pl.from_pandas(shuffled), pd.DataFrame(X.to_numpy())):
            assert list(board.predict(frame)) == replies
        with pytest.raises(ValueError, match="no column called 'level'"):
            list(board.predict(X.drop(columns="level")))
    assert [int(reply.label) for reply in replies] == model.predict(X).tolist()


def test_a_stream_model_is_scored_by_windows():
    samples, model = stream_model()
    labels = np.take(samples.classes, samples.labels)
    evaluation = Evaluation(model)
    evaluation.add(samples)
    loaded = Classifier.from_model(model)
    assert loaded.score(samples.values, labels) == evaluation.results()["accuracy"] > 0.9
    assert loaded.score(samples.values, np.roll(labels, 200)) < 0.1
