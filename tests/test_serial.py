"""The client against the virtual board, over a line that drops, repeats, damages and reboots."""

import random
import time
from dataclasses import replace

import numpy as np
import pytest
from boards import preloaded, trained
from samples import blobs
from test_protocol import HOSTILE

from tinybayes import data
from tinybayes import learn as learning
from tinybayes.dataset import Column, Dataset
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.signal import windowing
from tinybayes.train import signal as streams
from tinybayes_board import ports
from tinybayes_board.client import client
from tinybayes_board.client.client import Client
from tinybayes_board.errors import BoardError
from tinybayes_board.flash.programs import Sensor
from ubayes.learn.learner import PROMPT_SAVES
from ubayes.serial import protocol

ROWS = blobs(400, spread=3)
VALUES = ROWS.values.tolist()
LABELS = [ROWS.classes[k] for k in ROWS.labels]


@pytest.fixture(scope="module")
def model():
    return trained(ROWS.take(slice(100)))


@pytest.fixture
def port(tmp_path, model):
    return preloaded(tmp_path, model)


def stream_model(window=16, hop=8):
    """One run of two-channel samples for each of three classes, and a 500 Hz model of them."""
    rows = blobs(600, 2)
    order = np.argsort(rows.labels, kind="stable")
    rows = replace(rows.take(order), groups=rows.labels[order])
    settings = Settings(kind="binned", window=window, hop=hop, rate_hz=500)
    return rows, streams.train(rows, settings).model


def pc_replies(model, rows):
    known = model.predict(rows)
    labels = [model.classes[k] for k in known.best]
    return list(zip(known.best, labels, known.confidence, known.unknown, strict=True))


def on_disk(folder):
    return (folder / "model.bayes").read_bytes()


def before_each_frame(board, action):
    send = board.link.send

    def sending(data):
        if data.startswith(b"#"):
            action(data[3])
        send(data)

    board.link.send = sending


def cut_power(board):
    """As behind a USB-to-UART bridge: the board restarts, and the PC's port stays open."""
    board.link.transport.serial.close()
    board.link.transport.serial.open()


def mangle(lines, rng):
    for line in lines:
        luck = rng.random()
        if luck < 0.08 and line:
            at = rng.randrange(len(line))
            # Not Ctrl-C, which has a test of its own.
            line = line[:at] + bytes([rng.randrange(4, 256)]) + line[at + 1 :]
        yield from [line] * (0 if luck > 0.94 else 2 if luck > 0.86 else 1)


def test_labels_like_numbers_come_back_as_they_are(tmp_path):
    rows = replace(ROWS, classes=("10", "2", "-1"))
    model = trained(rows, "grouped")
    for spec in model.inputs:  # Half the rows sit on a threshold, or just under it.
        edges = np.resize(spec.boundaries(), 200).astype("f4")
        rows = replace(rows, values=rows.values.copy())
        rows.values[:200, spec.column] = np.where(
            np.arange(200) % 2, edges, np.nextafter(edges, -99)
        )
    with Client(preloaded(tmp_path, model)) as board:
        replies = list(board.predict(rows.values.tolist()))
    assert replies == pc_replies(model, rows)
    assert {reply.label for reply in replies} == {"10", "2", "-1"}


def test_hostile_names_stay_text(tmp_path):
    count = len(HOSTILE)
    labels = np.arange(10 * count) % count
    columns = (Column("kind", "categorical", tuple(HOSTILE)), Column("x"))
    values = np.c_[labels, labels / 7].astype("f4")
    rows = Dataset(columns, values, labels, tuple(HOSTILE))
    model = trained(rows)
    named = [[HOSTILE[int(code)], x] for code, x in values.tolist()]
    with Client(preloaded(tmp_path, model)) as board:
        assert list(board.predict(named)) == pc_replies(model, rows)
        board.learn(named[:2], ['"', "!reset;\n"])
        assert board.info().classes == (*HOSTILE, '"', "!reset;\n")
        with pytest.raises(BoardError, match="row 1: a name takes"):
            board.learn(named[:1], ["a\0b"])


def test_an_empty_text_leaves_no_mark_on_the_next_row(tmp_path):
    (tmp_path / "texts.csv").write_text(
        "text,label\n"
        + "".join(f"win a prize {i} now,spam\nsee you at {i},ham\n" for i in range(30))
    )
    rows = data.read_training(tmp_path / "texts.csv").dataset
    with Client(preloaded(tmp_path / "board", trained(rows, "multinomial"))) as board:
        replies = board.predict([["see you at 3"], [None], ["see you at 3"]])
        assert [reply.unknown for reply in replies] == [False, True, False]


def test_each_row_is_learned_once_over_a_bad_line(tmp_path, port, model):
    rng = random.Random(0)
    with Client(port) as board:
        board.link.resend_seconds = 0.02
        send, receive = board.link.send, board.link.receive
        board.link.send = lambda data: send(b"".join(mangle(data.splitlines(True), rng)))
        board.link.receive = lambda: list(mangle(receive(), rng))
        assert list(board.predict(VALUES[:100])) == pc_replies(model, ROWS)[:100]
        board.learn(VALUES, LABELS)
    assert on_disk(tmp_path) == learning.learn(model, ROWS).data


@pytest.mark.parametrize("moment", range(1, 20))
def test_a_reboot_at_any_frame_loses_and_repeats_nothing(
    tmp_path, port, model, moment, monkeypatch
):
    monkeypatch.setattr(client, "CHECKPOINT_ROWS", 8)
    frames = []
    with Client(port) as board:

        def count(verb):
            frames.append(verb)
            if len(frames) == moment:
                cut_power(board)

        before_each_frame(board, count)
        board.learn(VALUES[:26], LABELS[:26])
    assert len(frames) >= moment
    assert on_disk(tmp_path) == learning.learn(model, ROWS.take(slice(26))).data


@pytest.mark.parametrize("mishap", ["port vanishes", "Ctrl-C", "reply to the save is lost"])
def test_learning_recovers_when(tmp_path, port, model, mishap):
    frames = []
    with Client(port) as board:

        def meddle(verb):
            frames.append(verb)
            if mishap == "port vanishes" and len(frames) == 9:
                board.link.transport.serial.process.stdin.close()
                board.link.transport.serial.process.wait()
                raise OSError("unplugged")
            if mishap == "Ctrl-C" and len(frames) == 9:
                board.link.transport.serial.write(b"\x03")

        def receive(original=board.link.receive):
            lines = original()
            if lines and frames[-1] == protocol.SAVE and "lost" in mishap:
                frames.append(None)
                if frames.count(None) == 1:
                    cut_power(board)
                    return []
            return lines

        def send(data, original=board.link.send):
            with board.link.watching_cable():
                if data.startswith(b"#"):
                    meddle(data[3])
            original(data)

        board.link.send, board.link.receive = send, receive
        board.learn(VALUES[:60], LABELS[:60])
    assert frames.count(protocol.HELLO) > 2
    assert on_disk(tmp_path) == learning.learn(model, ROWS.take(slice(60))).data


def test_a_run_that_was_cut_short_resumes_and_a_finished_one_repeats(port, monkeypatch):
    monkeypatch.setattr(client, "CHECKPOINT_ROWS", 100)

    def stop(done):
        if done == 250:
            raise KeyboardInterrupt

    with Client(port) as board, pytest.raises(KeyboardInterrupt):
        board.learn(VALUES, LABELS, stop)
    with Client(port) as board:
        assert board.learn(VALUES, LABELS) == 200
        assert board.info()[3:5] == (400, 0)
        assert board.learn(VALUES, LABELS) == 0
        assert board.info().lessons == 800


def test_a_refused_row_stops_learning_just_before_it(tmp_path, port):
    labels = ["c0", "new", "newer", "one too many", *LABELS[4:]]
    with Client(port) as board, pytest.raises(BoardError, match="row 4: no room.* 3 rows"):
        board.learn(VALUES, labels)
    assert learning.lessons(Model(on_disk(tmp_path))) == 3


def test_pull_saves_first_and_the_board_serves_again(port, model):
    with Client(port) as board:
        # A board's first few lessons are saved at once, since it may be about to sleep.
        for label in [b"c0"] * PROMPT_SAVES + [b"typed"]:
            board.link.send(b"!learn %s,1,2,3,4\n" % label)
        assert board.info().unsaved == 1
        assert Model(board.pull()).classes == (*model.classes, "typed")
        assert board.info()[3:5] == (PROMPT_SAVES + 1, 0)


def test_overlong_and_half_lines_do_no_harm(port, model):
    with Client(port) as board:
        board.link.send(b"!learn c0,1,2,3," + b"4" * 9000 + b"\n!learn c0,1,2,3,4")
        assert board.info().lessons == 0
        assert any(b"@error a line takes" in line for line in board.link.stray)
        with pytest.raises(BoardError, match="bytes at most"):
            list(board.predict([["x" * 9000]]))
        assert list(board.predict(VALUES[:3])) == pc_replies(model, ROWS)[:3]


def test_poll_serves_from_a_loop_that_prints_and_never_blocks_it(tmp_path, port, model):
    (tmp_path / "main.py").write_text(
        "import time, ubayes\n"
        "from ubayes.server import Server\n"
        "server = Server(ubayes.load('model.bayes'))\n"
        "while True:\n"
        "    server.poll()\n"
        "    print('# tick', end='')\n"
        "    time.sleep(0.002)\n"
    )
    with Client(port) as board:
        board.link.send(b"1,2,")
        serial = board.link.transport.serial
        serial.timeout = 10
        assert serial.read(600).count(b"tick") > 50
        serial.timeout = ports.POLL_SECONDS
        assert list(board.predict(VALUES[:20])) == pc_replies(model, ROWS)[:20]


def test_pushed_samples_give_the_pcs_windows_while_a_sensor_runs(tmp_path):
    rows, model = stream_model()
    port = preloaded(tmp_path, model, sensor=Sensor.program(b"def read(): return 99, 99"))
    run = rows.take(slice(200))
    known, _, last = windowing.predict(model, run)
    with Client(port) as board:
        replies = list(board.push(run.values.tolist()))
    assert [at for at, reply in enumerate(replies) if reply] == last.tolist()
    expected = list(zip(known.best, known.confidence, known.unknown, strict=True))
    assert [(r.index, r.confidence, r.unknown) for r in replies if r] == expected


def test_a_stray_sample_fails_a_push_and_noise_does_not_take_the_window(tmp_path):
    rows, model = stream_model()
    with Client(preloaded(tmp_path, model)) as board:
        board.link.send(b"1,2\n" * 15)
        board.link.greet()
        assert board.link.call(protocol.PUSH, b"1,2") == b""
        board.link.send(b"1,2\n")  # As the tail of a frame that noise has cut in two.
        with pytest.raises(BoardError, match="restarting"):
            board.link.call(protocol.PUSH, b"1,2")
    (tmp_path / "main.py").write_text(
        "import ubayes\n"
        "from ubayes.server import Server\n"
        "server = Server(ubayes.load('model.bayes'))\n"
        f"for _ in range(16): server.model.push({rows.values[0].tolist()})\n"
        "server.run()\n"
    )
    with Client(f"sim://{tmp_path}") as board:
        board.link.send(b"AT\r1,2,3\r")
        board.teach("still there")


def test_a_typed_lesson_is_saved_without_being_asked(tmp_path, port):
    main = tmp_path / "main.py"
    main.write_text(main.read_text().replace("autosave = 60", "autosave = 1"))
    with Client(port) as board:
        board.link.send(b"!learn typed,1,2,3,4\n")
        assert any(time.sleep(0.1) or not board.info().unsaved for _ in range(300))
    assert Model(on_disk(tmp_path)).classes[-1] == "typed"


def test_a_board_left_at_its_raw_repl_is_started_again(port, model):
    with Client(port) as board:
        board.link.send(b"!learn typed,1,2,3,4\n")
        board.info()
        board.link.transport.enter_raw_repl(soft_reset=False)
        assert board.info().classes == (*model.classes, "typed")


def test_another_model_and_no_learning_are_named(tmp_path, model):
    with Client(preloaded(tmp_path, model, learn=False)) as board:
        board.require(model.device.id)
        with pytest.raises(BoardError, match="runs another model"):
            board.require(bytes(8))
        with pytest.raises(BoardError, match="without learning"):
            board.learn(VALUES, LABELS)


@pytest.mark.parametrize(
    ("main", "seconds", "message"),
    [
        ("import time\nwhile True: time.sleep(1)", "0.2", "did not answer within 0.2 s"),
        ("import missing", "10", "not serving a model .*missing"),
    ],
)
def test_a_board_that_does_not_serve_is_reported(tmp_path, monkeypatch, main, seconds, message):
    monkeypatch.setenv("TINYBAYES_TIMEOUT", seconds)
    (tmp_path / "main.py").write_text(main)
    with Client(f"sim://{tmp_path}") as board, pytest.raises(BoardError, match=message):
        board.info()
