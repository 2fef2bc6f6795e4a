"""Times tinybayes and its peers on a board. Each function prints one `name value` per figure."""

import gc
import json
import time
from array import array

import machine


def report(name, value):
    print(name, value)


def timed(function, *arguments):
    """Microseconds and result of a call, with interrupts off so that they repeat exactly."""
    gc.collect()
    state = machine.disable_irq()
    try:
        start = time.ticks_us()
        result = function(*arguments)
        return time.ticks_diff(time.ticks_us(), start), result
    finally:
        machine.enable_irq(state)


def idle(model, rows):
    for _ in rows:
        pass


def per_row(name, loop, model, rows):
    """Microseconds per row, less those of the bare loop."""
    loop(model, rows[:1])
    report(name, (timed(loop, model, rows)[0] - timed(idle, model, rows)[0]) / len(rows))


def loaded(name, load):
    """Load something, and report the time and the heap that it took, imports included."""
    gc.collect()
    before = gc.mem_alloc()
    took, result = timed(load)
    gc.collect()
    heap = gc.mem_alloc() - before
    report(name + "_load_ms", took / 1000)
    report(name + "_heap", heap)
    return result


def read_json(path):
    with open(path) as file:
        return json.load(file)


def ours(whole_numbers):
    def load():
        import ubayes

        return ubayes.load("model.bayes", learn=False)

    def predict(model, rows):
        for row in rows:
            model.predict(row)

    def with_confidence(model, rows):
        for row in rows:
            model.predict(row)
            model.confidence()

    model = loaded("ours", load)
    rows = read_json("rows.json")
    arrays = [array("h" if whole_numbers else "f", row) for row in rows]
    per_row("array", predict, model, arrays)
    per_row("list", predict, model, rows)
    per_row("confidence", with_confidence, model, arrays)


def forest(nodes, leaves, classes):
    def load():
        import emlearn_trees

        model = emlearn_trees.new(10, nodes, leaves)
        with open("forest.csv") as file:
            emlearn_trees.load_model(model, file)
        return model

    out = array("f", [0] * classes)

    def argmax(values):
        best = 0
        top = values[0]
        for k in range(1, len(values)):
            if values[k] > top:
                best, top = k, values[k]
        return best

    def bare(model, rows):
        scores = out
        for row in rows:
            model.predict(row, scores)

    def to_class(model, rows):
        scores = out
        for row in rows:
            model.predict(row, scores)
            argmax(scores)

    model = loaded("forest", load)
    rows = [array("h", row) for row in read_json("rows.json")]
    per_row("bare", bare, model, rows)
    per_row("argmax", to_class, model, rows)
