"""`record` on scripted ports and the virtual board, and `monitor` on a replayed sensor."""

import csv
import random
import subprocess
import sys
from itertools import islice
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from boards import preloaded
from click.testing import CliRunner
from test_serial import stream_model

from tinybayes.cli import monitor, record_files, tinybayes
from tinybayes.model import Model
from tinybayes_board import ports
from tinybayes_board.client import recording
from tinybayes_board.client.client import Client
from tinybayes_board.flash.programs import Sensor
from ubayes import live


class Script:
    """A port that gives each chunk `step` seconds after the last, on a clock of its own."""

    in_waiting = 0

    def __init__(self, chunks, step, ending):
        self.chunks, self.step, self.ending = iter(chunks), step, ending
        self.now = 100.0

    def read(self, size):
        self.now += self.step
        chunk = next(self.chunks, None)
        if chunk is None and self.ending:
            raise self.ending
        return chunk or b""


@pytest.fixture
def record(tmp_path, monkeypatch):
    def run(chunks, *options, step=0.001, ending=OSError, mid_line=False):
        port = Script(chunks, step, ending)
        port.in_waiting = int(mid_line)
        clock = SimpleNamespace(monotonic=lambda: port.now, sleep=lambda _: None)
        monkeypatch.setattr(recording, "time", clock)
        monkeypatch.setattr(ports, "connect", lambda *_: SimpleNamespace(serial=port, close=list))
        arguments = ["record", str(tmp_path / "r.csv"), "--label", "wave", *options]
        return CliRunner().invoke(tinybayes, arguments)

    return run


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("ending", [OSError, KeyboardInterrupt, None])
def test_fifty_rows_in_random_chunks_and_half_a_row_are_fifty(record, tmp_path, ending):
    rng = random.Random(0)
    text = b"ets Jun  8 2016\r\n\xff\xfe\n0 1\n"
    text += b"".join(b"%d,-1.5,2e3" % i + rng.choice([b"\n", b"\r\n"]) for i in range(50))
    text += b"50,-1.5,2"
    cuts = [0, *sorted(rng.sample(range(len(text)), 90)), len(text)]
    result = record([text[a:b] for a, b in zip(cuts, cuts[1:], strict=False)], ending=ending)
    assert [row["ch0"] for row in rows_of(tmp_path / "r.csv")] == [str(i) for i in range(50)]
    assert "50 samples" in result.output and "left out" not in result.output


def test_damaged_lines_and_gaps_among_the_samples_are_reported(record):
    lines = [b"clock_us:%d,x:1\n" % (20000 * i) for i in [*range(20), *range(30, 40)]]
    lines[5] = b"clock_us:10\xff\n"
    output = record(lines).output
    assert "left out 1 garbled line" in output and "about 10 samples were dropped" in output


@pytest.mark.parametrize("rate", [1, 50])
def test_the_rate_is_measured(record, tmp_path, rate):
    result = record([b"1 2\n"] * 1000, "--seconds", "5", step=1 / rate)
    assert f"at {rate} Hz" in result.output
    assert float(rows_of(tmp_path / "r.csv")[-1]["time"]) == pytest.approx(5, abs=0.03)


def test_the_boards_clock_is_used_across_its_wrap(record, tmp_path):
    record([b"clock_us:%d,x:1\n" % ((i * 20000 - 30000) % 2**30) for i in range(4)])
    assert [float(row["time"]) for row in rows_of(tmp_path / "r.csv")] == [0, 0.02, 0.04, 0.06]


def test_a_restart_of_the_boards_clock_does_not_stretch_the_recording(record, tmp_path):
    record([b"clock_us:%d,x:1\n" % us for us in (7000000, 7500000, 0, 500000)], step=0.5)
    assert [float(row["time"]) for row in rows_of(tmp_path / "r.csv")] == [0, 0.5, 1, 1.5]


def test_switches_and_missed_readings_keep_their_line():
    assert recording.parse(b"a:1,b:True,c:None,d:nan").values == ("1", "1", "", "")
    assert recording.parse(b"None") is None


@pytest.mark.parametrize("line", [b"a:1,b:2", b"a: 1\tb: 2\t", b"a:1 b:2", b"a:1, b:2,"])
def test_plotter_lines_name_the_channels(line):
    assert recording.parse(line) == (("a", "b"), ("1", "2"))


def test_a_line_joined_midway_and_the_countdown_are_left_out(record, tmp_path):
    record([b"3,4\n", b"123,4\n"], mid_line=True)
    record([b"1,1\n", b"1,1\n", b"7,8\n"], "--countdown", "2", step=1)
    rows = rows_of(tmp_path / "r.csv")
    assert [(row["ch0"], row["recording"]) for row in rows] == [("123", "1"), ("7", "2")]


def test_nothing_is_overwritten_and_no_recording_is_lost(record, tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("my,notes\n")
    assert "not made by" in record([b"1,2\n"]).output
    assert path.read_text() == "my,notes\n"
    path.unlink()
    assert "nothing was recorded" in record([b"hello\n"]).output
    assert not path.exists()
    record([b"time:1,=cmd:2\n"])
    before = path.read_bytes()
    assert before.startswith(b"time,board time,'=cmd,label,recording")
    assert record([b"1,2,3\n"]).exit_code == 1
    assert path.read_bytes() == before
    assert [len(rows_of(other)) for other in tmp_path.glob("r-*.csv")] == [1]


def test_a_label_like_a_formula_is_guarded_in_the_file_and_trains_as_typed(record, tmp_path):
    for label, line in (("+x", b"1,2\n"), ("-x", b"3,5\n")):
        assert "'" + label not in record([line] * 40, "--label", label).output
    assert {row["label"] for row in rows_of(tmp_path / "r.csv")} == {"'+x", "'-x"}
    path = str(tmp_path / "m.bayes")
    CliRunner().invoke(tinybayes, ["train", str(tmp_path / "r.csv"), "-o", path, "--window", "8"])
    assert Model.read(path).classes == ("+x", "-x")


def test_a_recording_survives_a_file_that_is_locked(record, tmp_path, monkeypatch):
    def write(path, original=record_files.atomic_write):
        if path.name == "r.csv":
            raise PermissionError(13, "Permission denied")
        return original(path)

    monkeypatch.setattr(record_files, "atomic_write", write)
    assert "Permission denied, so the recording is in" in record([b"1,2\n"] * 3).output
    assert [len(rows_of(other)) for other in tmp_path.glob("r-*.csv")] == [3]


@pytest.mark.parametrize("rate", [100, 1 / 3600])
def test_beats_keep_their_rate_across_the_clocks_wrap(monkeypatch, rate):
    now = 2**30 - 25000

    def spend(milliseconds):
        nonlocal now
        now += 1000 * milliseconds + 50

    clock = SimpleNamespace(
        ticks_us=lambda: now % 2**30, ticks_diff=lambda a, b: (a - b + 2**29) % 2**30 - 2**29
    )
    monkeypatch.setattr(live, "time", clock)
    moments = []
    for passed in islice(live.beats(rate, spend), 5):
        moments.append((now, passed))
        spend(3)
    times, passed = np.array(moments).T
    assert np.diff(times) == pytest.approx([1e6 / rate] * 4, abs=100)
    assert passed[1:].tolist() == np.diff(times).tolist()


def test_bus_errors_are_reported_and_the_board_goes_on(tmp_path):
    source = b"""
count = 0
def read():
    global count
    count += 1
    if count % 5 == 0:
        raise OSError(5)
    return 1, 2
"""
    port = preloaded(tmp_path, stream_model()[1], sensor=Sensor.program(source))
    errors = []
    with Client(port) as board:
        assert any(board.reports(errors.append) for _ in range(1000))
    assert len(errors) >= 3 and "read() failed" in errors[0]


def test_a_failed_read_is_tried_again_before_its_sample_is_skipped(monkeypatch):
    monkeypatch.setattr(live, "beats", lambda *_: iter([10] * 4))
    flaky = Mock(**{"read.side_effect": [1, OSError(5), 2, OSError(5), OSError(5), 3]})
    assert list(live.readings(flaky, 100, None)) == [(10, (1,)), (10, (2,)), (20, (3,))]


def test_a_new_class_gets_a_key_among_many():
    keys = monitor.assign_keys(tuple(f"c{k}" for k in range(50)), ("new", "c49"))
    assert [keys[key] for key in "12yz"] == ["c0", "c1", "c49", "new"]


def test_a_replayed_file_is_recorded_back(tmp_path):
    lines = [f"{i / 200},{i},{i / 4},{'ab'[i >= 20]}" for i in range(30)]
    (tmp_path / "in.csv").write_text("\n".join(["time,left,right,label", *lines, ""]))
    for command in (
        ["flash", "--sensor", tmp_path / "in.csv", "--replay-label", "b"],
        ["record", tmp_path / "r.csv", "--label", "b", "--samples", 40],
    ):
        arguments = [*map(str, command), "--port", f"sim://{tmp_path / 'board'}"]
        result = CliRunner().invoke(tinybayes, arguments)
        assert result.exit_code == 0, result.output
    values = [(float(r["left"]), float(r["right"])) for r in rows_of(tmp_path / "r.csv")]
    assert len(values) == 40 and set(values) == {(i, i / 4) for i in range(20, 30)}


def test_monitor_shows_logs_teaches_and_reports_a_slow_sensor(tmp_path):
    rows, model = stream_model(window=8, hop=4)
    x, y = rows.values[:200].mean(axis=0)
    source = f"import time\ndef read():\n    time.sleep(0.004)\n    return {x}, {y}\n"
    port = preloaded(tmp_path / "board", model, sensor=Sensor.program(source.encode()))
    options = ["--port", port, "--seconds", "60", "--teach", "=new", "--log", tmp_path / "log.csv"]
    with subprocess.Popen(
        [sys.executable, "-m", "tinybayes", "monitor", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        warning = next(line for line in process.stdout if "Warning" in line)
        assert "trained at 500 Hz" in warning
        said = process.communicate("4q")[0]
        assert "Learned this as =new" in said and "tinybayes pull" in said.splitlines()[-1]
    assert process.returncode == 0
    assert rows_of(tmp_path / "log.csv")[0]["class"] in model.classes
    assert Model.read(tmp_path / "board/model.bayes").classes[-1] == "=new"


def test_monitor_teaches_an_empty_model_its_first_class(tmp_path):
    model = tmp_path / "empty.bayes"
    CliRunner().invoke(tinybayes, ["init", "--column", "x:0:9", "--classes", "2", "-o", str(model)])
    sensor = Sensor.program(b"def read(): return 4")
    port = preloaded(tmp_path / "board", Model.read(model), sensor=sensor)
    command = [sys.executable, "-m", "tinybayes", "monitor", "--port", port, "--teach", "at rest"]
    done = subprocess.run(command, input="1q", capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and done.stdout.startswith("at rest "), done.stderr
