"""The shipped scenarios that need no port, flown in process and judged as the rig judges."""

import dataclasses

import pytest

from nextlook.trainer.rig.expectations import judge
from nextlook.trainer.rig.serial_rig import Flight, Heard
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import load_scenario
from nextlook.trainer.world.world import World
from tests.support.rig import IN_PROCESS, SCENARIOS


@pytest.mark.parametrize("name", sorted(IN_PROCESS))
def test_a_shipped_scenario_passes_in_process(name, model):
    scenario = load_scenario(SCENARIOS[name])
    aircraft = dataclasses.replace(scenario.aircraft, pose_rate_hz=4)
    world = World(dataclasses.replace(scenario, aircraft=aircraft))
    lines = [Heard(world.time_s, 0, advice) for advice in fly_in_process(world, model)]
    assert [each for each in judge(scenario, Flight(lines), world.truth) if not each.passed] == []
