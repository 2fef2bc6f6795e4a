"""Picks the trainer that the data and the settings call for."""

from tinybayes.data import Training
from tinybayes.progress import Progress, unseen
from tinybayes.settings import Settings
from tinybayes.train import anomaly, signal, trainer
from tinybayes.train.events import trainer as events
from tinybayes.train.trainer import Trained


def train_on(
    read: Training, settings: Settings, progress: Progress = unseen, validate: bool = True
) -> Trained:
    if settings.events:
        return events.train(read.outline, read.parts(), settings, progress)
    if settings.anomaly:
        return anomaly.train(read, settings, progress)
    if settings.takes_samples or read.outline.sound:
        return signal.train(read, settings, progress, validate)
    return trainer.train(read.dataset, settings, progress, validate)
