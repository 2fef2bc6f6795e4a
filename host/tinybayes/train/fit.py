"""What each family of models, grouped or plain, gives the trainers. They ask it nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.model.blueprint import Blueprint


@dataclass
class Fit:
    blueprint: Blueprint
    # The float model behind the integers: rows by classes of unnormalized log-probability.
    float_scores: Callable[[Dataset], np.ndarray]
    # What was chosen, for the user: "grouped: 24 tables of 5 tests, 4 bits per value".
    description: str
    # Below this budget, more bytes may well help.
    ample_bytes: int
    used_unlabelled: bool = False
    # Adds so many tables on these columns for a new class to learn in, if the family needs any.
    add_spare_tables: Callable[[list[int], int], None] = lambda columns, count: None
