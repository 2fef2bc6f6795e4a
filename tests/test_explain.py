import itertools
import math
import re
import shlex
from dataclasses import replace

import event_samples as made
import numpy as np
import pytest
from click.testing import CliRunner
from samples import blobs, random_model

from tinybayes.cli import tinybayes
from tinybayes.data.thinning import gather
from tinybayes.inspect.evaluation import scored
from tinybayes.inspect.explain import explainer_for, naming
from tinybayes.inspect.explain.grouped import shapley
from tinybayes.inspect.explain.strangeness import Comparer
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.train import kept
from tinybayes.train.trainer import train
from tinybayes_board.flash.bundle import without_learning

# Quinlan's weather table.
WEATHER = """outlook,temperature,humidity,windy,play
sunny,hot,high,FALSE,no sunny,hot,high,TRUE,no overcast,hot,high,FALSE,yes
rainy,mild,high,FALSE,yes rainy,cool,normal,FALSE,yes rainy,cool,normal,TRUE,no
overcast,cool,normal,TRUE,yes sunny,mild,high,FALSE,no sunny,cool,normal,FALSE,yes
rainy,mild,normal,FALSE,yes sunny,mild,normal,TRUE,yes overcast,mild,high,TRUE,yes
overcast,hot,normal,FALSE,yes rainy,mild,high,TRUE,no
"""


def run(*arguments, status=0):
    result = CliRunner().invoke(tinybayes, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return re.sub(" +", " ", result.output)


@pytest.fixture
def weather_file(tmp_path):
    (tmp_path / "weather.csv").write_text(WEATHER.replace(" ", "\n"))
    return tmp_path / "weather.csv"


@pytest.fixture
def weather(tmp_path, weather_file):
    run("train", weather_file, "-o", tmp_path / "w.bayes", "--kind", "categorical", "--alpha", 0)
    return tmp_path / "w.bayes"


def test_the_weather_tables_are_the_hand_worked_ones(weather):
    output = run("explain", weather)
    assert "rows 5/14 0.357 9/14 0.643" in output
    assert "FALSE 2/5 0.400 6/9 0.667" in output
    assert "overcast 0/5 0.000 4/9 0.444" in output


def test_likelihoods_are_smoothed(tmp_path, weather_file):
    run("train", weather_file, "-o", tmp_path / "w.bayes", "--kind", "categorical")
    assert f"overcast 0/5 {1 / 8:.3f} 4/9 {5 / 12:.3f}" in run("explain", tmp_path / "w.bayes")


def test_a_plain_share_is_the_log_likelihood_ratio(weather):
    output = run("explain", weather, "--values", "sunny,cool,high,TRUE")
    assert "Row 1: no, confidence 80" in output
    assert f"outlook sunny {math.log2(3 / 5 / (2 / 9)):+.2f}" in output
    assert f"(prior) {math.log2(5 / 9):+.2f}" in output
    assert f"(total) {math.log2(0.7954 / 0.2046):+.2f}" in output
    assert "outlook missing or new +0.00" in run("explain", weather, "--values", "fog,cool,,TRUE")


def test_a_file_without_counts_shows_evidence(weather):
    weather.write_bytes(without_learning(weather.read_bytes()))
    assert "normal -0.9 +0.9" in run("explain", weather)


def test_rows_are_chosen_by_number(weather, weather_file):
    assert re.findall(r"Row (\d+)", run("explain", weather, weather_file)) == list("12345")
    output = run("explain", weather, weather_file, "--row", 14, "--row", 3)
    assert re.findall(r"Row (\d+): (\w+)", output) == [("3", "yes"), ("14", "no")]


def test_bad_requests_get_one_line(weather, weather_file):
    for arguments, cause in (
        ([weather_file, "--row", 15], "no row 15: the data has 14"),
        (["--row", 1], "needs DATA"),
        (["--values", "sunny,cool"], "has 2 values; the model takes 4"),
        ([weather_file, "--values", "a"], "either DATA or --values"),
    ):
        output = run("explain", weather, *arguments, status=1)
        assert cause in output and output.count("\n") == 1


def test_words_are_named(tmp_path):
    rows, model = tmp_path / "mail.csv", tmp_path / "mail.bayes"
    spam, ham = "win a free prize now number", "shall we meet for lunch now at"
    rows.write_text("text,label\n" + "".join(f"{spam} {i},spam\n{ham} {i},ham\n" for i in range(9)))
    run("train", rows, "-o", model, "--kind", "multinomial")
    output = run("explain", model, "--values", "prize, prize lunch")
    bits = {w: float(b) for w, b in re.findall(r"(\w+) ×\d ([+-][\d.]+)", output)}
    assert "Row 1: spam" in output and "prize ×2" in output
    assert bits["prize"] == pytest.approx(-2 * bits["lunch"], rel=0.2) and bits["prize"] > 0
    assert re.search(r"prize 0/\d+ [\d.]+ 9/\d+", run("explain", model, rows, "--tables"))


def test_a_stream_model_explains_windows(tmp_path):
    rows, model = tmp_path / "motion.csv", tmp_path / "motion.bayes"
    noise = np.random.default_rng(0).normal(size=800)
    lines = [
        f"{x * (1 + 9 * (i >= 400)):.2f},{'still' if i < 400 else 'shake'}"
        for i, x in enumerate(noise)
    ]
    rows.write_text("\n".join(["accel,label", *lines]))
    run("train", rows, "-o", model, "--window", 32)
    assert re.search(r"Window 2: still.*\n.*\n accel \w+", run("explain", model, rows, "--row", 2))
    assert "give DATA" in run("explain", model, "--values", 1, status=1)


def test_names_cannot_command_the_terminal(tmp_path):
    rows, model = tmp_path / "odd.csv", tmp_path / "odd.bayes"
    rows.write_text("c\x1b[2J,label\n" + "r\x1b[31m,a\x1b[0m\ng,b\n" * 4)
    run("train", rows, "-o", model)
    output = run("explain", model) + run("explain", model, rows)
    assert "\x1b" not in output and r"a\x1b[0m" in output and r"r\x1b[31m" in output


def test_a_tables_tests_get_their_shapley_values():
    values, cell = np.random.default_rng(0).normal(size=(2, 2, 2)), (1, 0, 1)
    expected = np.zeros(3)
    for order in itertools.permutations(range(3)):
        known = [slice(None)] * 3
        for test in order:
            before = values[tuple(known)].mean()
            known[test] = cell[test]
            expected[test] += (values[tuple(known)].mean() - before) / 6
    assert (shapley(3) @ values.ravel())[:, 0b101] == pytest.approx(expected)


def test_grouped_shares_leave_the_same_baseline_for_every_row():
    blueprint, rows = random_model(1, True, 4, 2, 6, kinds="gec")
    kept.add(blueprint, rows, Settings())
    model = Model(blueprint.to_bytes())
    explainer, predictions = explainer_for(model), model.predict(rows)
    baselines = []
    for i, logs in enumerate(predictions.log_probabilities):
        decision = explainer.decision(predictions, rows, i)
        bits = {share.name: share.bits for share in decision.shares}
        assert sum(bits.values()) == pytest.approx(abs(logs[0] - logs[1]) / math.log(2))
        baselines.append(bits["(baseline)"] * (1 if decision.best else -1))
    assert np.ptp(baselines) < 1e-9


def test_a_tests_name_says_what_it_does():
    blueprint, rows = random_model(2, True, 4, 2, 4, integral=True)
    model = Model(blueprint.to_bytes())
    rows = rows.take(slice(25, 40))
    codes = model.predict(rows).encoded.codes
    values = {column.name: rows.values[:, j] for j, column in enumerate(rows.columns)}
    agreements = [
        eval(naming.test_name(model, model.columns, test), values) == test.passes(codes)
        for table in model.tests
        for test in table
    ]
    # Codes are rounded, so a row right at a sum's threshold may differ.
    assert np.mean(agreements) > 0.97


@pytest.mark.parametrize("kind", ["grouped", "gaussian"])
def test_the_feature_that_decides_matters_most(kind, tmp_path):
    rows = blobs(400, 4, 1)
    rows = replace(
        rows, labels=(rows.values[:, 2] > np.median(rows.values[:, 2])) * 1, classes=("a", "b")
    )
    model = train(rows, Settings(kind=kind), validate=False).model
    for given in (rows, None):
        feature, share = explainer_for(model).importance(given)[0]
        assert feature == 2 and share > 0.5
    model.save(tmp_path / "m.bayes")
    assert ("test 1: " in run("explain", tmp_path / "m.bayes")) == (kind == "grouped")


def test_the_sample_of_many_batches_is_bounded_and_even():
    batch = blobs(40_000, 1, 1)
    sample = gather((replace(batch, labels=batch.labels + k) for k in range(4)), 500_000)
    assert 35_000 < len(sample) <= 50_000
    assert np.bincount(sample.labels) == pytest.approx([len(sample) / 4] * 4, rel=0.05)


def test_a_threshold_that_decides_is_named(tmp_path, weather_file):
    model = tmp_path / "w.bayes"
    run("train", weather_file, "-o", model, "--kind", "categorical", "--threshold", "no=0.95")
    overruled = run("explain", model, "--values", "sunny,cool,high,TRUE")
    assert "no is likelier, but it must reach its threshold of 95%." in overruled
    assert "likelier" not in run("explain", model, "--values", "overcast,cool,normal,FALSE")


@pytest.mark.parametrize("command", ["eval", "explain", "report"])
@pytest.mark.parametrize("job", [[], ["--anomaly"]])
def test_a_blank_model_is_not_measured(tmp_path, command, job):
    rows, model = tmp_path / "rows.csv", tmp_path / "blank.bayes"
    rows.write_text("a,label\n1,normal\n9,hot\n")
    run("init", "--column", "a", *job, "-o", model)
    page = ["-o", tmp_path / "page.html"] * (command == "report")
    assert "teach it with `tinybayes learn`" in run(command, model, rows, *page, status=1)


def test_a_detector_does_not_call_a_fault_normal(tmp_path):
    rows, model = tmp_path / "rows.csv", tmp_path / "m.bayes"
    rows.write_text("a\n" + "".join(f"{10 + i * 7 % 11 / 10}\n" for i in range(200)))
    run("train", rows, "--anomaly", "-o", model)
    rows.write_text("a\n10.5\n99\n")
    assert re.findall(r"\n[\d.]+,(\w+)", run("predict", model, rows)) == ["normal", "alarm"]


def test_every_command_ends_with_one_that_can_be_pasted(tmp_path, weather_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = "./-my $model.bayes"
    for arguments in (
        ["train", weather_file, "--kind", "categorical", "-o", model],
        ["eval", model, weather_file],
        ["explain", model],
        ["learn", model, weather_file],
        ["predict", model, weather_file, "-o", "answers.csv"],
    ):
        last = shlex.split(run(*arguments).splitlines()[-1])
        assert last[:2] == ["Next:", "tinybayes"] and last[3] == model


def test_an_event_is_explained_in_the_sensors_units():
    model, random = made.model_of("gestures"), np.random.default_rng(5)
    take = made.gesture(made.TRAINED[0], random)
    predictions, rows, _ = scored(model, made.dataset([(take, made.TRAINED[0])]))
    shares = explainer_for(model).decision(predictions, rows, 0).shares
    values = {share.name: share.value for share in shares}
    assert not any("pattern" in name for name in values)
    for name, channel in zip(made.CHANNELS, take.T.astype(float), strict=True):
        spread = np.abs(channel - channel.mean()).mean()
        assert float(values[f"{name} mean"]) == pytest.approx(channel.mean(), abs=0.05 + spread)
        assert float(values[f"{name} spread"]) == pytest.approx(spread, rel=0.4, abs=0.02)
    seconds = len(take) / made.RATE_HZ
    assert (
        seconds / 3 < float(values["duration, weighted by activity"].removesuffix(" s")) <= seconds
    )


def test_an_unknown_event_is_traced_to_the_channel_that_is_off():
    model, random = made.model_of("gestures"), np.random.default_rng(5)
    take = made.gesture(made.TRAINED[0], random)
    take[:, 1] += 3 * np.sin(np.linspace(0, np.pi, len(take))) * (-1) ** np.arange(len(take))
    predictions, rows, _ = scored(model, made.dataset([(take, made.TRAINED[0])]))
    differences = Comparer(model).finding(predictions, rows, 0, 1).differences
    assert predictions.unknown[0] and differences[0].name.startswith("y ")
    assert not any("pattern" in each.name for each in differences)
    assert sum(each.share for each in differences) == pytest.approx(1)


def test_a_blank_event_model_is_explained_in_the_sensors_units(tmp_path):
    take, rows = made.gesture("wave", np.random.default_rng(5)), tmp_path / "wave.csv"
    np.savetxt(rows, take, delimiter=",", header="x,y,z", comments="")
    model, channels = tmp_path / "m.bayes", [f"--column={name}" for name in made.CHANNELS]
    assert "--label-files" in run("train", rows, "--events", "-o", model, status=1)
    run("init", *channels, "--events", "--rate", made.RATE_HZ, "-o", model)
    run("learn", model, rows, "--label-files")
    said = run("explain", model)
    spreads = np.abs(take - take.mean(axis=0)).mean(axis=0)
    shown = re.search(rf"{made.CHANNELS[spreads.argmax()]} spread +([\d.]+)\n", said)
    assert float(shown[1]) == pytest.approx(spreads.max(), rel=0.4)
    assert "x mean" not in said and "beyond ±128" in said
