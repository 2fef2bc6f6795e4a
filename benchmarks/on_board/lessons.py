"""Gives a model lessons from `rows.json`, and prints what it became or how long they took."""

import gc
import json
import time
from array import array
from binascii import hexlify


def heap():
    gc.collect()
    return gc.mem_alloc()


def read_rows():
    with open("rows.json") as file:
        rows = json.load(file)
    if any(type(x) is str for x in rows[0]):
        return rows
    return [array("f", [float("nan") if x is None else x for x in row]) for row in rows]


def teach(names, courses):
    """For each course, print the model that it leaves. A course's file has pairs of a row's number
    and a class's, which are learned in turn until there have been so many lessons."""
    import ubayes

    rows = read_rows()
    with open("model.bayes", "rb") as file:
        trained = file.read()
    for path, count in courses:
        with open(path, "rb") as file:
            pairs = array("I", file.read())
        model = ubayes.load(trained)
        for i in range(0, 2 * count, 2):
            i %= len(pairs)
            model.learn(rows[pairs[i]], names[pairs[i + 1]])
        model.save()
        print(hexlify(model.source).decode())


def timed(work, *arguments):
    before = gc.mem_alloc()
    start = time.ticks_us()
    work(*arguments)
    took = time.ticks_diff(time.ticks_us(), start)
    return took, gc.mem_alloc() - before


def measure(labels):
    """Print each lesson's microseconds and allocated bytes, then some facts by name.

    Interrupts are off, so that the times repeat exactly.
    """
    import machine

    rows = read_rows()
    state = machine.disable_irq()
    try:
        before, start = heap(), time.ticks_us()
        import ubayes

        model = ubayes.load("model.bayes")
        facts = {"load": time.ticks_diff(time.ticks_us(), start)}
        facts["start"] = timed(model.start_learning)[0]
        model.learn(rows[0], labels[0])
        facts["heap"] = heap() - before
        gc.disable()  # A collection would hide an allocation.
        lessons = [timed(model.learn, rows[i], labels[i]) for i in range(1, len(rows))]
        facts["predict"] = sum([timed(model.predict, row)[0] for row in rows]) // len(rows)
        gc.enable()
        facts["save"] = timed(model.save)[0]
    finally:
        machine.enable_irq(state)
    print(json.dumps([lessons, facts]))
