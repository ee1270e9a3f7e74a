"""Flies a world against the pipeline directly, for studies of many flights."""

from collections import defaultdict
from collections.abc import Iterator

from nextlook.firmware_iface.events import Received
from nextlook.onboard.adviser import Advice
from nextlook.onboard.model import Model
from nextlook.onboard.pipeline import Pipeline
from nextlook.trainer.rig.world import World


def fly_in_process(world: World, model: Model | None) -> Iterator[Advice]:
    pipeline = Pipeline(world.config(defaultdict(str)), model)
    while not world.finished:
        for burst in world.step():
            for advice in pipeline.handle(Received(*burst)):
                world.follow(advice)
                yield advice
