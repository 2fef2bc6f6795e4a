"""The model file: repeatable bytes, and a clean refusal of anything else."""

import struct
from pathlib import Path

import numpy as np
import pytest
from beds import ALL_BUT_PICO
from samples import random_model

import ubayes
from tinybayes.errors import TinybayesError
from tinybayes.files import atomic_write
from tinybayes.model import Model
from tinybayes.model.blueprint import assemble
from tinybayes_board.flash.bundle import without_learning

LOAD_EACH = """
import ubayes
for name in NAMES:
    try:
        ubayes.load(name)
        print("loaded")
    except ubayes.ModelError as error:
        print(error)
"""


def small(seed=0, **shape):
    shape = {"grouped": True, "bits": 4, "classes": 3, "width": 4, "kinds": "gec", **shape}
    return random_model(seed, tables=3, **shape)


def bad_files():
    good = small()[0].to_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 4
    return {
        "empty": (b"", "model file is truncated"),
        "half": (good[: len(good) // 2], "model file is truncated"),
        "nearly": (good[:-1], "model file is truncated"),
        "flipped": (bytes(flipped), "model file is damaged: wrong checksum"),
        "longer": (good + b"\n", "model file is damaged: wrong checksum"),
        "newer": (
            good[:4] + struct.pack("<H", 3) + good[6:],
            "model file is newer (format 3): update tinybayes",
        ),
        "later": (
            assemble({**small()[0].all_sections(), "NEED": b"XTRA ", "XTRA": b"changes answers"}),
            "model file needs XTRA: update tinybayes",
        ),
        "text": (b"x,y,label\n1,2,a\n", "not a .bayes model file"),
    }


@pytest.mark.beds(*ALL_BUT_PICO)
def test_a_board_refuses_a_bad_file_with_the_cause(bed):
    cases = bad_files()
    files = {name: content for name, (content, _) in cases.items()}
    output = bed.run(f"NAMES = {list(cases)}\n{LOAD_EACH}", small()[0].to_bytes(), files)
    assert output.splitlines() == [message for _, message in cases.values()]


def test_the_pc_refuses_a_bad_file_with_the_cause(tmp_path):
    for name, (content, message) in bad_files().items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(TinybayesError) as refusal:
            Model.read(tmp_path / name)
        assert str(refusal.value) == f"{tmp_path / name}: {message}"


def test_every_cut_and_every_changed_byte_is_noticed():
    good = small()[0].to_bytes()
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :]):
            with pytest.raises(TinybayesError):
                Model(bad)


@pytest.mark.parametrize("seed", range(12))
def test_a_blueprint_survives_its_file(seed):
    shape = {"grouped": seed % 2 == 0, "bits": (4, 8, 16)[seed % 3], "classes": 1 + seed}
    blueprint, rows = small(seed, **shape)
    model = Model(blueprint.to_bytes())
    assert model.data == small(seed, **shape)[0].to_bytes()
    assert (model.columns, model.classes) == (blueprint.columns, blueprint.classes)
    assert [s.boundaries().tolist() for s in model.inputs] == [
        s.boundaries().tolist() for s in blueprint.inputs
    ]
    assert model.tests == blueprint.tests
    assert np.array_equal(model.values, blueprint.values)
    assert model.model_bytes == blueprint.model_bytes
    stripped = Model(without_learning(model.data))
    assert stripped.device.id == model.device.id
    assert np.array_equal(stripped.predict(rows).scores, model.predict(rows).scores)


def test_names_are_data():
    blueprint, _ = small()
    blueprint.classes = ('"; import os #', "line\nbreak", "猫")
    assert Model(blueprint.to_bytes()).classes == blueprint.classes


def test_a_section_that_is_not_known_is_skipped():
    blueprint, rows = small()
    later = Model(assemble({**blueprint.all_sections(), "XTRA": b"from a later release"}))
    assert np.array_equal(later.predict(rows).best, Model(blueprint.to_bytes()).predict(rows).best)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = Path(tmp_path, "model.bayes")
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("model.bayes", b"old")]


def test_a_model_never_reads_a_file_that_has_taken_the_place_of_its_own(tmp_path):
    path = tmp_path / "model.bayes"
    path.write_bytes(small()[0].to_bytes())
    model = ubayes.load(str(path), learn=False)
    path.write_bytes(small(1)[0].to_bytes())
    with pytest.raises(ubayes.ModelError, match="holds another model"):
        model.code(2, "n0")
