from dataclasses import replace

import numpy as np
import pytest

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.onboard.config import Antenna, Config, Input, Log, Own
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.core.sifter import Sifter
from nextlook.onboard.dsp.radar import Calibration, Radar
from nextlook.trainer.sim.echo import View
from tests.support.cubes import CFG, RADAR, cube_of, echo, frame_of, two_lanes

FRAMES = [
    replace(frame_of(echo(View(40, 50 + k / 10, 12, 2.0, pointing_error_deg=-10), k)), sequence=k)
    for k in range(4)
]
CARD = Input("", decoder="dca1000", options={"cfg": CFG})
CONFIG = Config(
    {"radar": CARD},
    log=Log(frames="profiles"),
    radar=RADAR,
    own=Own(stationary=True),
    antenna=Antenna(azimuth_deg=90.0),
    calibration=Calibration(range_offset_m=3.0, gain_db=2.0),
)


def fly(config, reads):
    """The advice, and how many bytes the log would hold."""
    sifter, lines, logged = Sifter(config), [], 0
    pipeline = Pipeline(sifter.config, None)
    for step, data in enumerate(reads):
        event = Received(step * RADAR.frame_interval_s, "radar", data)
        if event := sifter.reduce(event, pipeline.adviser.scanner.last_search):
            logged += len(event.data)
            lines += pipeline.handle(event)
    return lines, logged


@pytest.mark.parametrize(
    ("source", "encode"),
    [(CARD, lambda frame: two_lanes(cube_of(frame))), (Input(""), native.encode_frame)],
    ids=["dca1000", "native"],
)
def test_profiles_give_the_advice_of_raw_frames_in_a_hundredth_of_the_room(source, encode):
    config, reads = replace(CONFIG, inputs={"radar": source}), list(map(encode, FRAMES))
    (ours, our_bytes), (raw, raw_bytes) = fly(config, reads), fly(replace(config, log=Log()), reads)
    for key in ("range_m", "snr_db", "bearing_deg"):
        assert [line[key] for line in ours] == pytest.approx([line[key] for line in raw], abs=0.2)
    assert (ours[-1]["range_m"], ours[-1]["bearing_deg"]) == pytest.approx((53, 280), abs=2)
    assert our_bytes < raw_bytes / 100


def test_a_clipped_frame_is_still_named():
    loud = replace(
        FRAMES[0], samples=(FRAMES[0].samples * 50.0).clip(-32768, 32767).astype(np.int16)
    )
    (line,), _ = fly(replace(CONFIG, inputs={"radar": Input("")}), [native.encode_frame(loud)])
    assert line["status"] == "clipped"


def test_slow_chirps_must_be_logged_raw():
    with pytest.raises(InputError, match="fast enough for Doppler"):
        Sifter(replace(CONFIG, radar=Radar()))
