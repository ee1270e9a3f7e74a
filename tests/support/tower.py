"""A radar on a tower, whose frames are built from closed forms rather than by the simulator."""

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Profile
from nextlook.onboard.config import Config, Input, Own
from nextlook.onboard.core.pipeline import Pipeline

TOWER = Own(lat_deg=10.0, lon_deg=20.0, alt_m=15.0)
INPUTS = {"radar": Input("a"), "keys": Input("b", decoder="operator")}


class Bench:
    def __init__(self, model=None, **settings):
        self.pipeline = Pipeline(Config(INPUTS, **({"own": TOWER} | settings)), model)
        self.rng = np.random.default_rng(0)
        self.time_s = 0.0

    def send(self, frame):
        self.time_s += 1.48
        (advice,) = self.pipeline.handle(Received(self.time_s, "radar", native.encode_frame(frame)))
        return advice

    def see(self, returns, azimuth_deg=90.0, bin_m=0.375, depression_deg=1.43):
        power = self.rng.gamma(16, 1 / 16, 4000)
        power[:5] = 1e8
        for range_m, level in returns.items():
            power[round(range_m / bin_m) - 4 :][:9] += level
        angles = {"azimuth_deg": azimuth_deg, "depression_deg": depression_deg}
        return self.send(Profile(sequence=1, power=power, range_bin_m=bin_m, **angles))

    def type(self, line):
        self.pipeline.handle(Received(self.time_s, "keys", line.encode() + b"\n"))
