"""Times a text model on a board, with interrupts off as in the other timings."""

import gc
import time

import machine


def timed(function, text, label):
    """Microseconds and allocated bytes. A star call would itself allocate."""
    before = gc.mem_alloc()
    start = time.ticks_us()
    if label:
        function(text, label)
    else:
        function(text)
    return time.ticks_diff(time.ticks_us(), start), gc.mem_alloc() - before


def measure(lessons):
    gc.collect()
    heap = gc.mem_alloc()
    import ubayes

    model = ubayes.load("model.bayes")
    model.learn(*lessons.pop())  # The first lesson loads learning.
    gc.collect()
    heap = gc.mem_alloc() - heap
    state = machine.disable_irq()
    try:
        predicted = [timed(model.predict, text, None) for text, _ in lessons]
        learned = [timed(model.learn, text, label) for text, label in lessons]
        saved, _ = timed(model.save, None, None)
    finally:
        machine.enable_irq(state)
    for calls in (predicted, learned):
        print(sum(took for took, _ in calls) // len(calls))
    print(max(learned)[0], max(used for _, used in predicted + learned), saved // 1000, heap)
