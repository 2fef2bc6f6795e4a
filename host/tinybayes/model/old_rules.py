"""Turns format 1's learning sections into today's. It follows `old_flag`, which makes kept rows."""

import struct

import numpy as np

import ubayes
from tinybayes.model import corrections, history
from tinybayes.model.blueprint import assemble, pack_values, rule_section, unpack_values
from tinybayes.model.kept import Kept
from ubayes.format import LIVE
from ubayes.learn.evidence import CLASS_WORDS, CLASSES, SEEN_BYTES, TURN

OLD_RULE = "<IH"


def migrate(sections: dict[str, bytes]) -> None:
    if "RULE" not in sections:
        return
    ubayes.require(len(sections["RULE"]) == struct.calcsize(OLD_RULE), "RULE")
    forget, emphasis = struct.unpack(OLD_RULE, sections.pop("RULE"))
    if "tabl" in sections:
        learned = sections["tabl"] + sections.get("cnts", b"")
        sections["hist"] = history.of_origin(history.FORMAT_1, learned)
    if sections.pop("KEPT", None):
        sections.pop("kept", None)
        sections.pop("fine", None)  # It held quarters of a unit, which no answer depends on.
        sections["STEP"] = usual_rows(sections)
        for tag in sections.keys() & {"TABL", "tabl"}:
            sections[tag] = without_empty_classes(sections, tag)
        if "tabl" in sections:
            sections["debt"] = after_corrections(sections)
        rule = "corrections"
    elif emphasis > 1:
        # `auto` chose these counts. Only counts are left of the rows, so no corrections.
        rule, sections["FREE"] = "cautious", bytes(8 + len(sections.get("BIAS", b"")) // 2)
    else:
        rule = "counts"
    sections["RULE"] = rule_section(rule, forget)


def load(sections: dict[str, bytes], base: bool) -> ubayes.Model:
    kept = {tag: data for tag, data in sections.items() if tag.isupper() or not base}
    return ubayes.load(assemble(kept), learn=False)


def usual_rows(sections: dict[str, bytes]) -> bytes:
    """STEP, as far as the few training rows in the file can tell."""
    device = load(sections, base=True)
    kept = Kept.of(device)
    points = np.vstack(kept.trained)
    ubayes.require(len(points), "KEPT")
    scores, cells = [], []
    for point in points:
        device.codes[:] = memoryview(point[:-1].astype("I"))
        device.score(device.work)
        scores.append(list(device.scores[: len(device.classes)]))
        cells.append(list(device.cells))
    labels = np.repeat(np.arange(len(kept.trained)), list(map(len, kept.trained)))
    distances = corrections.distances_to_others(kept.metric.distances(points, points))
    seen = corrections.Seen(labels, np.array(scores), np.array(cells).T, distances)
    return corrections.section(seen, device.size, typical=True)


def after_corrections(sections: dict[str, bytes]) -> bytes:
    """DEBT, saying that the tables have been corrected, so that `merge` rehearses their lessons."""
    state = np.zeros(CLASSES + CLASS_WORDS * len(load(sections, base=True).bias), "<u4")
    state[TURN] = 1
    return bytes(SEEN_BYTES) + state.tobytes()


def without_empty_classes(sections: dict[str, bytes], tag: str) -> bytes:
    """The values of a class with no rows were 7, and are now 0."""
    device = load(sections, base=tag.isupper())
    values = unpack_values(device.table, device.size, 4)[:, : len(device.bias)]
    values = values * (np.array(device.bias) >= LIVE)
    if tag.isupper():
        return pack_values(values[:, : len(device.classes)], 4)
    return pack_values(values, 4, device.stride)
