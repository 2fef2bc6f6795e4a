"""Probabilities as integers: each class's weight, where the best class has FULL_WEIGHT."""

from ubayes.hot import U32, inline

FULL_WEIGHT = 32768


@inline
def longest_lag(gain: int) -> int:
    """How far a score can be behind the best and still have weight: 16 bits of probability."""
    return (16 << 20) // gain


@inline
def weight_of(lag: int, gain: int) -> int:
    """FULL_WEIGHT * 2**-bits: a shift for whole bits, and a parabola (to 0.3%) for the rest."""
    bits = lag * gain >> 8  # In 4096ths
    part = bits & 4095
    return FULL_WEIGHT - ((22010 - (part * 5626 >> 12)) * part >> 12) >> (bits >> 12)


@inline
def weigh(scores: U32, weights: U32, count: int, gain: int, longest: int, answer: int) -> int:
    """The softmax: fill in the weights of `count` classes, and return their total.

    The `answer` nearly always has the top score. If another class is ahead, it starts again.
    """
    top = scores[answer]
    total = k = 0
    while k < count:
        lag = top - scores[k]
        if lag > longest:
            weights[k] = 0
            k += 1
        elif lag >= 0:
            weight = weight_of(lag, gain)
            weights[k] = weight
            total += weight
            k += 1
        else:
            top = scores[k]
            total = k = 0
    return total
