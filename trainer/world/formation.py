"""Several aircraft, each in a world of its own that holds the same boat."""

import dataclasses
from collections.abc import Iterator, Sequence

from nextlook.onboard.base.advice import Advice
from nextlook.trainer.world.world import World


def wingmen(lead: World) -> list[World]:
    """The other aircraft of a scenario. Its faults and its end are the lead's."""
    given, worlds = lead.scenario, []
    for node, bearing_deg in enumerate(given.team.bearings_deg if given.team else (), 2):
        aircraft = dataclasses.replace(given.aircraft, bearing_deg=bearing_deg)
        scenario = dataclasses.replace(given, aircraft=aircraft, faults=(), stop_at_decision=False)
        worlds.append(World(scenario, node, lead.net))
    return worlds


def abreast(
    lead: World, flight: Iterator[Advice], others: Sequence[tuple[World, Iterator[Advice]]]
) -> Iterator[Advice]:
    """The lead's advice. After each line, the others fly on until they have caught up."""
    for advice in flight:
        for world, lines in others:
            while world.time_s < lead.time_s and next(lines, None):
                pass
        yield advice
