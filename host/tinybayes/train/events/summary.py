"""What `train --events` tells of the takes that it found, and of how the model listens."""

import numpy as np

from tinybayes.signal.hits import Hits
from tinybayes.signal.takes import EventPlan
from tinybayes.train.channels import UNKNOWN_RATE
from tinybayes.train.events.material import Material
from tinybayes.wording import counted, some

FEW_TAKES = 5


def duration(samples: float, rate_hz: float) -> str:
    return f"{samples / rate_hz:.2f} s" if rate_hz else f"{samples:,.0f} samples"


def takes(material: Material) -> list[str]:
    """A line for each class: how many takes it has, and how long they are."""
    lines, rate = [], material.rate_hz
    for label, name in enumerate(material.outline.classes):
        own = [take for take in material.takes if take.label == label]
        if material.background[label]:
            total = sum(rest.samples for rest in material.rests if rest.label == label)
            heard = f"{duration(total, rate)} of background"
            lines.append(f"{name}: {heard if total else 'made-up noises, as none was recorded'}")
        elif own:
            least, most = (pick(take.samples for take in own) for pick in (min, max))
            length = duration(most, rate)
            if duration(least, rate) != length:
                length = f"{duration(least, rate).split()[0]} to {length}"
            lines.append(f"{name}: {counted(len(own), 'take')} of {length}")
    return lines


def cutting(plan: EventPlan) -> list[str]:
    def frames(count: int) -> str:
        return duration(count * (plan.framing.step or plan.pooled), plan.framing.rate_hz)

    if plan.hop:
        return [f"spotted in a sliding window of {frames(plan.longest)}, as little rest parts them"]
    return [f"end at a pause of {frames(plan.pause)}, or are cut off at {frames(plan.longest)}"]


def listening(hits: Hits, rate_hz: float) -> list[str]:
    """How the folds' models did on the streams and the background that they had not seen."""
    if not hits.samples:
        return []
    false = counted(hits.false, "false event")
    heard = f"in {duration(hits.samples, rate_hz)} of held-out"
    if not hits.labelled:
        return [f"{false} {heard} background"]
    return [f"{hits.found:,} of {hits.labelled:,} found, and {false}, {heard} stream"]


def notes(material: Material) -> list[str]:
    classes = material.outline.classes
    counts = np.bincount([take.label for take in material.takes], minlength=len(classes))
    few = [classes[k] for k in np.flatnonzero((counts < FEW_TAKES) & ~material.background)]
    found = []
    if few:
        found.append(
            f"fewer than {FEW_TAKES} takes were found of {some(few, 8)}. "
            "Record ten or more of each, with half a second of rest between repeats"
        )
    if not material.rate_hz:
        found.append(UNKNOWN_RATE)
    return found
