"""Times what every release can do with a model. Each function prints its figures as JSON."""

import gc
import json
import time
from array import array

import machine


def heap():
    gc.collect()
    return gc.mem_alloc()


def timed(function, *arguments):
    gc.collect()
    start = time.ticks_us()
    function(*arguments)
    return time.ticks_diff(time.ticks_us(), start)


def each(function, rows):
    for row in rows:
        function(row)


def idle(_, rows):
    for _ in rows:
        pass


def load(loaded, learn):
    import ubayes

    loaded.append(ubayes.load("model.bayes", learn=learn))


def measure(job, type_code):
    """Run a job on the rows and labels of `rows.json`, with interrupts off."""
    with open("rows.json") as file:
        rows, labels = json.load(file)
    rows = [array(type_code, row) for row in rows]
    state = machine.disable_irq()
    try:
        figures = job(rows, labels)
    finally:
        machine.enable_irq(state)
    print(json.dumps(figures))


def predicting(rows, _):
    loaded, before = [], heap()
    figures = {"load": timed(load, loaded, False) / 1000, "heap": heap() - before}
    predict = loaded[0].predict
    predict(rows[0])
    figures["row"] = (timed(each, predict, rows) - timed(idle, None, rows)) / len(rows)
    return figures


def learning(rows, labels):
    loaded, before = [], heap()
    figures = {"load": timed(load, loaded, True) / 1000}
    learn = loaded[0].learn
    figures["first"] = timed(learn, rows[0], labels[0]) / 1000
    figures["heap"] = heap() - before
    times = [timed(learn, rows[i], labels[i]) for i in range(1, len(rows))]
    figures["lesson"] = sum(times) / len(times)
    return figures


def pushing(samples, _):
    loaded = []
    load(loaded, False)
    model = loaded[0]
    each(model.push, samples[: model.window])
    return {"hop": timed(each, model.push, samples[model.window : model.window + model.hop])}


def serving(samples, labels):
    loaded, before = [], heap()
    load(loaded, True)
    from ubayes.server import Server

    model = loaded[0]
    loaded.append(Server(model))
    each(model.push, samples[: model.window])
    model.learn(None, labels[0])
    return {"heap": heap() - before}
