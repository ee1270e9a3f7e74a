"""The simulated pose devices: each turns a vehicle's state into the bytes that a real one sends."""

import pkgutil
from abc import ABC, abstractmethod

import numpy as np

from nextlook.firmware_iface import native
from nextlook.firmware_iface.samples import Attitude, Position
from nextlook.onboard.base.advice import Advice
from nextlook.trainer.world.vehicles import State

DEVICES = {
    "native": "nextlook.trainer.world.devices:NativeAhrs",
    "ahrs": "nextlook.trainer.world.devices:NativeAhrs",
    "position": "nextlook.trainer.world.devices:NativeGps",
    "mavlink": "nextlook.trainer.world.autopilot:Autopilot",
}

_COMPASS_BIAS_DEG = 1.5
_COMPASS_NOISE_DEG = 0.3


class Device(ABC):
    #: The decoder that reads it.
    decoder = "native"
    #: Whether the loop talks back to it.
    replies = False

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        #: No two devices' clocks agree.
        self.boot_s = rng.uniform(10, 1000)
        self.has_fix = self.has_altitude = True
        self._compass_bias_deg = rng.normal(0, _COMPASS_BIAS_DEG)
        self._compass_deg = 0.0
        self._frozen: State | None = None

    @abstractmethod
    def send(self, time_s: float, state: State) -> bytes:
        """What it has to say at this moment, which may be nothing."""

    def hear(self, data: bytes) -> list[Advice]:
        """Take in bytes from the loop; returns any advice that they carried."""
        return []

    def reboot(self, time_s: float) -> None:
        self.boot_s = 1.0 - time_s

    def sense(self, state: State, *, frozen: bool) -> State:
        """What it believes, which while it is frozen is what it believed before."""
        self._frozen = (self._frozen or state) if frozen else None
        return self._frozen or state

    def compass_deg(self, state: State) -> float:
        if self._frozen is None:
            error_deg = self.rng.normal(self._compass_bias_deg, _COMPASS_NOISE_DEG)
            self._compass_deg = (state.heading_deg + error_deg) % 360
        return self._compass_deg


def make_device(name: str, rng: np.random.Generator) -> Device:
    device: Device = pkgutil.resolve_name(DEVICES[name])(rng)
    return device


class NativeGps(Device):
    def send(self, time_s: float, state: State) -> bytes:
        place = state.place
        position = Position(
            time_s=self.boot_s + time_s,
            lat_deg=place.lat_deg,
            lon_deg=place.lon_deg,
            alt_m=state.alt_m if self.has_altitude else None,
            north_mps=state.velocity_mps.real,
            east_mps=state.velocity_mps.imag,
            up_mps=state.up_mps if self.has_altitude else None,
        )
        attitude = self._attitude(self.boot_s + time_s, state)
        if not (self.has_fix or attitude):
            return b""
        return native.encode_pose(position if self.has_fix else None, attitude)

    def _attitude(self, time_s: float, state: State) -> Attitude | None:
        return None


class NativeAhrs(NativeGps):
    def _attitude(self, time_s: float, state: State) -> Attitude | None:
        return Attitude(time_s, heading_deg=self.compass_deg(state), heading_ref="true")
