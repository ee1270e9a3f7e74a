"""State that is saved when a log rotates."""

import pkgutil
import sys
from collections import defaultdict

import msgpack
import numpy as np
import pytest

from nextlook.firmware_iface.decoder import DECODERS, make_decoder
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Position
from nextlook.onboard.config import Config, Input, Own
from nextlook.onboard.core import saved_state
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.core.state_layout import REBUILT, SAVED
from nextlook.onboard.planning.settings import PlannerSettings
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario, load_scenario
from nextlook.trainer.world.world import World
from tests.support import FIXTURES, ROOT
from tests.support.attributes import assigned


@pytest.mark.parametrize(
    ("method", "policy", "link", "reports"),
    [
        ("auto", None, "mavlink", "ais"),
        ("auto", "random", "native", "nothing"),
        ("sector", "paper_order", "native", "ahrs"),
        ("ks", None, "native", "ahrs"),
        (None, None, "native", "position"),
    ],
)
def test_a_pipeline_resumed_from_saved_state_goes_on_exactly(model, method, policy, link, reports):
    if method != "auto":
        model = method and load_model(FIXTURES / f"{method}-v1.nlm")
    scenario = Scenario(
        boat=BoatUnderWay("launch", speed_mps=2, reports=reports),
        aircraft=Aircraft(link=link, frames="profile", pose_rate_hz=10, pointing="camera"),
        planner=PlannerSettings(policy),
    )
    world = World(scenario)
    if link == "mavlink":
        world.devices["own"]._intervals_s |= {30: 0.1, 33: 0.1}
    config = world.config(defaultdict(str))
    steady, resumed, looks = Pipeline(config, model), Pipeline(config, model), 0
    for _ in range(12):
        for time_s, port, data in world.step():
            for piece in (data[:-9], data[-9:]):
                advice = steady.handle(Received(time_s, port, piece))
                assert resumed.handle(Received(time_s, port, piece)) == advice
                # In the middle of a frame, so that the decoder's buffer must come along.
                if port == "radar" and not advice:
                    state = msgpack.unpackb(msgpack.packb(resumed.state()))
                    resumed = Pipeline(config, model)
                    resumed.resume(state)
        world.follow(advice[0])
        looks = advice[0]["looks"]
    assert looks >= 10
    assert resumed.health() == steady.health()


def test_saved_state_keeps_what_is_shared_shared():
    def fix():
        return Position(0.0, 0.0)

    saved, table, constants = fix(), np.arange(6.0).reshape(2, 3), saved_state.Constants([])
    saved.lat_deg, saved.lon_deg, saved.alt_m = table, table[:, 1], [table, np.float32(2), {1j}]
    restored = fix()
    saved_state.restore(restored, saved_state.take(saved, constants), constants)
    restored.lat_deg += 10
    assert restored.lon_deg.tolist() == [11, 14]
    assert restored.alt_m[0] is restored.lat_deg
    assert restored.alt_m[1:] == [np.float32(2), {1j}]


@pytest.mark.parametrize(
    "node",
    [
        ["object", 1, "this:Anything", {}],
        ["object", 1, "subprocess:Popen", {}],
        ["object", 1, "onboard.config:Path", {}],
        ["array", 1, "|O", [1], bytes(8), "C"],
        ["view", 1, "<f8", [2**20, 2**20], ["array", 2, "<f8", [1], bytes(8), "C"], 0, [0, 0]],
    ],
)
def test_saved_state_cannot_name_code_or_claim_memory(node):
    pipeline = Pipeline(Config({"radar": Input("a")}, own=Own(stationary=True)), None)
    state = pipeline.state()
    state["data"][-1]["model_news"] = node
    state["layout"] |= {node[2]: []} if node[0] == "object" else {}
    with pytest.raises(InputError, match="malformed"):
        pipeline.resume(state)
    assert "this" not in sys.modules


def test_the_layout_names_every_attribute_of_its_classes():
    for name, saved in SAVED.items():
        listed = f"{saved} {REBUILT.get(name, '')}".split()
        assert sorted(listed) == sorted(assigned(pkgutil.resolve_name(f"nextlook.{name}"))), name


@pytest.mark.parametrize("name", DECODERS)
def test_every_decoder_can_be_saved(name):
    shape = {"chirps": 2, "samples_per_chirp": 16}
    options = {"raw": shape, "dca1000": shape, "cube": {"axes": "chirp,sample"}}.get(name, {})
    saved, restored = (make_decoder(name, options) for _ in range(2))
    saved.feed(bytes(range(100)))
    state = saved_state.take(saved, constants := saved_state.Constants([]))
    saved_state.restore(restored, msgpack.unpackb(msgpack.packb(state)), constants)
    assert saved_state.take(restored, constants) == state


@pytest.mark.parametrize("where", ["state", "layout", "code", "version"])
def test_state_is_refused_whole_once_anything_is_renamed(where):
    config = Config({"radar": Input("a")}, own=Own(stationary=True))
    state, pipeline = Pipeline(config, None).state(), Pipeline(config, None)
    Pipeline(config, None).resume(state)
    if where == "state":
        state["data"][-1]["_old_name"] = state["data"][-1].pop("_recent")
    elif where == "layout":
        state["layout"]["onboard.core.adviser:Adviser"][0] = "_old_name"
    elif where == "code":
        pipeline.adviser._new_name = vars(pipeline.adviser).pop("_news")
    else:
        state["version"] += 1
    with pytest.raises(InputError, match="another layout"):
        pipeline.resume(state)


@pytest.mark.parametrize("name", ["sortie", "harbour", "fast-boat", "servo-mount", "descent"])
def test_a_scenario_goes_on_exactly_from_state_saved_at_any_frame(model, name):
    world = World(load_scenario(ROOT / "deploy" / "scenarios" / f"{name}.toml"))
    config = world.config(defaultdict(str))
    steady, resumed = Pipeline(config, model), Pipeline(config, model)
    for _ in range(20):
        for burst in world.step():
            advice = steady.handle(Received(*burst))
            assert resumed.handle(Received(*burst)) == advice
            for line in advice:
                world.follow(line)
        state, resumed = msgpack.unpackb(msgpack.packb(resumed.state())), Pipeline(config, model)
        resumed.resume(state)
    assert resumed.health()["frames"] >= 10
