"""Fuzz targets for the file readers, which may refuse their input with InputError and no more."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
import tempfile
from pathlib import Path

import msgpack
import numpy as np

from nextlook.firmware_iface import flight_log, team_link
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Gap, ModelSwap, Received, Tick
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config, Input, load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.logs.recording import logged_model, make_header
from nextlook.onboard.logs.replay import replay, trusted_config
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition import model as model_file
from nextlook.onboard.recognition.belief import Look
from nextlook.onboard.team.fusion import Fusion
from nextlook.onboard.team.team import Team
from tests.fuzz import decoders
from tests.support import autopilot_logs

ROOT = Path(__file__).parents[2]
KEY = b"k" * 32
FOLDER = tempfile.TemporaryDirectory()


def as_file(data, name):
    path = Path(FOLDER.name, name)
    path.write_bytes(data)
    return path


def read_model(data):
    model_file.model_from_bytes(model_file.MAGIC + hashlib.sha256(data).digest() + data, "fuzz")


def model_seeds():
    paths = (ROOT / "tests" / "fixtures").glob("*.nlm")
    return [path.read_bytes()[36:] for path in paths if path.stat().st_size < 100_000]


def read_config(data):
    config = load_config(as_file(data, "run.toml"))
    # A configuration may name a decoder to import, and the fuzzer is not to choose one.
    if not any(":" in each.decoder for each in config.inputs.values()):
        Pipeline(config, None)
        msgpack.packb(make_header(config, None))


def config_seeds():
    as_file((ROOT / "deploy" / "ti-bench.cfg").read_bytes(), "ti-bench.cfg")
    return [path.read_bytes() for path in (ROOT / "deploy").glob("*.toml")]


def read_scenario(data):
    from nextlook.trainer.world.scenario import load_scenario

    load_scenario(as_file(data, "scenario.toml"))


def scenario_seeds():
    return [path.read_bytes() for path in (ROOT / "deploy" / "scenarios").glob("*.toml")]


def read_log(data):
    bodies = data.split(decoders.BETWEEN)
    sealed = b"".join(decoders.framed(flight_log.SYNC, body) for body in bodies)
    log = flight_log.LogReader(as_file(sealed, "flight.nll"))
    for advice in replay(log, trusted_config(log), logged_model(log)):
        # A forged state may make the pipeline report an error; nothing else may.
        if "state" not in log.header:
            check_advice(advice)


def check_advice(advice):
    assert advice["status"] != "internal_error"
    json.dumps(advice, allow_nan=False)


def log_seeds():
    config = Config({"radar": Input("a")})
    header = {"type": "header", "version": 1, "config": {"inputs": {"radar": {"port": "a"}}}}
    events = [
        Received(1.0 + number, "radar", decoders.SEALS["native"](body))
        for number, body in enumerate(decoders.SEEDS["native"])
    ]
    events += [Gap(5.0, "radar", "overrun"), ModelSwap(6.0, b"", "gone"), Tick(20.0)]
    pipeline, records = Pipeline(config, None), []
    for event in events:
        records.append(flight_log.event_record(event))
        records += [{"type": "advice", "advice": each} for each in pipeline.handle(event)]
    resumed = header | {"state": pipeline.state(), "origin_s": 1.0}
    flights = [header, *records], [resumed, *records[:3]]
    return [decoders.BETWEEN.join(map(msgpack.packb, each)) for each in flights]


def fly(data):
    """Any native messages at all, half a second apart, through the whole pipeline."""
    # Without a model, images are formed and tracked instead of being refused.
    pipeline = Pipeline(Config({"radar": Input("a")}), any_range_model() if len(data) % 2 else None)
    for time_s, body in enumerate(data.split(decoders.BETWEEN)):
        for advice in pipeline.handle(
            Received(time_s / 2, "radar", decoders.SEALS["native"](body))
        ):
            check_advice(advice)


@functools.cache
def any_range_model():
    model = model_file.load_model(ROOT / "tests" / "fixtures" / "model-v1.nlm")
    return dataclasses.replace(model, conditions=model_file.Conditions())


def flight_seeds():
    pose, _, profile, *_ = decoders.SEEDS["native"]
    later = [msgpack.packb(msgpack.unpackb(each) | {"sequence": 2}) for each in (pose, profile)]
    return [
        decoders.BETWEEN.join(each) for each in (decoders.SEEDS["native"], [pose, profile, *later])
    ]


def hear_team(data):
    """Raw bytes, then correctly signed bodies of any content, all the way into the belief."""
    team, verifier, decoder = new_team(1), team_link.Verifier(KEY), team_link.TeamDecoder()
    signed = [team_link.encode(body, KEY) for body in data.split(decoders.BETWEEN)]
    for message in decoder.feed(verifier.verified(data + b"".join(signed))):
        team.hear(message.body, 1.0)
    assert all(len(report.to_bytes()) < 200 for report in team.reports(9.0))
    model = any_range_model()
    verdict = Fusion().belief(model, Mission(model).rule, team.looks()).verdict()
    json.dumps(verdict.fields(0.0), allow_nan=False)


def new_team(node):
    team = Team(node, node, any_range_model())
    team.add(Look(20.0, 10.0, 30.0, 0.0), np.ones(any_range_model().classifier.code_size))
    team.aim(Place(1.0, 2.0), 0.0)
    return team


def team_seeds():
    other = new_team(2)
    other.hear(new_team(1).reports(0.0)[0].to_bytes(), 0.0)
    return [report.to_bytes() for report in other.reports(0.5)]


def read_flight_area(data):
    from nextlook.onboard.planning.area_files import read_area

    read_area(as_file(data, "area" + {b"<": ".kml", b" ": ".plan"}.get(data[:1], ".geojson")))


def area_seeds():
    ring = [[138.0, -34.0], [138.1, -34.0], [138.1, -34.1]]
    circles = [{"inclusion": False, "circle": {"center": [-34.02, 138.08], "radius": 50}}]
    fence = {"polygons": [{"polygon": [each[::-1] for each in ring]}], "circles": circles}
    kml = "<kml><Polygon><outerBoundaryIs><coordinates>1,1 2,1 2,2</coordinates></outerBoundaryIs>"
    texts = json.dumps({"type": "Polygon", "coordinates": [ring]}), f"{kml}</Polygon></kml>"
    return [each.encode() for each in (*texts, " " + json.dumps({"geoFence": fence}))]


def read_heading_log(data):
    from nextlook.trainer.field.tracks.rows import LogSettings
    from nextlook.trainer.field.tracks.vehicle_log import read_vehicle_log

    name = "boat" + {b"\xa3\x95": ".bin", b"UL": ".ulg"}.get(data[:2], ".txt")
    read_vehicle_log(as_file(data, name), LogSettings())


def heading_log_seeds():
    ticks = np.arange(3.0) + np.array([[9], [1.8e9], [70], [-34], [138], [5]])
    return [
        autopilot_logs.dataflash(*ticks),
        autopilot_logs.ulog(*ticks),
        b"datetime(utc),yaw,lat,lon\n" + b"2026-05-03 14:05:00,70,-34,138\n" * 3,
        b"UTC_Year\tUTC_Month\tUTC_Day\tUTC_Second\tSampleTimeFine\tYaw\n2026\t5\t3\t0\t9\t20\n",
        b"2026-05-03T14:05:00Z $HEHDT,70.0,T\n\\c:1777817101*00\\$HCHDG,82.0,,,8,E\n",
        b"$GPRMC,140500,A,3446.8,S,13828.8,E,4,75,030526,8,E,A\n$HEHDT,70.0,T\n" * 2,
    ]


TARGETS = {
    "area": (read_flight_area, area_seeds),
    "headings": (read_heading_log, heading_log_seeds),
    "team": (hear_team, team_seeds),
    "model": (read_model, model_seeds),
    "config": (read_config, config_seeds),
    "scenario": (read_scenario, scenario_seeds),
    "log": (read_log, log_seeds),
    "pipeline": (fly, flight_seeds),
}


def target(name):
    read, seeds = TARGETS[name]
    logging.disable(logging.WARNING)

    def check(data):
        # The command line reports a file that a setting names, and that is missing, in one line.
        with contextlib.suppress(InputError, OSError):
            read(data)

    return check, seeds()
