"""A recorded flight past a corner reflector, by a radar with known errors."""

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.log_writer import LogWriter
from nextlook.firmware_iface.samples import IfFrame, Position
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import load_config
from nextlook.onboard.logs.recording import make_header
from tests.support import beat_signal

REFLECTOR = Place(48.0, 11.0)
WHERE = ("--lat", 48, "--lon", 11, "--rcs-m2", 10)
CONFIG = "# Our radar\n[inputs.radar]\nport = 'x'  # on the left\n\n[Calibration]\nGain_dB = 9.0\n"


def record(folder, config_path, swing_m, frames=36):
    """A radar that reads 2.5 m long and 6 dB high, with skewed angles and poses 0.12 s late."""
    rng = np.random.default_rng(0)
    log = LogWriter(folder, make_header(load_config(config_path), None))

    def south_m(time_s, order=0):
        return 600 * (order == 0) + swing_m * 0.15**order * np.sin(
            0.15 * time_s + order * np.pi / 2
        )

    for frame in range(frames):
        middle_s = 1.48 * frame + 1.32
        for time_s in middle_s + np.arange(-1.2, 0.17, 0.08):
            lat_deg, lon_deg = REFLECTOR.moved(-south_m(time_s - 0.12))
            speeds = {"north_mps": -south_m(time_s - 0.12, 1), "east_mps": 0.0}
            fix = Position(time_s=time_s, lat_deg=lat_deg, lon_deg=lon_deg, alt_m=0.0, **speeds)
            log.event(Received(time_s, "radar", native.encode_pose(fix, None)))
        off_deg = rng.uniform(-0.4, 0.4, 2)
        power = 10**0.6 * 10 * (2000 / south_m(middle_s)) ** 4 * 2 ** (-8 * (off_deg**2).sum())
        motion = south_m(middle_s) + 2.5, south_m(middle_s, 1), south_m(middle_s, 2)
        samples = beat_signal(*motion, 2 * np.sqrt(power)) + rng.normal(0, 20, (16, 20_000))
        angles = {"azimuth_deg": off_deg[0] + 0.3, "depression_deg": off_deg[1] - 0.2}
        sent = IfFrame(sequence=frame, time_s=middle_s, samples=samples.astype(np.int16), **angles)
        log.event(Received(middle_s + 0.16, "radar", native.encode_frame(sent)))
    log.close()
    return log.path
