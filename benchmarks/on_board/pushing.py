"""Times a stream model on a board, and emlearn's features and transforms beside it."""

import gc
import time
from array import array

import machine


def timed(function, items):
    """Microseconds to call a function on each item, the loop included, with interrupts off."""
    state = machine.disable_irq()
    start = time.ticks_us()
    for item in items:
        function(item)
    took = time.ticks_diff(time.ticks_us(), start)
    machine.enable_irq(state)
    return took


def heap():
    gc.collect()
    return gc.mem_alloc()


def read_blocks(file, count, values, code="h"):
    return [array(code, file.read(2 * values)) for _ in range(count)]


def motion():
    """Print a hop's time by `push` of counts and floats, and by `push_block`; then the classes."""
    import ubayes

    model = ubayes.load("model.bayes", learn=False)
    window, hop, columns = model.window, model.hop, len(model.columns)
    with open("samples.bin", "rb") as file:
        first = read_blocks(file, window, columns)
        counts = read_blocks(file, hop, columns)
        floats = [array("f", list(sample)) for sample in read_blocks(file, hop, columns)]
        block = read_blocks(file, 1, hop * columns)
    timed(model.push, first)
    classes, times = [model.status[0]], []
    for name, items in (("push", counts), ("push", floats), ("push_block", block)):
        if hasattr(model, name):
            times.append(timed(getattr(model, name), items))
            classes.append(model.status[0])
    print(times, classes, sep="\n")


def emlearn_features(window):
    import timebased

    with open("samples.bin", "rb") as file:
        samples = read_blocks(file, window, 3)
    axes = [array("h", [sample[axis] for sample in samples]) for axis in range(3)]
    gc.collect()
    print(timed(timebased.calculate_features_xyz, (axes,)))


def sound(size):
    """Print the heap, a hop's time and its slowest block's, the bytes allocated, and the class."""
    block = bytearray(2 * size)
    before = heap()
    import ubayes

    model = ubayes.load("model.bayes", learn=False)
    loaded = heap() - before
    push_block = model.push_block
    with open("samples.bin", "rb") as file:
        first = file.read(2 * (model.window % size))
        blocks = read_blocks(file, model.window // size, size)
        timed(push_block, [first] + blocks)
        del blocks
        total = slowest = allocated = 0
        for at in range(0, model.hop, size):
            items = (memoryview(block)[: 2 * min(size, model.hop - at)],)
            file.readinto(items[0])
            before = gc.mem_alloc()
            took = timed(push_block, items)
            allocated += gc.mem_alloc() - before
            total, slowest = total + took, max(slowest, took)
    print([loaded, total, slowest, allocated, model.status[0]])


def emlearn_transform(size):
    import emlearn_fft

    transform = emlearn_fft.FFT(size)
    emlearn_fft.fill(transform, size)
    with open("samples.bin", "rb") as file:
        real = array("f", list(read_blocks(file, 1, size)[0]))
    imaginary = array("f", bytearray(4 * size))
    print(timed(lambda _: transform.run(real, imaginary), (None,)))


def everything():
    """Print the heap that a model takes with a lesson learned and the server ready."""
    before = heap()
    import ubayes
    from ubayes.server import Server

    model = ubayes.load("model.bayes")
    server = Server(model)
    with open("samples.bin", "rb") as file:
        model.push_block(file.read(2 * model.window * len(model.columns)))
    model.learn(None, model.classes[0])
    print(heap() - before)
    return server
