"""Makers' own logs: where labels come from, where takes end, what time it is, what a line holds."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from logs import SWINGS, channels, evaluate, lines, motion, read, run, save, save_take

from tinybayes import data
from tinybayes.cli import understood
from tinybayes.errors import TinybayesError
from tinybayes.model import Model

TWO = ("idle", "wave")
XYZ = "{x},{y},{z}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Of idle and wave, at 50 Hz, with windows of 16."""
    folder = tmp_path_factory.mktemp("model")
    for name in TWO:
        for take in range(3):
            save_take(folder / "train" / f"{name}.{take}40e3c2d.csv", name, 100, take=take)
    run(f"train {folder / 'train'} --window 16 --hop 16 -o {folder / 'm.bayes'}")
    return folder / "m.bayes"


def assert_holds_both(found, count=60, rate=None):
    assert found.counts == {"idle": (count, 1), "wave": (count, 1)}
    assert found.outline.rate_hz == (rate and pytest.approx(rate, rel=0.005))
    expected = np.concatenate([motion(name, count, rate or 50) for name in TWO])
    np.testing.assert_equal(found.dataset.values, expected.astype(np.float32))


# Where labels come from


@pytest.mark.parametrize(
    "form",
    [
        "{name}.{n}40e3c2d", "{name}.{n}ot9qs1u.ingestion-5d8f.s1", "{name}_0{n}", "{name}{n}",
        "{name} ({n})", "{name}-take{n}", "{name}_2024-03-0{n}_12-00-00", "{name}-170000{n}000",
        "{name}/{n}", "{name}/log{n}", "{name}_{n}/Raw Data", "day{n}/{name}", "{name}/a{n}/log",
        "subject{n}/{name}", "0{n}_{name}", "{name}_k{n}j2h7", "user_{n}/{name}/log",
    ],
)  # fmt: skip
def test_a_takes_number_is_no_part_of_its_class(form):
    for name in SWINGS:
        for n in (1, 2):
            save_take(f"data/{form.format(name=name, n=n)}.csv", name, 20)
    assert read("data").counts == dict.fromkeys(["idle", "roll", "wave"], (40, 2))


@pytest.mark.parametrize(
    "names",
    [
        "off speed1 speed2", "speed_1 speed_2 speed_3", "ball_007 ball_014 race_007 race_014",
        "0 1 2", "co2 pm10", "load_0.5 load_1.5", "fan_1_01 fan_1_02 fan_2_01 fan_2_02",
    ],
)  # fmt: skip
def test_numbers_that_tell_classes_apart_stay(names):
    for name in names.split():
        save_take(f"data/{name}.csv", "idle", 20)
    expected = {name.removesuffix("_01").removesuffix("_02") for name in names.split()}
    assert {*read("data").outline.classes} == expected


def test_folders_of_people_may_hold_the_classes():
    for name in TWO:
        for who in ("ann", "bob"):
            save_take(f"data/{who}/{name}.csv", name)
    assert "add --ignore-folders" in read("data").notes[0]
    found = read("data", ignore_folders=True)
    assert found.counts == dict.fromkeys(TWO, (120, 2))
    assert [each.subject for each in found.outline.recordings] == ["ann", "ann", "bob", "bob"]


def test_eval_finds_the_class_in_a_takes_name(model):
    save_take("test/idle.03396bda.csv", "idle", 32, take=9)
    save_take("test/wave_01.csv", "wave", 32, take=9)
    assert evaluate(f"{model} test")["confusion"] == [[2, 0], [0, 2]]
    assert evaluate(f"{model} test/wave_01.csv")["confusion"] == [[0, 0], [0, 2]]


def test_a_single_class_folder_works_for_eval_and_learn():
    for path, level in [("train/clay/log1", 7), ("train/sand/log1", 2), ("more/sand/log3", 2)]:
        save(f"{path}.csv", "moisture,temp", [f"{level}{i:02},{20 + i / 7:.1f}" for i in range(15)])
    save("more/peat/log4.csv", "moisture,temp", [f"9{i:02},{20 + i / 7:.1f}" for i in range(15)])
    run("train train -o m.bayes --kind gaussian")
    for paths in ("more/sand", "more/sand --label-files", "more/sand/log3.csv"):
        assert evaluate(f"m.bayes {paths}")["confusion"] == [[0, 0], [0, 15]]
    run("learn m.bayes more/peat")
    assert Model.read("m.bayes").classes == ("clay", "sand", "peat")
    shutil.copytree("more/peat", "unlabelled")
    assert "lacks the label column" in run("learn m.bayes unlabelled", status=1).stderr


@pytest.mark.parametrize(
    "form", ["BEGIN {x} {y} {z} STOP", "$IMU,{x},{y},{z},OK", "{x} g;{y} g;{z} g;end"]
)
def test_a_constant_word_is_never_the_label(form):
    for name in TWO:
        save(f"{name}.txt", lines(form, name))
    assert_holds_both(read("idle.txt", "wave.txt"))


def test_a_sorted_label_is_no_constant_word():
    save("log.csv", "x,state", ["1.5,off"] * 6000, ["2.5,on"] * 10)
    assert read("log.csv", stream=False).counts == {"off": (6000, 1), "on": (10, 1)}


def test_whole_readings_in_the_last_column_are_no_label():
    for name, least in (("cellar", 44), ("loft", 41)):
        save(f"{name}.csv", "temp,humidity", [f"{i / 7:.1f},{least + i % 4}" for i in range(40)])
    assert read("cellar.csv", "loft.csv", stream=False).outline.classes == ("cellar", "loft")


def test_side_files_are_skipped_with_a_note(model):
    for name in TWO:
        save_take(f"{name}/Raw Data.csv", name)
        save(f"{name}/meta/device.csv", '"property","value"', '"version","1.0"')
        save(f"{name}/meta/time.csv", "event,experiment time,system time", "START,0.0,1.7E9")
        save(f"{name}/notes.txt", "Worn on the left wrist, with the strap tight.")
        save(f"{name}/settings.json", '{"gain": 2,}')
        save(f"{name}/Annotation.csv")
    found = read(*TWO)
    assert_holds_both(found, rate=50)
    assert "skipped 10 files" in found.notes[0] and "device.csv" in found.notes[0]
    assert evaluate(f"{model} wave")["confusion"] == [[0, 0], [0, 3]]


def test_a_class_with_other_columns_is_no_side_file():
    save_take("data/idle.csv", "idle", 100)
    save("data/wave.csv", "a,b", lines("{x},{y}", "wave"))
    with pytest.raises(TinybayesError, match="wave.csv: lacks 'x'"):
        read("data")


def test_test_data_beside_the_training_data_is_kept_apart():
    for name in TWO:
        save_take(f"export/training/{name}.1.csv", name)
        save_take(f"export/testing/{name}.2.csv", name)
    assert_holds_both(read("export"), rate=50)


def test_data_with_no_labels_is_one_class():
    for take in range(30):
        save(f"fan/{take}.csv", "x,y,z,rpm,state", lines(XYZ + ",900,ok", "idle", 5, take=take))
    found = read("fan", unlabelled=True)
    assert (found.counts, channels(found)) == ({"normal": (150, 30)}, ["x", "y", "z", "rpm"])
    message = run("train fan --window 4 -o m.bayes", status=1).stderr
    assert "a class of its own" in message and "--anomaly" in message


def test_a_class_for_every_file_stops_with_an_option_that_works():
    for name in TWO:
        for take, who in enumerate(["ann", "bob", "cy", "di"]):
            save_take(f"data/{name}-{who}.csv", name, take=take)
    assert "add --name-words 1" in run("train data -o m.bayes", status=1).stderr
    assert not Path("m.bayes").exists()
    assert (
        "idle (240), wave (240)"
        in run("train data -o m.bayes --name-words 1 --kind gaussian").stdout
    )
    assert evaluate("m.bayes data --name-words 1")["classes"] == list(TWO)
    assert len(read("data", name_words=0).counts) == 8


def test_a_label_that_changes_with_every_sample_stops():
    save("log.csv", "x,y", [f"{i / 7:.2f},{i % 5}" for i in range(100)])
    assert "'y' changes with nearly every" in run("train log.csv --window 8 -o m.bayes", 1).stderr


# Where takes end


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    "marker", ["", "-----", "--- take 2 ---", "START", "# next", "-,-,-", "x,y,z"]
)
def test_blank_and_marker_lines_end_takes(marker, width, separator):
    def cut(line):
        return separator.join(line.split(",")[:width])

    for name in TWO:
        takes = [list(map(cut, lines(XYZ, name, 12 + take, take=take))) for take in range(3)]
        save(f"{name}.csv", cut("x,y,z"), takes[0], cut(marker), takes[1], cut(marker), takes[2])
    found = read("idle.csv", "wave.csv")
    assert np.bincount(found.dataset.groups).tolist() == [12, 13, 14] * 2
    assert channels(found) == ["x", "y", "z"][:width]
    assert found.outline.recordings[4].name == "wave.csv take 2"


def test_words_may_open_and_close_each_take():
    save("wave.txt", *(["START", *lines("{x} {y} {z}", "wave", 20), "END"] for _ in range(3)))
    found = read("wave.txt", unlabelled=True)
    assert (found.counts, len(channels(found))) == ({"normal": (60, 3)}, 3)


def test_a_blank_line_after_every_row_ends_no_take():
    for name in TWO:
        save(f"{name}.csv", "x,y,z", lines(XYZ + "\n", name))
    assert_holds_both(read("idle.csv", "wave.csv"))


def test_one_blank_line_ends_no_take_if_the_clock_ticks_on():
    for name in TWO:
        rows = lines("{ms}," + XYZ, name)
        save(f"{name}.csv", "t,x,y,z", rows[:20], "", rows[20:])
    assert_holds_both(read("idle.csv", "wave.csv"), rate=50)


def test_no_window_spans_two_takes(model):
    save("wave.csv", "x,y,z", *(lines(XYZ, "wave", 24, take=take) + [""] for take in range(4)))
    assert evaluate(f"{model} wave.csv")["confusion"] == [[0, 0], [0, 4]]


def test_short_takes_are_counted_and_named_and_stop_nothing(model):
    for name in TWO:
        for take, count in enumerate([32, 9, 32]):
            save_take(f"test/{name}/{take}.csv", name, count, take=take)
    save("test/wave/3.csv", "time_ms,x,y,z")
    shutil.copy(model, "m.bayes")
    for command in ("eval m.bayes test", "predict m.bayes test", "learn m.bayes test"):
        notes = run(command).stderr
        assert "2 short takes" in notes and str(Path("test/wave/1.csv")) in notes
    assert evaluate(f"{model} test")["rows"] == 8
    assert any("2 short takes" in note for note in read("test", window=16).notes)
    assert "1.csv" in run(f"eval {model} test/wave/1.csv", status=1).stderr


def test_takes_too_short_for_a_chosen_window_are_named(model):
    for name, count in (("idle", 40), ("wave", 9)):
        save_take(f"{name}.csv", name, count)
    (note,) = understood.short_take_notes(read("idle.csv", "wave.csv"), Model.read(model))
    assert note.endswith("the window of 16: wave.csv")


def test_blank_labels_and_subjects_are_kept():
    rows = [
        f"{who},{i / 7:.2f},{'tap' * (i % 10 < 4)}" for who in ("ann", "bob") for i in range(20)
    ]
    save("log.csv", "subject,x,label", rows)
    dataset = read("log.csv").dataset
    assert dataset.labels[:10].tolist() == [0] * 4 + [-1] * 6
    assert dataset.subjects().tolist() == [0] * 20 + [1] * 20


def test_sktimes_format_is_read_as_takes_or_refused_by_name():
    takes = [":".join([*(",".join(map(str, c)) for c in motion(n).T), n]) for n in TWO]
    save("pump.ts", "@problemName Pump", "@classLabel true idle wave", "@data", takes)
    assert_holds_both(read("pump.ts"))
    assert "sktime's .ts format" in run("train pump.ts -o m.bayes", status=1).stderr


@pytest.mark.parametrize("separator", " ,;\t")
def test_a_window_on_each_line_is_read_as_takes_or_refused_by_name(separator, model):
    for name in TWO:
        save(f"{name}.csv", separator.join(map(str, motion(name).ravel())))
    assert_holds_both(read("idle.csv", "wave.csv", window=60))
    assert_holds_both(read("idle.csv", "wave.csv", channels=3))
    with pytest.raises(TinybayesError, match="NanoEdge's format.*--channels 3"):
        read("idle.csv", "wave.csv", window=16)
    assert evaluate(f"{model} idle.csv wave.csv")["confusion"] == [[3, 0], [0, 3]]


def test_takes_on_lines_may_have_labels_a_header_and_any_length():
    header = ",".join(f"{axis}{i}" for axis in "xyz" for i in range(60))
    save("a.csv", f"{header},label", [",".join([*map(str, motion(n).T.ravel()), n]) for n in TWO])
    assert_holds_both(read("a.csv"))
    save("b.csv", [" ".join(["wave", *map(str, motion("wave", n).ravel())]) for n in (20, 31)])
    assert np.bincount(read("b.csv", channels=3).dataset.groups).tolist() == [20, 31]


# What time it is


@pytest.mark.parametrize("rate", [20, 125])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("t,x,y,z", "{ms},XYZ"), ("time,x,y,z", "{us},XYZ"), ("timestamp,x,y,z", "{ns},XYZ"),
        ("Time (s),x,y,z", "{s},XYZ"), ("x,y,z,uptime", "XYZ,{ms}"), ("Zeit,x,y,z", "{s},XYZ"),
        ("x,y,z,logged", "XYZ,{us}"), ("micros,x,y,z", "100{us},XYZ"), ("", "XYZ,{ns}"),
        ("time,seconds_elapsed,x,y,z", "{unix},{s},XYZ"), ("n,ms,x,y,z", "{i},{ms},XYZ"),
        ("when,x,y,z", "16:40:{sec:02}:{milli:03},XYZ"), ("", "16:40:{sec}:{milli},XYZ"),
        ("t1,x,t2,y,z,packet", "{s},{x},{ms},{y},{z},{i}"),
        ("when,x,y,z", "40:{sec:02}.{milli:03},XYZ"),
        ("sep=,\ntime (source1),x,time (source1),y,time (source1),z", "{s},{x},{s},{y},{s},{z}"),
    ],
)  # fmt: skip
def test_clocks_give_the_rate_and_are_never_channels(header, form, rate):
    for name in TWO:
        save(f"{name}.csv", header, lines(form.replace("XYZ", XYZ), name, rate=rate))
    assert_holds_both(read("idle.csv", "wave.csv"), rate=rate)


def test_train_shows_what_it_understood():
    for name in TWO:
        save(f"{name}.csv", "t,x,y,z", lines("{ms}," + XYZ, name, rate=20))
    shown = run("train idle.csv wave.csv --window 10 -o m.bayes").stdout
    for fact in ("idle (1 take, 3.0 s), wave (1 take, 3.0 s)", "Channels: x, y, z", "20 Hz"):
        assert fact in shown


@pytest.mark.parametrize("rate", [62.5, 125, 1000])
def test_a_faster_log_is_resampled(model, rate):
    save_take("wave.csv", "wave", int(2 * rate), rate)
    reader = data.read_for(Model.read(model), "wave.csv")
    np.testing.assert_allclose(reader.all().values[:95], motion("wave", 95), atol=0.12)
    assert f"{rate:g} Hz, and the model's is 50 Hz" in reader.notes[0]
    assert evaluate(f"{model} wave.csv")["confusion"] == [[0, 0], [0, 6]]
    assert len(run(f"predict {model} wave.csv").stdout.splitlines()) == 1 + 6


def test_logs_to_train_on_are_brought_to_one_rate():
    save_take("idle.csv", "idle")
    save_take("wave.csv", "wave", 150, 125)
    found = read("idle.csv", "wave.csv")
    assert (found.counts, found.outline.rate_hz) == (
        dict.fromkeys(TWO, (60, 1)),
        pytest.approx(50, rel=0.01),
    )
    save_take("roll.csv", "roll", 60, 20)
    with pytest.raises(TinybayesError, match="roll.csv: its sample rate is 20 Hz, .* 50 Hz"):
        read("idle.csv", "wave.csv", "roll.csv")


def test_a_slower_log_is_refused_unless_its_clock_is_wrong(model):
    save_take("wave.csv", "wave", 64, 20)
    assert "20 Hz, and the model's is 50 Hz" in run(f"eval {model} wave.csv", status=1).stderr
    assert evaluate(f"{model} wave.csv --rate 50")["rows"] == 4


@pytest.mark.parametrize(("header", "clock"), [("timestamp", "{i}"), ("time", "16:40:{sec:02}")])
def test_a_clock_that_tells_little_resamples_nothing(model, header, clock):
    save("wave.csv", f"{header},x,y,z", lines(f"{clock},{XYZ}", "wave", 70))
    assert len(data.read_all_for(Model.read(model), "wave.csv")) == 70


@pytest.mark.parametrize(
    ("first", "second", "clock"),
    [
        ("{}/Accelerometer", "{}/Gyroscope", "{unix}"), ("{}_01_acc", "{}_01_gyro", "{ms}"),
        ("{}/ankle", "{}/wrist", "{unix}"),
    ],
)  # fmt: skip
def test_sensors_in_separate_files_are_joined_on_time(first, second, clock):
    for name in TWO:
        form = f"{clock},{XYZ}"
        save(f"data/{first.format(name)}.csv", "time,x,y,z", lines(form, name, 120, 100)[::2])
        # The second sensor is slower, and starts later.
        save(f"data/{second.format(name)}.csv", "time,x,y,z", lines(form, name, 124, 100, 1)[4::4])
    found = read("data")
    assert (found.counts, found.outline.rate_hz) == (dict.fromkeys(TWO, (58, 1)), 50)
    values = found.dataset.values[58:]
    np.testing.assert_allclose(values[:, :3], motion("wave", 120, 100)[4::2], atol=1e-6)
    np.testing.assert_allclose(values[::2, 3:], motion("wave", 124, 100, 1)[4:120:4], atol=1e-6)
    assert "Accuracy: 100.0%" in run("train data --window 16 -o m.bayes").stdout
    paths = "data/wave" if "/" in first else "data/wave_01_acc.csv data/wave_01_gyro.csv"
    results = evaluate(f"m.bayes {paths}")
    assert (results["accuracy"], results["confusion"][0]) == (1, [0, 0])


def test_peoples_takes_are_not_joined_as_sensors():
    for name in TWO:
        for take, who in enumerate(["ann", "bob"]):
            save_take(f"data/{name}/{who}.csv", name, take=take)
    found = read("data")
    assert (found.counts["wave"], channels(found)) == ((120, 2), ["x", "y", "z"])
    assert [recording.subject for recording in found.outline.recordings] == ["ann", "bob"] * 2


# What a line holds


@pytest.mark.parametrize(
    "form",
    [
        "x:{x} y:{y} z:{z}", "x={x},y={y},z={z}", "x:{x}\ty:{y}\tz:{z};",
        "x = {x} | y = {y} | z = {z}",
        "X: {x} \tY: {y} \tZ: {z} m/s^2", "Accel X: {x} g, Y: {y} g, Z: {z} g",
        "Accel: x={x} y={y} z={z}", "x:{x}mg y:{y}mg z:{z}mg", "{{'x': {x}, 'y': {y}, 'z': {z}}}",
        "x: {x}\ny: {y}\nz: {z}\n", "Acc x: {x}, y: {y} m/s^2\nGyro z: {z} rad/s",
        "{x} m/s^2,{y} m/s^2,{z} m/s^2", "{x},{y},{z};", "{x} {y} {z};", "[{x}, {y}, {z}]",
        '"{x}","{y}","{z};"', '{x};{y};"{z};"', "{x},{y},{z};,",
        ">x:{x}\n>y:{y}\n>z:{z}", "{x} m/s^2 {y} m/s^2 {z} m/s^2",
    ],
)  # fmt: skip
def test_values_with_names_units_or_a_closing_semicolon(form):
    for name in TWO:
        save(f"{name}.txt", "Sensor found!", lines(form, name))
    found = read("idle.txt", "wave.txt")
    assert_holds_both(found)
    if form[0] not in '{["':
        assert [name[-1].lower() for name in channels(found)] == ["x", "y", "z"]


def test_named_values_keep_the_monitors_clock_and_a_trailing_label():
    form = "09:15:{sec:02}.{milli:03} -> x:{x} y:{y} z:{z} {name}"
    save("log.txt", lines(form, "idle"), lines(form, "wave"))
    assert_holds_both(read("log.txt"), rate=50)


def test_a_log_with_a_subject_a_label_a_clock_and_semicolons():
    save("raw.txt", *(lines("4,{name},{ns}," + XYZ + ";", name, rate=20) for name in TWO))
    assert_holds_both(read("raw.txt", label="column2", group="column1"), rate=20)
    assert read("raw.txt").outline.classes == TWO


@pytest.mark.parametrize(
    "spell", [json.dumps, lambda scan: " ".join(f"{k}:{v}" for k, v in scan.items())]
)
def test_absent_keys_are_missing_values(spell):
    for name, level, key in (("hall", -47, "net3"), ("shed", -72, "net4")):
        scans = [{"net1": level - i % 5, "net2": -60 - i % 7, key: -55 - i % 3} for i in range(30)]
        del scans[4]["net2"]
        save(f"{name}.txt", list(map(spell, scans)))
    found = read("hall.txt", "shed.txt", stream=False)
    assert channels(found) == ["net1", "net2", "net3", "net4"]
    assert np.isnan(found.dataset.values).sum(axis=0).tolist() == [0, 2, 30, 30]
    run("train hall.txt shed.txt -o m.bayes --kind gaussian")
    assert evaluate("m.bayes shed.txt")["confusion"] == [[0, 0], [0, 30]]


@pytest.mark.parametrize(
    "form",
    [XYZ, "{x}\t{y}\t{z}", "{x},{y},{z};", "x:{x} y:{y} z:{z}", '{{"x":{x},"y":{y},"z":{z}}}'],
)
@pytest.mark.parametrize("stream", [True, False])
def test_a_garbled_line_is_left_out_and_ends_no_take(form, stream):
    for name in TWO:
        rows = lines(form, name)
        save(f"{name}.csv", rows[:30], rows[3] + rows[4], rows[30:])
    found = read("idle.csv", "wave.csv", stream=stream)
    assert_holds_both(found)
    assert "left out 1 garbled line, from row 31" in found.notes[0]


def test_lost_samples_do_not_change_the_rate():
    rows = lines("{ms}," + XYZ, "wave")
    save("wave.csv", "t,x,y,z", rows[:9], rows[9][:9] + rows[10], rows[11:40], "0.3", rows[41:])
    found = read("wave.csv", unlabelled=True)
    assert (found.counts, found.outline.rate_hz) == ({"normal": (57, 1)}, 50)


def test_many_garbled_lines_are_refused():
    rows = lines(XYZ, "wave")
    save("wave.csv", "x,y,z", rows, [rows[0] + rows[1]] * 9)
    with pytest.raises(TinybayesError, match="row 62 has 5 cells"):
        read("wave.csv", unlabelled=True)


@pytest.mark.parametrize("indent", [None, 2])
def test_edge_impulses_export(indent):
    for name in TWO:
        sensors = [{"name": f"acc{axis}", "units": "g"} for axis in "XYZ"]
        payload = {
            "interval_ms": 16,
            "sensors": sensors,
            "values": motion(name, rate=62.5).tolist(),
        }
        document = {"protected": {"ver": "v1"}, "signature": "0", "payload": payload}
        save(
            f"training/{name}.1.cbor.ingestion.json",
            "// exported",
            json.dumps(document, indent=indent),
        )
    found = read("training")
    assert_holds_both(found, rate=62.5)
    assert channels(found) == ["accX", "accY", "accZ"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "shape",
    [
        lambda rows: rows,
        lambda rows: [["x", "y", "z"], *rows],
        lambda rows: [dict(zip("xyz", row, strict=True)) for row in rows],
        lambda rows: {"device": "pico", "data": rows},
        lambda rows: dict(zip("xyz", zip(*rows, strict=True), strict=True)),
        lambda rows: [{"samples": rows}],
    ],
)
def test_plain_json(shape, indent):
    for name in TWO:
        save(f"data/{name}.json", json.dumps(shape(motion(name).tolist()), indent=indent))
    assert_holds_both(read("data"))
