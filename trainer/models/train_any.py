"""Chooses tables, a network or both for the data at hand."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.look_sets import ImageSet, LookSet, ProfileSet
from nextlook.onboard.recognition.model import Model, model_from_bytes
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train

NETWORKS = ("cnn", "paper-cnn")


def train_any(
    sets: Sequence[LookSet], options: Options, epochs: int | None, checkpoint: Path | None
) -> Model:
    """Images get a network. Profiles get the method asked for, which images can join."""

    def network(part: Sequence[LookSet], method: str) -> Model:
        from nextlook.trainer.cnn.optimise import Run
        from nextlook.trainer.cnn.train import train_network

        return train_network(part, method, Run(options.seed, epochs, checkpoint))

    images = [each for each in sets if isinstance(each, ImageSet)]
    profiles = [each for each in sets if isinstance(each, ProfileSet)]
    method = options.method
    if images and method not in ("auto", *NETWORKS):
        raise InputError(f"method {method} takes range profiles, not images")
    if options.features and (method in NETWORKS or not profiles):
        raise InputError("a network learns its own features; leave out --features")
    if not profiles:
        return network(images, "cnn" if method == "auto" else method)
    classes = [
        {name for each in part for name in each.label.tolist()} for part in (profiles, images)
    ]
    if images and (lone := sorted(classes[0] ^ classes[1])):
        raise InputError(f"class {lone[0]!r} must have both profiles and images")
    model = network(profiles, method) if method in NETWORKS else train(profiles, options)
    if not images:
        return model
    model = dataclasses.replace(model, companion=network(images, "cnn"))
    return model_from_bytes(model.to_bytes(), "the trained model")
