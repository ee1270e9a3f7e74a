import contextlib
import dataclasses
import itertools
import json
import os
import socket
import subprocess
from collections import defaultdict
from subprocess import PIPE

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextlook.firmware_iface import native, team_link
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Profile
from nextlook.onboard.base.geo import Place, toward
from nextlook.onboard.config import Antenna, Config, Input, Own, TeamSettings, load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.recognition.model import load_model
from nextlook.onboard.team.fusion import Fusion
from nextlook.onboard.team.report import Evidence, Report
from nextlook.onboard.team.team import Team
from nextlook.trainer.rig.companion import config_text
from nextlook.trainer.rig.wires import Terminal
from nextlook.trainer.world.formation import abreast, wingmen
from nextlook.trainer.world.in_process import fly_alone, fly_in_process
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Formation, Scenario
from nextlook.trainer.world.world import World
from tests.support import COMMAND, FIXTURES, json_lines, nextlook, random_pieces, simulated, untimed

BOAT = Place(10.0, 20.0)
KEY = b"k" * 32


@pytest.fixture(scope="module")
def sights(model):
    """One look and its code for each degree of bearing."""
    looks = Looks(model, simulated(["launch"], 360, 1, seed=7))
    codes = model.classifier.encode(looks.features)
    return [
        (Look(each.snr_db, None, each.aspect_deg), code)
        for each, code in zip(looks.looks, codes, strict=True)
    ]


class Air:
    """Teams whose clocks all differ, and the messages between them."""

    def __init__(self, model, count, loss=0.0):
        self.teams = [Team(node + 1, 100 + node, model) for node in range(count)]
        self.places = [BOAT] * count
        self.recorded = []
        self.time_s = 0.0
        self._loss, self._rng, self._late = loss, np.random.default_rng(0), []

    def step(self, sights=()):
        self.time_s += 1.48
        sent, self._late = self._late, []
        for index, team in enumerate(self.teams):
            now_s = self.time_s + 50 * index
            if index < len(sights):
                look, code = sights[index]
                team.add(dataclasses.replace(look, time_s=now_s), code)
            team.aim(self.places[index], now_s)
            sent += [report.to_bytes() for report in team.reports(now_s)]
        self.recorded += sent
        for body in map(sent.__getitem__, self._rng.permutation(len(sent))):
            self._late += [body] * (self._rng.random() < self._loss)
            for index, team in enumerate(self.teams):
                if self._rng.random() >= self._loss:
                    team.hear(body, self.time_s + 50 * index)

    def fly(self, sights, steps, quiet_steps=6):
        for step in range(steps):
            self.step([sights[(step + 70 * index) % 360] for index in range(len(self.teams))])
        for _ in range(quiet_steps):
            self.step()


def probabilities(model, looks, fusion=None):
    return (fusion or Fusion()).belief(model, Mission(model).rule, looks).verdict().probabilities


def test_five_aircraft_reach_one_belief_despite_loss_repeats_and_reordering(model, sights):
    air = Air(model, 5, loss=0.4)
    air.fly(sights, 20, quiet_steps=40)
    assert [len(team.looks()) for team in air.teams] == [100] * 5
    beliefs = [probabilities(model, team.looks()) for team in air.teams]
    assert all(each == beliefs[0] for each in beliefs)


def test_memory_is_bounded_and_all_forget_the_same_looks(model, sights):
    air = Air(model, 2, loss=0.2)
    air.fly(sights, 600, quiet_steps=20)
    first, second = (set(team.looks()) for team in air.teams)
    assert first == second
    assert 384 <= len(first) <= 512


def test_a_late_look_gives_the_belief_that_it_would_have_given_on_time(model, sights):
    looks = [
        Evidence.of(number, dataclasses.replace(look, time_s=number), code)
        for number, (look, code) in enumerate(sights[:120])
    ]
    fusion = Fusion()
    for known in (looks[1:60], looks[1:100] + looks[101:], looks[1:], looks):
        assert probabilities(model, known, fusion) == probabilities(model, known[::-1])


def test_rounding_a_look_for_the_radio_hardly_changes_its_scores(model, sights):
    for look, code in sights[::40]:
        sent = Evidence.of(0, dataclasses.replace(look, time_s=0.0), code)
        exact, rounded = model.classifier.score_codes(np.array([code, sent.code()]))
        assert rounded.max(axis=1) == pytest.approx(exact.max(axis=1), abs=1.0)


def test_looks_at_another_boat_or_by_another_model_are_not_fused(model, sights):
    air = Air(model, 3)
    air.places[1] = BOAT.moved(80)
    air.teams[2].use(load_model(FIXTURES / "model-v1.nlm"))
    air.fly(sights, 5, quiet_steps=2)
    assert len(air.teams[0].looks()) == 5
    assert air.teams[0].faults(air.time_s) == ["node 3 has another model: ignored"]


@pytest.mark.parametrize("relaunch", [False, True])
def test_recorded_messages_add_nothing_to_a_later_encounter(model, sights, relaunch):
    air = Air(model, 2)
    air.fly(sights, 10)
    victim, recorded = air.teams[0], air.recorded.copy()
    assert len(victim.looks()) == 20
    if relaunch:
        victim = Team(1, 999, model)
    victim.restart()
    for body in recorded:
        victim.aim(BOAT, air.time_s)
        victim.hear(body, air.time_s)
    assert victim.looks() == []


def test_an_aircraft_that_reboots_rejoins_and_its_old_messages_stay_out(model, sights):
    air = Air(model, 2)
    air.fly(sights, 10)
    recorded = air.recorded.copy()
    air.teams[1] = Team(2, 555, model)
    air.fly(sights, 4, quiet_steps=20)
    for body in recorded:
        air.teams[0].hear(body, air.time_s)
    first, second = (set(team.looks()) for team in air.teams)
    assert (first, len(first)) == (second, 14 + 4)


def test_the_longest_message_is_under_200_bytes():
    evidence = Evidence.of(1, Look(20.0, 1.0, 2.0, 3.0, imaged=True), np.ones(49))
    receipts = dict.fromkeys(range(4), (0, 0))
    report = Report(5, 2**63, b"abcd", 1.0, BOAT, 10.0, receipts, evidence)
    assert len(team_link.encode(report.to_bytes(), KEY)) <= 200
    assert Report.from_bytes(report.to_bytes()) == report


@given(st.integers(0, 10_000), st.integers(0, 49))
def test_only_messages_signed_with_the_key_pass_however_they_are_split(seed, flipped):
    genuine, verifier = team_link.encode(b"look", KEY), team_link.Verifier(KEY)
    damaged = bytearray(team_link.encode(b"another look, damaged", KEY))
    damaged[flipped] ^= 1
    stream = team_link.encode(b"forged", b"x" * 32) + damaged + team_link.encode(b"bare") + genuine
    passed = b"".join(map(verifier.verified, random_pieces(stream, seed, 30)))
    assert [each.body for each in team_link.TeamDecoder().feed(passed)] == [b"look"]
    assert verifier.refused == 2


@given(st.integers(0, 140), st.binary(max_size=8), st.booleans())
def test_no_message_from_a_key_holder_breaks_the_belief(model, sights, offset, junk, cut):
    air = Air(model, 2)
    air.fly(sights, 3, quiet_steps=0)
    body = air.recorded[-1]
    air.teams[0].hear(body[:offset] + junk + body[offset + len(junk) :] * (not cut), air.time_s)
    assert sum(probabilities(model, air.teams[0].looks()).values()) == pytest.approx(1)


def scenario(*bearings_deg, **more):
    aircraft = Aircraft(bearings_deg[0], frames="profile", pose_rate_hz=2)
    team = Formation(bearings_deg[1:], loss=0.2) if bearings_deg[1:] else None
    return Scenario(
        boat=BoatUnderWay("launch", reports="ahrs"), aircraft=aircraft, team=team, **more
    )


def test_aircraft_that_set_out_together_part_and_one_look_serves_them_all(model):
    lead = World(scenario(225, 225))
    (other,) = wingmen(lead)
    theirs, kept = itertools.tee(fly_alone(other, model))
    ours = list(abreast(lead, fly_alone(lead, model), [(other, theirs)]))
    assert (lead.decision, ours[-1]["team"]["nodes"]) == ("launch", [1, 2])
    apart_deg = [a["bearing_deg"] - b["bearing_deg"] for a, b in zip(ours[:25], kept, strict=False)]
    assert abs(apart_deg[-1]) > 30


def test_no_flying_is_left_to_a_radar_that_stands_still(model):
    lead = World(scenario(135, 100))
    (tower,) = wingmen(lead)
    place = Place(*lead.scenario.boat.position_deg).moved(toward(100, 600))
    tower.scenario = dataclasses.replace(tower.scenario, own=Own(*place, 15.0))
    last = list(abreast(lead, fly_alone(lead, model), [(tower, fly_alone(tower, model))]))[-1]
    assert (last["decision"], last["team"]["nodes"]) == ("launch", [1, 2])
    assert 20 < last["bearing_deg"] < 70


def test_the_aircraft_nearest_the_telling_aspect_decides_for_all(model):
    alone, team = World(scenario(225)), World(scenario(225, 345, 105))
    for world in (alone, team):
        list(fly_in_process(world, model))
    assert alone.decision == team.decision == "launch"
    assert team.time_s < alone.time_s / 2


def test_a_pipeline_resumed_from_saved_state_keeps_the_teams_looks(model):
    lead = World(scenario(225, 250, duration_s=30, stop_at_decision=False))
    (other,) = wingmen(lead)
    config, theirs = lead.config(defaultdict(str)), fly_alone(other, model)
    pipelines, lines = [Pipeline(config, model)], []
    for step in range(14):
        events = [Received(*burst) for burst in lead.step()]
        lines = [[line for event in events for line in each.handle(event)] for each in pipelines]
        for report in pipelines[0].team_reports():
            lead.devices["team"].hear(team_link.encode(report.to_bytes()))
        next(theirs)
        if step == 8:
            pipelines.append(Pipeline(config, model))
            pipelines[1].resume(msgpack.unpackb(msgpack.packb(pipelines[0].state())))
    assert lines[0] == lines[1]
    assert lines[0][0]["team"]["looks"] > 20


def test_one_log_replays_the_fused_advice_of_three_loops_and_holds_no_key(tmp_path):
    path = FIXTURES.parent.parent / "deploy" / "scenarios" / "team.toml"
    assert "FAIL" not in nextlook("hil", path, "--out", tmp_path).stdout
    flown = json_lines((tmp_path / "advice.jsonl").read_text())
    assert flown[-1]["team"]["nodes"] == [1, 2, 3]
    assert flown[-1]["team"]["looks"] > 2 * flown[-1]["looks"]
    replayed = json_lines(nextlook("replay", tmp_path / "flight.nll", "--json").stdout)
    assert untimed(replayed) == untimed(flown)
    assert b"key" not in (tmp_path / "flight.nll").read_bytes()[:3000]
    nextlook("replay", *(tmp_path / "node-3").iterdir(), "--check")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "go together"),
        ("[team]\nkey_file = 'k'", "team.node is missing"),
        ("[team]\nnode = 1", "team.send_to"),
    ],
)
def test_a_half_configured_team_is_refused(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(
        f"[inputs.a]\nport = 'udp://127.0.0.1:1'\ndecoder = 'team'\n{text}"
    )
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "c.toml")


def test_loops_on_their_own_clocks_share_over_udp_and_shut_out_another_key(model_path, tmp_path):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        addresses = ["{}:{}".format(*each.getsockname()) for each in sockets]
    loops = []
    with contextlib.ExitStack() as stack:
        for node, (address, key) in enumerate(zip(addresses, "aab", strict=True), 1):
            (tmp_path / f"{node}.key").write_text(key * 32 + "\r\n")
            radar = stack.enter_context(contextlib.closing(Terminal(tmp_path / f"radar{node}")))
            others = tuple(f"udpout://{each}" for each in addresses if each != address)
            config = Config(
                {"radar": Input(radar.path), "radio": Input(f"udp://{address}", decoder="team")},
                model=str(model_path),
                log_dir=str(tmp_path / "logs"),
                own=Own(*BOAT.moved(toward(90 * node, 600)), 15.0),
                antenna=Antenna(azimuth_deg=90 * node - 180),
                team=TeamSettings(node, str(tmp_path / f"{node}.key"), others),
            )
            (tmp_path / f"{node}.toml").write_text(config_text(config))
            command = [*COMMAND, "run", tmp_path / f"{node}.toml"]
            process = stack.enter_context(subprocess.Popen(command, stdout=PIPE, stderr=PIPE))
            stack.callback(process.terminate)
            assert process.stderr.readline().startswith(b"ready")
            loops.append((radar, process))

        power = np.ones(200, np.float32) + 300 * (abs(np.arange(200) - 100) < 5)
        for sequence in range(100):
            frame = Profile(sequence=sequence, power=power, range_bin_m=0.375, range_start_m=562.5)
            nodes = []
            for radar, process in loops:
                os.write(radar.descriptors[0], native.encode_frame(frame))
                lines = map(json.loads, process.stdout)
                nodes.append(
                    (next(each for each in lines if each["frame"] == sequence)["team"] or {}).get(
                        "nodes"
                    )
                )
            if nodes[:2] == [[1, 2], [1, 2]]:
                break
        assert nodes == [[1, 2], [1, 2], [3]]
