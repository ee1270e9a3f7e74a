"""The shipped scenarios that need no port, flown in process and judged as the rig judges."""

import dataclasses

import pytest

from nextlook.onboard.config import Designation
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.trainer.rig.expectations import judge
from nextlook.trainer.rig.serial_rig import Flight, Heard
from nextlook.trainer.world.faults import Fault
from nextlook.trainer.world.in_process import fly_in_process
from nextlook.trainer.world.scenario import Aircraft, Scenario, load_scenario
from nextlook.trainer.world.sighting import view_of
from nextlook.trainer.world.vehicles import ORIGIN
from nextlook.trainer.world.world import World
from tests.support.rig import IN_PROCESS, SCENARIOS


@pytest.mark.parametrize("name", sorted(IN_PROCESS))
def test_a_shipped_scenario_passes_in_process(name, model):
    scenario = load_scenario(SCENARIOS[name])
    aircraft = dataclasses.replace(scenario.aircraft, pose_rate_hz=4)
    world = World(dataclasses.replace(scenario, aircraft=aircraft))
    lines = [Heard(world.time_s, 0, advice) for advice in fly_in_process(world, model)]
    assert [each for each in judge(scenario, Flight(lines), world.truth) if not each.passed] == []


@pytest.mark.parametrize(("tall", "alt_m", "bias_m"), [(True, 15, 30), (False, 80, 3)])
def test_our_own_pointing_confirms_a_height_only_through_a_narrow_beam(
    tall, alt_m, bias_m, model, monkeypatch
):
    def through_a_fan_beam(*arguments):
        view = view_of(*arguments)
        return dataclasses.replace(view, pointing_error_deg=view.pointing_error_deg.real + 0j)

    if tall:
        monkeypatch.setattr("nextlook.trainer.world.world.view_of", through_a_fan_beam)
    aircraft = Aircraft(
        alt_m=alt_m, alt_bias_m=bias_m, operator_frames=0, frames="profile", pose_rate_hz=4
    )
    # The first frame, which is still pointed by hand, shows nothing.
    scenario = Scenario(
        duration_s=70,
        stop_at_decision=False,
        aircraft=aircraft,
        planner=PlannerSettings(max_height_m=25),
        designate=Designation(position_deg=ORIGIN),
        faults=(Fault("empty_sea", 0, 2),),
    )
    worlds = [World(dataclasses.replace(scenario, seed=seed)) for seed in range(4)]
    assert all(list(fly_in_process(each, model)) for each in worlds)
    # Not every flight descends: a search may end on a sidelobe, which rightly proves nothing.
    assert 12 < min(each.truth.lowest_m for each in worlds) < 30
